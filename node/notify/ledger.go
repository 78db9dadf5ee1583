package notify

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/problem"
	"cabecao-node/node/engine"
	"cabecao-node/replication/roster"
)

const (
	ledgerVersion = 1
	// grace is how long something must be gone to count as new when it returns. A node that restarts,
	// here or there, takes a while to find its problems again.
	grace = 3 * time.Minute
)

// notice is one thing to tell.
type notice struct{ key, title, body string }

// ledger is what the person has been told.
type ledger struct {
	Version int `json:"version"`
	// Told holds, for each notice's key, since when its cause has been gone, or zero if it stands.
	Told map[string]time.Time `json:"told"`

	file  string
	saved []byte
	// first means that there was no ledger, so the machines found are not news unless they enrol now.
	first             bool
	cleared, enrolled map[string]bool
}

// load starts afresh if the file cannot be used, which at worst repeats a notification.
func load(file string) *ledger {
	l := &ledger{file: file, cleared: map[string]bool{}, enrolled: map[string]bool{}}
	l.saved, _ = os.ReadFile(file)
	if json.Unmarshal(l.saved, l) != nil || l.Version != ledgerVersion || l.Told == nil {
		l.Version, l.Told, l.first = ledgerVersion, map[string]time.Time{}, true
	}
	return l
}

func (l *ledger) save() {
	if data, _ := json.Marshal(l); !bytes.Equal(data, l.saved) && durable.Replace(l.file, data) == nil {
		l.saved = data
	}
}

// problemKey names a problem on a peer or, with no key, here.
func problemKey(machine roster.Key, code problem.Code) string {
	return fmt.Sprintf("problem/%s/%s", machine, code)
}

// news returns what stands and has not been told, and forgets what has ended.
func (l *ledger) news(s engine.Status, now time.Time) []notice {
	var standing []notice
	problems := func(key roster.Key, machine string, list []problem.Problem) {
		for _, p := range list {
			standing = append(standing, notice{problemKey(key, p.Code), "Your brain needs you on " + machine, p.Message + " " + p.Fix})
		}
	}
	problems("", s.Machine, s.Problems)
	offline := map[roster.Key]bool{}
	for _, peer := range s.Peers {
		offline[peer.Key] = !peer.Online
		problems(peer.Key, peer.Machine, peer.Problems)
		key := "machine/" + string(peer.Key)
		if l.first && !l.enrolled[peer.Machine] {
			l.Told[key] = time.Time{}
		}
		standing = append(standing, notice{key, "A new machine shares your brain: " + peer.Machine,
			fmt.Sprintf("%s has enrolled. If it is not yours, run `cabecao-node machines remove %s`.", peer.Machine, peer.Key.Short())})
	}
	for _, conflict := range s.Conflicts {
		standing = append(standing, notice{"conflict/" + conflict.Copy, "Two versions of a note",
			conflict.Path + " was changed on two machines, and both versions are kept. Choose with `cabecao-node open`."})
	}

	var news []notice
	stands := map[string]bool{}
	for _, n := range standing {
		stands[n.key] = true
		if _, told := l.Told[n.key]; !told {
			news = append(news, n)
		}
	}
	for key, gone := range l.Told {
		kind, rest, _ := strings.Cut(key, "/")
		machine, _, _ := strings.Cut(rest, "/")
		switch {
		case stands[key], kind == "problem" && offline[roster.Key(machine)]:
			l.Told[key] = time.Time{}
		case l.cleared[key], !gone.IsZero() && now.Sub(gone) > grace:
			delete(l.Told, key)
		case gone.IsZero():
			l.Told[key] = now
		}
	}
	clear(l.cleared)
	return news
}

func (l *ledger) add(shown []notice) {
	for _, n := range shown {
		l.Told[n.key] = time.Time{}
	}
}

// watching reports whether anything that was told could end, or be forgotten, with no event to say so.
func (l *ledger) watching() bool {
	for key, gone := range l.Told {
		if strings.HasPrefix(key, "problem/") || !gone.IsZero() {
			return true
		}
	}
	return false
}
