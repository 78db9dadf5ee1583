package engine

import "time"

// backoff is a time that moves further off with each failure in a row.
type backoff struct {
	at   time.Time
	wait time.Duration
}

func (b *backoff) later(now time.Time, first, most time.Duration) {
	b.wait = min(max(2*b.wait, first), most)
	b.at = now.Add(b.wait)
}

// earliest is the first of the times that are set, or the zero Time.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// latest is the last of the times.
func latest(times ...time.Time) (last time.Time) {
	for _, t := range times {
		if t.After(last) {
			last = t
		}
	}
	return last
}
