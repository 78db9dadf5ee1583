package config

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

// SubjectFields fills the markers of the subject's template.
type SubjectFields struct {
	Date                     time.Time
	Machine, Action, Session string
	Files                    int
}

var marker = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{\s*\w+\s*\}\}`) })

// Subject is the first line of a commit message. It is never empty, or git would take the body for it.
func (b Brain) Subject(f SubjectFields) string {
	defaults := Default()
	values := map[string]string{
		"date":     formatDate(f.Date, cmp.Or(b.DateFormat, defaults.DateFormat)),
		"hostname": f.Machine,
		"numFiles": strconv.Itoa(f.Files),
		"action":   f.Action,
		"session":  fmt.Sprintf("%.8s", f.Session),
	}
	subject := marker().ReplaceAllStringFunc(b.CommitMessage, func(found string) string {
		if value, known := values[strings.TrimSpace(strings.Trim(found, "{}"))]; known {
			return value
		}
		return found
	})
	subject = strings.TrimSpace(strings.Join(strings.FieldsFunc(subject, unicode.IsControl), " "))
	if subject == "" {
		return defaults.Subject(f)
	}
	return subject
}

// formatDate follows the part of Moment.js's format that Cabeção knows, in English. The longest token wins, and
// the rest is literal.
func formatDate(t time.Time, format string) string {
	const longestToken = len("YYYY")
	var out strings.Builder
	for format != "" {
		text, n := format[:1], 1
		if end := strings.IndexByte(format, ']'); format[0] == '[' && end > 0 {
			text, n = format[1:end], end+1
		}
		for size := min(len(format), longestToken); size > 0; size-- {
			if value := dateToken(t, format[:size]); value != "" {
				text, n = value, size
				break
			}
		}
		out.WriteString(text)
		format = format[n:]
	}
	return out.String()
}

// layouts are the tokens that Go's own layouts can spell.
var layouts = map[string]string{
	"YYYY": "2006", "YY": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1", "DD": "02", "D": "2",
	"dddd": "Monday", "ddd": "Mon", "HH": "15", "hh": "03", "h": "3", "mm": "04", "m": "4", "ss": "05", "s": "5",
	"A": "PM", "a": "pm", "ZZ": "-0700", "Z": "-07:00",
}

// dateToken is empty for what is not a token.
func dateToken(t time.Time, token string) string {
	switch token {
	case "Q":
		return strconv.Itoa((int(t.Month()) + 2) / 3)
	case "Do":
		return ordinal(t.Day())
	case "H":
		return strconv.Itoa(t.Hour())
	case "S", "SS", "SSS":
		return fmt.Sprintf("%03d", t.Nanosecond()/1e6)[:len(token)]
	case "X":
		return strconv.FormatInt(t.Unix(), 10)
	case "x":
		return strconv.FormatInt(t.UnixMilli(), 10)
	}
	return t.Format(layouts[token])
}

func ordinal(day int) string {
	suffix := "th"
	if last := day % 10; day/10 != 1 && last <= 3 {
		suffix = []string{"th", "st", "nd", "rd"}[last]
	}
	return strconv.Itoa(day) + suffix
}
