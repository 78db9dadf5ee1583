package secrets

import (
	"bytes"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

const genericRule = "generic-assignment"

// Only this much of a name and of a value is read, which keeps one huge line linear.
const (
	maxName  = 64
	maxValue = 256
)

// nameKind is what a name says of the value that it is given.
type nameKind int

const (
	harmless nameKind = iota
	passwordName
	tokenName
	awsName
)

// findAssignments looks for a telling name that is given a value with :, =, := or =>.
func findAssignments(hits []hit, text []byte, start int) []hit {
	for _, operator := range []string{":", "="} {
		for at := range occurrences(text, start, operator) {
			kind := classify(nameBefore(text, at))
			if kind == harmless {
				continue
			}
			from, to := valueAfter(text, at)
			if rule := judge(kind, text[from:to]); rule != "" {
				hits = append(hits, hit{rule, at, from, to})
			}
		}
	}
	return hits
}

// nameBefore returns the name that ends before an operator, past any quotes or Markdown emphasis.
func nameBefore(text []byte, operator int) []byte {
	end := operator
	for end > 0 && (blank(text[end-1]) || quote(text[end-1]) || strings.IndexByte(`*]\`, text[end-1]) >= 0) {
		end--
	}
	start := end
	for start > 0 && end-start < maxName {
		r, size := utf8.DecodeLastRune(text[:start])
		if !unicode.IsLetter(r) && !unicode.IsMark(r) && !dottedBase64URL(text[start-1]) {
			break
		}
		start -= size
	}
	return text[start:end]
}

func classify(name []byte) nameKind {
	kind, previous, beforeThat := harmless, "", ""
	var buffer [2 * (maxName + utf8.UTFMax)]byte
	for w := range strings.FieldsSeq(string(appendWords(buffer[:0], name))) {
		switch w {
		case "password", "passwd", "passphrase", "pwd", "senha":
			kind = passwordName
		case "secret", "segredo", "token", "credential", "credentials", "credencial", "apikey", "accesskey", "privatekey":
			kind = tokenName
			if previous == "secret" && w == "accesskey" {
				kind = awsName
			}
		case "key":
			if previous == "secret" || previous == "secretaccess" || beforeThat == "secret" && previous == "access" {
				kind = awsName
			} else if previous == "api" || previous == "access" || previous == "private" {
				kind = tokenName
			}
		case "url", "uri", "endpoint", "name", "nome", "id", "ids", "arn", "ref", "path", "file", "arquivo", "dir",
			"env", "var", "header", "field", "label", "type", "tipo", "kind", "format", "prefix", "version", "ttl",
			"expiry", "expires", "expiration", "timeout", "lifetime", "length", "size", "count", "limit", "policy",
			"hint", "hash", "sha", "sha256", "fingerprint", "algorithm", "provider", "manager", "store":
			kind = harmless // The name describes a secret.
		default:
			if strings.HasSuffix(w, "secretkey") || strings.HasSuffix(w, "secretaccesskey") {
				kind = awsName
			} else if kind == awsName { // That rule is for names that end so.
				kind = tokenName
			}
		}
		previous, beforeThat = w, previous
	}
	return kind
}

// appendWords spells snake_case, kebab-case and camelCase as lower-case words between spaces.
func appendWords(out, name []byte) []byte {
	for i, c := range name {
		switch {
		case c == '_' || c == '-' || c == '.':
			c = ' '
		case upper(c):
			if i > 0 && (!upper(name[i-1]) || i+1 < len(name) && lower(name[i+1])) {
				out = append(out, ' ')
			}
			c += 'a' - 'A'
		}
		out = append(out, c)
	}
	return out
}

// valueAfter bounds what follows an operator: up to the closing quote, or else one word.
func valueAfter(text []byte, operator int) (from, to int) {
	rest := text[operator+1:]
	if pair := string(text[operator:min(len(text), operator+2)]); pair == ":=" || pair == "=>" {
		rest = rest[1:]
	}
	rest = bytes.TrimPrefix(rest, []byte("** ")) // **name:** value
	rest = bytes.TrimPrefix(rest[run(rest, blank):], []byte(`\`))
	inValue := func(c byte) bool { return c > ' ' && !quote(c) }
	if len(rest) > 0 && quote(rest[0]) {
		closing := rest[0]
		inValue = func(c byte) bool { return c >= ' ' && c != closing }
		rest = rest[1:]
	}
	from = len(text) - len(rest)
	value := rest[:run(rest[:min(len(rest), maxValue)], inValue)]
	if !bytes.HasSuffix(value, []byte("...")) {
		value = bytes.TrimRight(value, `,;.\`)
	}
	return from, from + len(value)
}

// judge names the rule that a value breaks, if any.
func judge(kind nameKind, value []byte) string {
	if kind == awsName && run(value, base64) == 40 && !isPlaceholder(value) {
		return "aws-secret-access-key"
	}
	length, bits, mixed := 16, 3.0, 8
	if kind == passwordName {
		length, bits, mixed = 8, 2.5, 6
	}
	if len(value) >= length && hasMixedRun(value, mixed) && entropy(value) >= bits && !isPlaceholder(value) && !isReference(value) {
		return genericRule
	}
	return ""
}

// entropy is Shannon's, in bits a character.
func entropy(value []byte) float64 {
	var counts [256]int
	for _, c := range value {
		counts[c]++
	}
	bits := 0.0
	for _, n := range counts {
		if n > 0 {
			share := float64(n) / float64(len(value))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
