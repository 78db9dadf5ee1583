package notify

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/problem"
	"cabecao-node/node/engine"
)

func TestEachThingIsNewsOnce(t *testing.T) {
	file, now := filepath.Join(t.TempDir(), "notified.json"), time.Now()
	l := load(file)
	look := func(why string, after time.Duration, s engine.Status, want int) {
		t.Helper()
		now = now.Add(after)
		news := l.news(s, now)
		if l.add(news); len(news) != want {
			t.Fatalf("%s: the news is %v, want %d", why, news, want)
		}
		l.save()
	}
	secret := []problem.Problem{problem.New(problem.Secret, "a.md")}
	with := func(own []problem.Problem, online bool, theirs []problem.Problem) engine.Status {
		return engine.Status{Problems: own, Peers: []engine.Peer{{Key: "k", Machine: "desktop", Online: online, Problems: theirs}}}
	}
	look("machines that were there first", 0, with(nil, true, nil), 0)
	look("a problem on each", 0, with(secret, true, secret), 2)
	look("the peer sleeps", 0, with(secret, false, nil), 0)
	look("for long", time.Hour, with(secret, false, nil), 0)
	look("and wakes", 0, with(secret, true, secret), 0)
	l = load(file)
	look("both restart", time.Hour, with(nil, true, nil), 0)
	look("and find their problems again", time.Minute, with(secret, true, secret), 0)

	l.hear(engine.Event{Kind: engine.EventCleared, Problem: &secret[0]})
	look("ours is mended", 0, with(nil, true, secret), 0)
	look("and comes again", 0, with(secret, true, nil), 1)
	look("theirs stays mended", 2*grace, with(secret, true, nil), 0)
	look("and comes again", 0, with(secret, true, secret), 1)

	l = load(file)
	joined := with(secret, true, secret)
	joined.Peers = append(joined.Peers, engine.Peer{Key: "new", Machine: "desktop"})
	look("a machine enrolled while this one was stopped", 0, joined, 1)

	if err := os.WriteFile(file, []byte("{broken"), 0o600); err != nil {
		t.Fatal(err)
	}
	l = load(file)
	look("a damaged ledger repeats the problems", 0, joined, 2)
}

func TestTextStaysText(t *testing.T) {
	name := "--icon=<a href=\"x\">&amp;]]> $(date) `n \\n \x1b[31m\n" + strings.Repeat("é", 1000)
	got := merge([]notice{{title: name, body: name}})
	for _, text := range []string{got.title, got.body} {
		if strings.ContainsAny(text, "<>&$`\\\x1b\n") || text[0] == '-' || len([]rune(text)) > 400 || !strings.Contains(text, "(date)") {
			t.Errorf("it became %q", text)
		}
	}
}
