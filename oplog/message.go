// Package oplog owns operations: the commit format, ids, the history, and what stands and what is undone.
package oplog

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// ID names an operation. Ids are written as ULIDs, and read as any text.
type ID string

// Clients that are the person; any other is an agent.
const (
	ClientCLI    = "cli"
	ClientManual = "manual"
)

// Message is a commit message in Cabeção's format. Op is empty for a commit made with plain git.
type Message struct {
	Subject  string
	Changes  []string
	Op       ID
	Session  string
	Machine  string
	Client   string
	Reverts  []ID
	Approved string
	// Restores is the commit whose files a restore brings back. Cabeção ignores it.
	Restores string
}

// Parse reads a commit message.
func Parse(text string) Message {
	var paragraphs [][]string
	blank := true
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \t\r\n")
		switch {
		case line == "":
		case blank:
			paragraphs = append(paragraphs, []string{line})
		default:
			paragraphs[len(paragraphs)-1] = append(paragraphs[len(paragraphs)-1], line)
		}
		blank = line == ""
	}
	if len(paragraphs) == 0 {
		return Message{}
	}
	m := Message{Subject: paragraphs[0][0]}
	last := len(paragraphs) - 1
	if last == 0 {
		return m
	}
	for _, line := range paragraphs[last] {
		m.readTrailer(line)
	}
	if m.Op == "" {
		return Message{Subject: m.Subject}
	}
	m.Changes = slices.Concat(paragraphs[1:last]...)
	return m
}

func (m *Message) readTrailer(line string) {
	key, value, _ := strings.Cut(line, ":")
	if value = strings.TrimSpace(value); value == "" {
		return
	}
	if key == "Cabecao-Op" {
		m.Op = ID(value)
	}
	switch strings.ToLower(key) {
	case "cabecao-session":
		m.Session = value
	case "cabecao-machine":
		m.Machine = value
	case "cabecao-client":
		m.Client = value
	case "cabecao-reverts":
		m.Reverts = append(m.Reverts, ID(value))
	case "cabecao-approved":
		m.Approved = value
	case "cabecao-restores":
		m.Restores = value
	}
}

// String writes the message. Whatever the fields hold, each stays on its own line.
func (m Message) String() string {
	var text strings.Builder
	text.WriteString(OneLine(m.Subject) + "\n\n")
	for _, change := range m.Changes {
		if line := OneLine(change); line != "" {
			text.WriteString(line + "\n")
		}
	}
	text.WriteString("\n")
	trailer := func(key, value string) {
		if value = OneLine(value); value != "" {
			text.WriteString("Cabecao-" + key + ": " + value + "\n")
		}
	}
	trailer("Op", string(m.Op))
	trailer("Session", m.Session)
	trailer("Machine", m.Machine)
	trailer("Client", m.Client)
	for _, id := range m.Reverts {
		trailer("Reverts", string(id))
	}
	trailer("Restores", m.Restores)
	trailer("Approved", m.Approved)
	return text.String()
}

// OneLine makes text safe as one line of a commit or a terminal: breaks and controls become spaces.
func OneLine(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", " ")))
}

// Action is the leading lower-case word of the first body line.
func (m Message) Action() string {
	if len(m.Changes) == 0 {
		return ""
	}
	line := m.Changes[0]
	return line[:len(line)-len(strings.TrimLeft(line, "abcdefghijklmnopqrstuvwxyz"))]
}

// ByAgent reports whether an agent, and not the person, made the commit.
func (m Message) ByAgent() bool {
	return m.Client != "" && m.Client != ClientCLI && m.Client != ClientManual
}

var typedChange = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z]+( [a-z_]+: .*)$`) })

// RevertLines gives the body lines of a commit that undoes this one.
func (m Message) RevertLines() []string {
	lines := make([]string, len(m.Changes))
	for i, line := range m.Changes {
		lines[i] = "revert: " + line
		if typed := typedChange().FindStringSubmatch(line); typed != nil {
			lines[i] = "revert" + typed[1]
		}
	}
	return lines
}
