//go:build unix

package testbed

import (
	"regexp"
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
	Hash     string
	Parents  int
	Approved string
	Undone   bool
}

var undoable = regexp.MustCompile(`^(add|update|supersede|archive|ingest|lint|consolidate|migrate|revert)([^a-z]|$)`)

// IsOperation reports whether Cabeção would undo the commit.
func (c Commit) IsOperation() bool {
	return c.Parents == 1 && c.Client != "manual" && len(c.Body) > 0 && undoable.MatchString(c.Body[0])
}

var blankLines = regexp.MustCompile(`\n(?:[ \t]*\n)+`)

// parseCommit reads a line of hashes and a message. Op is empty for a commit made with plain git.
func parseCommit(record string) Commit {
	first, text, _ := strings.Cut(strings.ReplaceAll(record, "\r\n", "\n"), "\n")
	hashes := strings.Fields(first)
	c := Commit{Hash: hashes[0], Parents: len(hashes) - 1}
	paragraphs := blankLines.Split(strings.TrimSpace(text), -1)
	last := len(paragraphs) - 1
	if last == 0 {
		return c
	}
	for _, paragraph := range paragraphs[1:last] {
		c.Body = append(c.Body, strings.Split(paragraph, "\n")...)
	}
	optional := map[string]*string{
		"cabecao-session": &c.Session, "cabecao-machine": &c.Machine, "cabecao-client": &c.Client, "cabecao-approved": &c.Approved,
	}
	for line := range strings.SplitSeq(paragraphs[last], "\n") {
		key, value, _ := strings.Cut(line, ":")
		value = strings.TrimSpace(value)
		switch field := optional[strings.ToLower(key)]; {
		case key == "Cabecao-Op":
			c.Op = value
		case strings.EqualFold(key, "Cabecao-Reverts"):
			c.Reverts = append(c.Reverts, value)
		case field != nil:
			*field = value
		}
	}
	return c
}

// History reads the commits that have an id as Cabeção does, newest first. Options go to `git log`.
func (r Repo) History(options ...string) []Commit {
	r.t.Helper()
	var commits []Commit
	undone := map[string]bool{}
	for _, record := range nulSeparated(r.Git(append([]string{"log", "-z", "--format=%H %P%n%B"}, options...)...)) {
		c := parseCommit(record)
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
