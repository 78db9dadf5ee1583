package config

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// SubjectFields fills the markers of the subject's template.
type SubjectFields struct {
	Date                     time.Time
	Machine, Action, Session string
	Files                    int
}

// Subject is the first line of a commit message. It is never empty, or git would take the body for it.
func (b Brain) Subject(f SubjectFields) string {
	defaults := Default()
	subject := strings.NewReplacer(
		"{{date}}", formatDate(f.Date, cmp.Or(b.DateFormat, defaults.DateFormat)),
		"{{hostname}}", f.Machine,
		"{{numFiles}}", strconv.Itoa(f.Files),
		"{{action}}", f.Action,
		"{{session}}", fmt.Sprintf("%.8s", f.Session),
	).Replace(b.CommitMessage)
	subject = strings.TrimSpace(strings.Join(strings.FieldsFunc(subject, unicode.IsControl), " "))
	if subject == "" {
		return defaults.Subject(f)
	}
	return subject
}

// formatDate follows a Moment.js format, in English: the longest token wins, and the rest is literal.
func formatDate(t time.Time, format string) string {
	const longestToken = len("SSSSSSSSS")
	var out strings.Builder
	for format != "" {
		text, n := format[:1], 1
		if format[0] == '[' {
			if end := strings.IndexAny(format[1:], "[]") + 1; format[end] == ']' {
				text, n = format[1:end], end+1
			}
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

// dateToken is empty for what is not a token.
func dateToken(t time.Time, token string) string {
	padded := func(n int) string { return fmt.Sprintf("%0*d", len(token), n) }
	isoYear, isoWeek := t.ISOWeek()
	switch token {
	case "YYYY", "Y":
		return padded(t.Year())
	case "YY":
		return padded(t.Year() % 100)
	case "GGGG":
		return padded(isoYear)
	case "Q":
		return padded((int(t.Month()) + 2) / 3)
	case "MMMM":
		return t.Month().String()
	case "MMM":
		return t.Month().String()[:3]
	case "MM", "M":
		return padded(int(t.Month()))
	case "WW", "W":
		return padded(isoWeek)
	case "DDDD":
		return t.Format("002")
	case "DDD":
		return strconv.Itoa(t.YearDay())
	case "DD", "D":
		return padded(t.Day())
	case "Do":
		return ordinal(t.Day())
	case "dddd":
		return t.Weekday().String()
	case "ddd", "dd":
		return t.Weekday().String()[:len(token)]
	case "d":
		return padded(int(t.Weekday()))
	case "E":
		return padded(cmp.Or(int(t.Weekday()), 7))
	case "HH", "H":
		return padded(t.Hour())
	case "hh", "h":
		return padded(cmp.Or(t.Hour()%12, 12))
	case "kk", "k":
		return padded(cmp.Or(t.Hour(), 24))
	case "mm", "m":
		return padded(t.Minute())
	case "ss", "s":
		return padded(t.Second())
	case "A":
		return t.Format("PM")
	case "a":
		return t.Format("pm")
	case "ZZ":
		return t.Format("-0700")
	case "Z":
		return t.Format("-07:00")
	case "X":
		return strconv.FormatInt(t.Unix(), 10)
	case "x":
		return strconv.FormatInt(t.UnixMilli(), 10)
	}
	if strings.Trim(token, "S") == "" {
		return fmt.Sprintf("%03d000000", t.Nanosecond()/1e6)[:len(token)]
	}
	return ""
}

func ordinal(day int) string {
	suffix := "th"
	if last := day % 10; day/10 != 1 && last <= 3 {
		suffix = []string{"th", "st", "nd", "rd"}[last]
	}
	return strconv.Itoa(day) + suffix
}
