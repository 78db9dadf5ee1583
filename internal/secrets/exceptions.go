package secrets

import (
	"bytes"
	"regexp"
	"sync"
	"unicode"
)

var placeholders = []string{
	"xxxx", "***", "...", "…", "${", "{{", "example", "exemplo", "changeme", "change_me", "change-me",
	"redacted", "dummy", "placeholder", "your_", "your-",
}

// isPlaceholder reports whether a value only stands for a secret.
func isPlaceholder(value []byte) bool {
	value = bytes.ToLower(value[:min(len(value), maxValue)])
	for _, mark := range placeholders {
		if bytes.Contains(value, []byte(mark)) {
			return true
		}
	}
	return bytes.HasPrefix(value, []byte("<")) && bytes.Contains(value, []byte(">"))
}

// These are reached only by a value that looks like a secret in every other way.
var (
	variable = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:\$(?:env:)?[A-Za-z_]\w*$|\$\(|%\w+%$|%\(\w+\)s$|\{\w+\}$|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$)`)
	})
	reference = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:` +
			`(?i:[0-7][0-9A-HJKMNP-TV-Z]{25})$` + // A ULID.
			`|[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$` + // A UUID.
			`|(?:~|\.\.?)[/\\]|[A-Za-z]:[/\\]|/[\w./ -]+$|[\w.-]+(?:/[\w. -]+)+\.\w+$` + // A path.
			`|\[\[|\S*[A-Za-z0-9]://` + // A link.
			`|[A-Za-z_][\w-]*(?:\.[A-Za-z_][\w-]*)+$` + // A dotted name.
			`|[A-Za-z_][\w.]*(?:\($|\[$|\(.*\)$|\[.*\]$)` + // A call or a look-up.
			`)`)
	})
)

func isVariable(value []byte) bool { return len(value) <= maxValue && variable().Match(value) }

// isReference reports whether a value is prose, or the name or place of something, and so no secret itself.
func isReference(value []byte) bool {
	accented := func(r rune) bool { return r > unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsMark(r)) }
	return bytes.ContainsFunc(value, accented) || isVariable(value) || reference().Match(value)
}
