package history

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestParseTime(t *testing.T) {
	lisbon, err := time.LoadLocation("Europe/Lisbon")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2026, 11, 12, 15, 4, 5, 0, lisbon)
	for given, want := range map[string]string{
		"2h":                        "2026-11-12 13:04:05",
		"1h30m":                     "2026-11-12 13:34:05",
		"1.5H":                      "2026-11-12 13:34:05",
		"10 minutes ago":            "2026-11-12 14:54:05",
		" 3 days  ago":              "2026-11-09 15:04:05",
		"1w":                        "2026-11-05 15:04:05",
		"Yesterday":                 "2026-11-11 15:04:05",
		"yesterday at 9:30":         "2026-11-11 09:30:00",
		"today 09:30":               "2026-11-12 09:30:00",
		"9:30":                      "2026-11-12 09:30:00",
		"2026-07-01 12:00":          "2026-07-01 11:00:00",
		"2026-07-01T12:00:07":       "2026-07-01 11:00:07",
		"2026-07-01T12:00:07.5Z":    "2026-07-01 12:00:07",
		"2026-07-01T12:00:00-03:00": "2026-07-01 15:00:00",
		"2026-07-01 12:00:00 -0300": "2026-07-01 15:00:00",
		"2026-10-25 00:30":          "2026-10-24 23:30:00",

		"2026-10-25 01:30": "came twice",
		"2026-03-29 01:30": "never came",
		"2026-07-01":       "a whole day",
		"today":            "a whole day",
		"03/04/2026 10:00": "the day or the month",
		"16:00":            "in the future",
		"2026-02-30 10:00": "cannot be read",
		"2 months":         "cannot be read",
		"-2h":              "cannot be read",
		"2":                "cannot be read",
		"":                 "cannot be read",
	} {
		moment, err := ParseTime(given, now)
		got := moment.UTC().Format(time.DateTime)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", given, got, want)
		}
	}
}
