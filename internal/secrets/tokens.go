package secrets

import (
	"bytes"
	"slices"
	"strings"
)

// token is a rule for a credential that starts with a fixed prefix.
type token struct {
	rule    string
	keyword string // What every prefix starts with: one search serves them all.
	endings string // The rest of each prefix, if there are several.
	// joins is what, before the prefix, makes that the middle of something else, as in a-sk-b.
	joins, body alphabet
	length      int
	valid       func(body []byte) bool // Optional.
}

// tokens is in order of precedence.
var tokens = []token{
	{"aws-access-key-id", "A", "KIA SIA", alnum, alnum, 16, isAWSKeyID},
	{"github-token", "gh", "p_ o_ u_ s_ r_", alnum, alnum, 36, nil},
	{"github-token", "github_pat_", "", alnum, word, 36, nil},
	{"gitlab-token", "glpat-", "", base64URL, base64URL, 20, nil},
	{"slack-token", "x", "oxa- oxb- oxe- oxo- oxp- oxr- oxs- app-", base64URL, alnumOrHyphen, 10, nil},
	{"stripe-key", "sk_live_", "", alnum, alnum, 16, nil},
	{"stripe-key", "rk_live_", "", alnum, alnum, 16, nil},
	{"google-api-key", "AIza", "", base64URL, base64URL, 35, func(body []byte) bool { return len(body) == 35 }},
	{"anthropic-api-key", "sk-ant-", "", base64URL, base64URL, 24, nil},
	{"openai-api-key", "sk-", "", base64URL, base64URL, 20, func(body []byte) bool { return hasMixedRun(body, 8) }},
	{"npm-token", "npm_", "", alnum, alnum, 36, func(body []byte) bool { return len(body) == 36 }},
	{"cabecao-confirm-token", "cbc_ct_", "", alnum, base64URL, 45, isConfirmToken},
}

func findTokens(hits []hit, text []byte, start int) []hit {
	for _, t := range tokens {
		for at := range occurrences(text, start, t.keyword) {
			if !startsWord(text, at, t.joins) {
				continue
			}
			from, found := t.afterPrefix(text, at)
			if !found {
				continue
			}
			to := from + run(text[from:min(len(text), from+maxValue)], t.body)
			if to-from >= t.length && (t.valid == nil || t.valid(text[from:to])) && !isPlaceholder(text[at:to]) {
				hits = append(hits, newHit(t.rule, text, at, to))
			}
		}
	}
	return hits
}

func (t token) afterPrefix(text []byte, keyword int) (at int, found bool) {
	at = keyword + len(t.keyword)
	for ending := range strings.SplitSeq(t.endings, " ") {
		if bytes.HasPrefix(text[at:], []byte(ending)) {
			return at + len(ending), true
		}
	}
	return 0, false
}

// startsWord keeps "risk-" from being "sk-". The letter of an escape such as \n ends no word.
func startsWord(text []byte, at int, joins alphabet) bool {
	return at == 0 || !joins(text[at-1]) || at > 1 && text[at-2] == '\\' && slices.Contains([]byte("nrt"), text[at-1])
}

func isAWSKeyID(body []byte) bool { return len(body) == 16 && all(body, upperOrDigit) }

func isConfirmToken(body []byte) bool {
	expiry, signature, _ := bytes.Cut(body, []byte("_"))
	return 1 <= len(expiry) && len(expiry) <= 12 && all(expiry, lowerOrDigit) && len(signature) == 43
}

// findJWTs looks for a header, claims and a signature, with dots between them.
func findJWTs(hits []hit, text []byte, start int) []hit {
	parts := []struct {
		prefix string
		length int
	}{{"eyJ", 8}, {".eyJ", 8}, {".", 10}}
next:
	for at := range occurrences(text, start, "eyJ") {
		if !startsWord(text, at, base64URL) {
			continue
		}
		to := at
		for _, part := range parts {
			rest, found := bytes.CutPrefix(text[to:], []byte(part.prefix))
			n := run(rest, base64URL)
			if !found || n < part.length {
				continue next
			}
			to += len(part.prefix) + n
		}
		if !isPlaceholder(text[at:to]) {
			hits = append(hits, newHit("jwt", text, at, to))
		}
	}
	return hits
}
