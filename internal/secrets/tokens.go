package secrets

import (
	"bytes"
	"slices"
)

// token is a rule for a credential that starts with a fixed prefix.
type token struct {
	rule    string
	keyword string   // What every prefix starts with: one search serves them all.
	endings []string // The rest of each prefix, if there are several.
	body    alphabet
	length  int
	exact   bool
	valid   func(body []byte) bool // Optional.
}

var tokens = []token{
	{rule: "aws-access-key-id", keyword: "A", endings: []string{"KIA", "SIA"}, body: alnum, length: 16, exact: true, valid: isAWSKeyID},
	{rule: "github-token", keyword: "gh", endings: []string{"p_", "o_", "u_", "s_", "r_"}, body: word, length: 36},
	{rule: "github-token", keyword: "github_pat_", body: word, length: 36},
	{rule: "gitlab-token", keyword: "glpat-", body: base64URL, length: 20},
	{rule: "slack-token", keyword: "x", endings: []string{"oxa-", "oxb-", "oxe-", "oxo-", "oxp-", "oxr-", "oxs-", "app-"}, body: base64URL, length: 10},
	{rule: "stripe-key", keyword: "sk_live_", body: alnum, length: 16},
	{rule: "stripe-key", keyword: "rk_live_", body: alnum, length: 16},
	{rule: "google-api-key", keyword: "AIza", body: base64URL, length: 35, exact: true},
	{rule: "anthropic-api-key", keyword: "sk-ant-", body: base64URL, length: 24},
	{rule: "openai-api-key", keyword: "sk-", body: base64URL, length: 20, valid: isOpenAIKey},
	{rule: "npm-token", keyword: "npm_", body: alnum, length: 36, exact: true},
	{rule: "jwt", keyword: "eyJ", body: dottedBase64URL, valid: isJWT},
	{rule: "cabecao-confirm-token", keyword: "cbc_ct_", body: base64URL, valid: isConfirmToken},
}

func findTokens(hits []hit, text []byte, start int) []hit {
	for _, t := range tokens {
		end := 0 // No body is read twice, which keeps a line of prefixes linear.
		for at := range occurrences(text, start, t.keyword) {
			if at < end || !startsWord(text, at) {
				continue
			}
			from := at + len(t.keyword)
			if t.endings != nil {
				i := slices.IndexFunc(t.endings, func(e string) bool { return bytes.HasPrefix(text[from:], []byte(e)) })
				if i < 0 {
					continue
				}
				from += len(t.endings[i])
			}
			end = from + run(text[from:], t.body)
			if t.matches(text[from:end]) {
				hits = append(hits, hit{t.rule, at, at, end})
			}
		}
	}
	return hits
}

func (t token) matches(body []byte) bool {
	if len(body) < t.length || t.exact && len(body) > t.length {
		return false
	}
	return (t.valid == nil || t.valid(body)) && !isPlaceholder(body)
}

// startsWord keeps "risk-" from being "sk-". The letter of an escape such as \n ends no word.
func startsWord(text []byte, at int) bool {
	return at == 0 || !alnum(text[at-1]) || at > 1 && text[at-2] == '\\'
}

func dottedBase64URL(c byte) bool { return base64URL(c) || c == '.' }

func isAWSKeyID(body []byte) bool { return all(body, upperOrDigit) }

func isOpenAIKey(body []byte) bool {
	return !bytes.HasPrefix(body, []byte("ant-")) && hasMixedRun(body, 8)
}

func isJWT(body []byte) bool {
	parts := bytes.SplitN(body, []byte("."), 4)
	return len(parts) >= 3 && bytes.HasPrefix(parts[1], []byte("eyJ")) && len(parts[2]) > 0
}

func isConfirmToken(body []byte) bool {
	expiry, signature, _ := bytes.Cut(body, []byte("_"))
	return 1 <= len(expiry) && len(expiry) <= 12 && all(expiry, lowerOrDigit) && len(signature) >= 43
}
