package secrets

import (
	"bytes"
	"strings"
)

const (
	maxKeySize   = 16 << 10
	minKeyBody   = 24
	maxKeyHeader = 64
)

// unescape makes lines of a key that is inside a string, and plain spaces of a web page's. It keeps every offset.
var unescape = strings.NewReplacer(`\n`, " \n", `\r`, " \n", "\u00a0", "  ")

// findPrivateKeys looks for headers in a span of text. A body may go on past it.
func findPrivateKeys(hits []hit, text []byte, within span) []hit {
	const keyword = "PRIVATE KEY"
	for at := range occurrences(text[:within.end], within.start, keyword) {
		before := text[max(0, at-maxKeyHeader):at]
		begin := bytes.LastIndex(before, []byte("BEGIN "))
		if begin < 0 || !all(before[begin:], func(c byte) bool { return upperOrDigit(c) || c == ' ' }) {
			continue
		}
		after := at + len(keyword)
		rest, _, _ := bytes.Cut(text[after:min(len(text), after+maxKeySize)], []byte(keyword))
		if body, end := keyBody(unescape.Replace(string(rest))); len(body) >= minKeyBody {
			hits = append(hits, hit{keyRule, at, after + end, string(body)})
		}
	}
	return hits
}

// keyBody joins the base64 that follows a header, across line breaks, indentation, quoting, and fields such as
// "Proc-Type: 4,ENCRYPTED", and says where it ends. It stops at anything else.
func keyBody(text string) (body []byte, end int) {
	const decoration = " \t\r\n>|#\"'`,"
	rest := strings.TrimLeft(strings.TrimPrefix(text, " BLOCK"), "-")
	for {
		rest = strings.TrimLeft(rest, decoration)
		n := run(rest, base64)
		line, _, _ := strings.Cut(rest[n:min(len(rest), n+maxValue)], "\n")
		switch label := run(rest, func(c byte) bool { return letter(c) || c == '-' }); {
		case label > 0 && strings.HasPrefix(rest[label:], ": "):
			_, rest, _ = strings.Cut(rest, "\n")
			continue
		case n == 0:
			return body, end
		case rest[:n] != "+": // Source code joins the lines as strings.
			body = append(body, rest[:n]...)
			end = len(text) - len(rest) + n
		}
		// A short word with more after it on its line is prose.
		if n < minKeyBody && strings.Trim(line, decoration+"+") != "" {
			return body, end
		}
		rest = rest[n:]
	}
}
