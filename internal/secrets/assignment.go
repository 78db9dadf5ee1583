package secrets

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// keyword is a word that, in a name, says that the value is a secret if it is that strong.
type keyword struct {
	word  string
	needs strength
}

var keywords = func() (all []keyword) {
	for word := range strings.FieldsSeq("password passwd passphrase pwd senha") {
		all = append(all, keyword{word, chosen})
	}
	for word := range strings.FieldsSeq(`secret segredo token credential credentials credencial apikey api_key
		accesskey access_key privatekey private_key`) {
		all = append(all, keyword{word, generated})
	}
	return all
}()

// descriptions end a name whose value is about a secret, as in token_url.
var descriptions = strings.Fields(`alg algorithm budget count dir endpoint expiration expires expiry field file format
	header id ids kind len length limit limits name path policy prefix scanner size suffix ttl type uri url usage version`)

const (
	maxQualifier = 24 // How much of a name may follow its keyword.
	maxName      = maxQualifier + len(" private_key")
	awsKeyLength = 40
)

// findAssignments looks for a telling name that is given a value with :, =, := or =>.
func findAssignments(hits []hit, text []byte, start int) []hit {
	for _, operator := range []string{":", "="} {
		for at := range occurrences(text, start, operator) {
			name := nameBefore(text, at)
			needs, telling := judgeName(name)
			if !telling && !isAWSName(name) {
				continue
			}
			from, value := valueAfter(text, at)
			if isAWSSecret(name, value) {
				hits = append(hits, newHit("aws-secret-access-key", text, from, from+awsKeyLength))
			} else if telling && needs.fits(value) {
				hits = append(hits, newHit(genericRule, text, from, from+len(value)))
			}
		}
	}
	return hits
}

// nameBefore returns the end of the name that is before an operator, past any quotes or Markdown emphasis.
func nameBefore(text []byte, operator int) []byte {
	end := operator
	for end > 0 && strings.IndexByte(" \t\"'`*]\\", text[end-1]) >= 0 {
		end--
	}
	start := end
	for start > 0 && end-start < maxName {
		if c := text[start-1]; !base64URL(c) && c != '.' && c < utf8.RuneSelf {
			break
		}
		start--
	}
	return text[start:end]
}

// fold lowers a name's ASCII letters, and spells hyphens as underscores. Every byte keeps its place.
func fold(name []byte) []byte {
	folded := make([]byte, len(name), maxName)
	for i, c := range name {
		switch {
		case upper(c):
			c += 'a' - 'A'
		case c == '-':
			c = '_'
		}
		folded[i] = c
	}
	return folded
}

// judgeName reports whether a name says that its value is a secret, and how strong that must then be.
func judgeName(name []byte) (needs strength, telling bool) {
	if len(name) < len("pwd") {
		return needs, false
	}
	folded := fold(name)
	for _, k := range keywords {
		for start := range occurrences(folded, 0, k.word) {
			end := start + len(k.word)
			describes := func(ending string) bool { return bytes.HasSuffix(folded[end:], []byte(ending)) }
			if len(name)-end <= maxQualifier && standsOut(name, start, end) && !slices.ContainsFunc(descriptions, describes) {
				return k.needs, true
			}
		}
	}
	return needs, false
}

// standsOut tells the keyword of PGPASSWORD, apiToken or senha2 from that of desenhar or tokenizer.
func standsOut(name []byte, start, end int) bool {
	if start > 0 && letter(name[start-1]) && lower(name[start]) {
		return false
	}
	if end == len(name) {
		return true
	}
	last, next := name[end-1], name[end]
	return next < utf8.RuneSelf && (!letter(next) || lower(last) != lower(next))
}

// valueAfter returns the word that follows an operator, without the punctuation of a sentence, and where it starts.
func valueAfter(text []byte, operator int) (from int, value []byte) {
	rest := text[operator+1:]
	if pair := string(text[operator:min(len(text), operator+2)]); pair == ":=" || pair == "=>" {
		rest = rest[1:]
	}
	rest = bytes.TrimPrefix(rest, []byte("** ")) // **name:** value
	rest = bytes.TrimLeft(rest, " \t\u00a0")
	stops := ""
	if bytes.HasPrefix(rest, []byte(`\"`)) { // JSON inside a string.
		rest, stops = rest[1:], `\`
	}
	if len(rest) > 0 && quote(rest[0]) {
		rest = rest[1:]
	}
	return len(text) - len(rest), bytes.TrimRight(unbroken(rest, stops), ",;.:!?*_)]}")
}

func isAWSName(name []byte) bool {
	if len(name) < len("secretkey") {
		return false
	}
	joined := strings.ReplaceAll(string(fold(name)), "_", "")
	return strings.HasSuffix(joined, "secretkey") || strings.HasSuffix(joined, "secretaccesskey")
}

func isAWSSecret(name, value []byte) bool {
	if run(value, base64) != awsKeyLength {
		return false
	}
	key := value[:awsKeyLength]
	return bytes.IndexByte(key, '=') < 0 && isAWSName(name) && !isPlaceholder(key)
}

// stockPasswords are those of examples, and of services on a developer's own machine.
var stockPasswords = strings.Fields(`admin guest mongo mysql pass passwd password postgres redis root secret segredo
	senha test teste token user usuario`)

// findURLCredentials looks for scheme://user:password@host.
func findURLCredentials(hits []hit, text []byte, start int) []hit {
	for at := range occurrences(text, start, "://") {
		from := at + len("://")
		login := unbroken(text[from:], "/@")
		to := from + len(login)
		_, password, _ := bytes.Cut(login, []byte(":"))
		hasHost := to+1 < len(text) && text[to] == '@' && (alnum(text[to+1]) || text[to+1] == '[')
		if hasHost && utf8.RuneCount(password) >= 4 && strings.IndexByte("$%{[", password[0]) < 0 &&
			!isPlaceholder(password) && !slices.Contains(stockPasswords, strings.ToLower(string(password))) {
			hits = append(hits, newHit(urlRule, text, to-len(password), to))
		}
	}
	return hits
}
