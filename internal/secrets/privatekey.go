package secrets

import "bytes"

const (
	maxKeySize   = 16 << 10
	minKeyBody   = 24
	maxKeyHeader = 64
)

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
		rest := text[after:min(len(text), after+maxKeySize)]
		if next := bytes.Index(rest, []byte(keyword)); next >= 0 {
			rest = rest[:next]
		}
		if from, to := keyBody(rest); to > from && !isPlaceholder(rest[from:from+minKeyBody]) {
			hits = append(hits, hit{"private-key", at, after + from, after + to})
		}
	}
	return hits
}

// keyBody finds the base64 that follows a header, across line breaks, real or escaped, indentation,
// quoting, and fields such as "Proc-Type: 4,ENCRYPTED". It is empty if anything else comes first.
func keyBody(text []byte) (from, to int) {
	at := len(text) - len(bytes.TrimPrefix(text, []byte(" BLOCK")))
	for at < len(text) {
		n := run(text[at:], base64)
		switch c := text[at]; {
		case c == '\\':
			n = 2
		case blank(c) || quote(c) || bytes.IndexByte([]byte("\r\n>#,"), c) >= 0 || c == '-' && to == 0:
			n = 1
		case n >= minKeyBody:
			if to == 0 {
				from = at
			}
			to = at + n
		case to > 0:
			if n > 0 { // The last line may be short.
				to = at + n
			}
			return from, to
		case isArmorField(text[at:]):
			n = run(text[at:], func(c byte) bool { return c != '\n' && c != '\\' })
		case n == 1 && c == '+': // Source code joins the lines as strings.
		default:
			return 0, 0
		}
		at += n
	}
	return from, to
}

func isArmorField(text []byte) bool {
	for _, name := range []string{"Proc-Type:", "DEK-Info:", "Version:", "Comment:", "Charset:", "Hash:"} {
		if bytes.HasPrefix(text, []byte(name)) {
			return true
		}
	}
	return false
}
