//go:build unix

package testbed

import (
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
)

// AgentClient is the agent that the stand-in for Cabeção writes for.
const AgentClient = "claude-code"

// NewID is a new id for an operation or a session.
func NewID() string { return ulid.Make().String() }

// Message is a commit message in Cabeção's format.
type Message struct {
	Op, Session, Machine, Client string
	Body, Reverts                []string
}

func (m Message) String() string {
	text := "vault backup: " + time.Now().Format("2006-01-02 15:04:05.000") + "\n\n" + strings.Join(m.Body, "\n") + "\n\nCabecao-Op: " + m.Op + "\n"
	if m.Session != "" {
		text += "Cabecao-Session: " + m.Session + "\n"
	}
	text += "Cabecao-Machine: " + m.Machine + "\nCabecao-Client: " + m.Client + "\n"
	if len(m.Reverts) > 0 {
		text += "Cabecao-Reverts: " + strings.Join(m.Reverts, "\nCabecao-Reverts: ") + "\n"
	}
	return text
}

// Commit is a commit that has an id.
type Commit struct {
	Message
	Hash   string
	Undone bool
}

// History reads the commits that have an id as Cabeção does, newest first. Options go to `git log`.
func (r Repo) History(options ...string) []Commit {
	r.t.Helper()
	var commits []Commit
	undone := map[string]bool{}
	for _, record := range nulSeparated(r.Git(append([]string{"log", "-z", "--format=%H%n%B"}, options...)...)) {
		paragraphs := strings.Split(strings.TrimSpace(record), "\n\n")
		if len(paragraphs) < 3 {
			continue
		}
		c := Commit{Message: Message{Body: strings.Split(paragraphs[1], "\n")}}
		c.Hash, _, _ = strings.Cut(record, "\n")
		fields := map[string]*string{"Cabecao-Op": &c.Op, "Cabecao-Session": &c.Session, "Cabecao-Machine": &c.Machine, "Cabecao-Client": &c.Client}
		for line := range strings.SplitSeq(paragraphs[len(paragraphs)-1], "\n") {
			if key, value, _ := strings.Cut(line, ": "); key == "Cabecao-Reverts" {
				c.Reverts = append(c.Reverts, value)
			} else if field := fields[key]; field != nil {
				*field = value
			}
		}
		if c.Op == "" {
			continue
		}
		if c.Undone = undone[c.Op]; !c.Undone {
			for _, op := range c.Reverts {
				undone[op] = true
			}
		}
		commits = append(commits, c)
	}
	return commits
}

// Undone reports whether Cabeção would list the operation as undone.
func (r Repo) Undone(op string) bool {
	r.t.Helper()
	return slices.ContainsFunc(r.History(), func(c Commit) bool { return c.Op == op && c.Undone })
}
