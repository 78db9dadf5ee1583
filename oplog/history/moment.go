package history

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"cabecao-node/internal/refusal"
)

const timeForms = "Give a date and time (2026-11-12 15:04), a time today (15:04), " +
	"yesterday, yesterday 15:04, or how long ago (90m, 2h, 3d, 1w)."

// ParseTime reads a moment in the past. What has no zone is in now's. It refuses what could mean two moments,
// since the libraries that read any date choose one in silence.
func ParseTime(given string, now time.Time) (time.Time, error) {
	text := strings.ToLower(strings.Join(strings.Fields(given), " "))
	moment, err := parseTime(text, now)
	if err == nil && moment.After(now) {
		err = badTime(text, "is in the future").Try("It is now %s.", now.Format(time.DateTime))
	}
	return moment, err
}

func badTime(text, why string) *refusal.Error {
	return refusal.New(refusal.InvalidArgument, "the time %.80q %s", text, why)
}

func parseTime(text string, now time.Time) (time.Time, error) {
	yesterday := now.AddDate(0, 0, -1)
	if text == "yesterday" {
		return yesterday, nil
	}
	if ago, ok := parseAgo(text); ok {
		return now.Add(-ago), nil
	}
	full := strings.NewReplacer("yesterday", yesterday.Format(time.DateOnly), "today", now.Format(time.DateOnly),
		" at ", " ", "t", " ", "z", "Z").Replace(text)
	if strings.Contains(full[:min(len(full), len("15:"))], ":") {
		full = now.Format(time.DateOnly) + " " + full
	}
	for _, layout := range []string{"2006-01-02 15:04:05", "2006-01-02 15:04"} {
		for _, zone := range []string{"Z07:00", " Z07:00", "Z0700", " Z0700"} {
			if moment, err := time.Parse(layout+zone, full); err == nil {
				return moment, nil
			}
		}
		if clock, err := time.Parse(layout, full); err == nil {
			return onTheClock(text, clock, now.Location())
		}
	}
	if _, err := time.Parse(time.DateOnly, full); err == nil {
		return time.Time{}, badTime(text, "is ambiguous: it is a whole day").
			Try("Give \"%s 00:00\" for its start, \"%[1]s 23:59\" for its end, or any time between.", full)
	}
	if strings.Contains(text, "/") {
		return time.Time{}, badTime(text, "is ambiguous: the day or the month could come first").Try(timeForms)
	}
	return time.Time{}, badTime(text, "cannot be read").Try(timeForms)
}

// onTheClock finds when the zone's clocks showed what clock shows in UTC. As summer time begins or ends, that
// is never or twice.
func onTheClock(text string, clock time.Time, zone *time.Location) (time.Time, error) {
	var moments []time.Time
	for _, days := range []int{-1, 1} {
		_, offset := clock.AddDate(0, 0, days).In(zone).Zone()
		moment := clock.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := moment.Zone(); actual == offset {
			moments = append(moments, moment)
		}
	}
	switch {
	case len(moments) == 0:
		return time.Time{}, badTime(text, "never came: the clocks went forward over it").
			Try("Give an earlier or a later one.")
	case !moments[0].Equal(moments[len(moments)-1]):
		return time.Time{}, badTime(text, "is ambiguous: the clocks went back, so it came twice").
			Try("Give %s or %s.", moments[0].Format(time.RFC3339), moments[1].Format(time.RFC3339))
	}
	return moments[0], nil
}

var agoPart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{1,4}(?:\.\d+)?) ?` +
		`(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?) ?`)
})

// parseAgo reads "1h30m" or "3 days ago".
func parseAgo(text string) (ago time.Duration, ok bool) {
	units := map[byte]time.Duration{
		's': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': 24 * time.Hour, 'w': 7 * 24 * time.Hour,
	}
	for rest := strings.TrimSuffix(text, " ago"); rest != "" || !ok; ok = true {
		part := agoPart().FindStringSubmatch(rest)
		if part == nil {
			return 0, false
		}
		count, _ := strconv.ParseFloat(part[1], 64) // the pattern lets only numbers through
		ago += time.Duration(count * float64(units[part[2][0]]))
		rest = rest[len(part[0]):]
	}
	return ago, true
}
