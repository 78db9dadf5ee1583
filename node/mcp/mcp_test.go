//go:build unix

package mcp_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"cabecao-node/internal/testbed"
)

type args = map[string]any

type result struct {
	Entries []struct{ Op, Kind string }
	testbed.Data
	Undone          []struct{ Op string }
	State           string
	NextStep        string `json:"next_step"`
	Expires         string `json:"token_expires_at"`
	ArchivedPath    string `json:"archived_path"`
	ConsolidationID string `json:"consolidation_id"`
	Squashed        bool
	Point           struct{ Tag, Commit string } `json:"restore_point"`
	Error           struct{ Code, Hint string }
}

type agent struct {
	*sdk.ClientSession
	t *testing.T
}

func connect(t *testing.T, m *testbed.Machine, client string, flags ...string) agent {
	t.Helper()
	cmd := m.Command(m.World.Binary, append([]string{"mcp", "--brain", m.Root}, flags...)...)
	cmd.Dir = m.Path("wiki")
	session, err := sdk.NewClient(&sdk.Implementation{Name: client, Version: "1"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: cmd}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := session.Close(); err != nil {
			t.Errorf("the server did not end well: %v", err)
		}
	})
	return agent{session, t}
}

// call checks that the result has this status or, if it is an error, this code.
func (a agent) call(tool string, in args, want string) (out result) {
	a.t.Helper()
	answer, err := a.CallTool(a.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: in})
	if err != nil {
		a.t.Fatal(err)
	}
	text := answer.Content[0].(*sdk.TextContent).Text
	if err := json.Unmarshal([]byte(text), &out); err != nil || answer.StructuredContent == nil ||
		out.Status+out.Error.Code != want || answer.IsError != (out.Error.Code != "") {
		a.t.Fatalf("%s %v gave %s (%v), want %q", tool, in, text, err, want)
	}
	return out
}

func TestAnAgentUndoesItsSessionOnBothMachines(t *testing.T) {
	t.Parallel()
	w := testbed.New(t)
	laptop, desktop := w.Pair()
	a, session := connect(t, laptop, "Some Client"), testbed.NewID()
	laptop.WriteAs("codex", session, "wiki/A.md", testbed.Note("A"))
	laptop.WriteAs("codex", session, "wiki/B.md", testbed.Note("B"))
	laptop.Write("wiki/C.md", testbed.Note("C"))
	w.Converge()

	rows := a.call("history", args{"session": session}, "").Operations
	if len(rows) != 2 || !slices.Equal(rows[0].Delivery, []testbed.Delivery{{Machine: "desktop", Applied: true}}) {
		t.Errorf("the session's history is %+v", rows)
	}
	undone := a.call("undo", args{"session": session}, "done")
	if len(undone.Undone) != 2 || !slices.Contains(undone.ChangedPaths, "wiki/A.md") || !strings.Contains(undone.NextStep, "desktop") {
		t.Errorf("the undo is %+v", undone)
	}
	desktop.AwaitGone("wiki/A.md")
	if row := a.call("history", args{"limit": 1}, "").Operations; len(row) != 1 || row[0].Op != undone.Op || row[0].Client != "some-client" {
		t.Errorf("the newest operation is %+v", row)
	}
	if again := a.call("undo", args{"session": session}, "already_undone"); !strings.Contains(again.Error.Hint, undone.Op) {
		t.Errorf("the hint is %q", again.Error.Hint)
	}
	a.call("undo", nil, "done")
	desktop.AwaitText("wiki/A.md", testbed.Note("A"))
	w.Settle()
	w.Until("status says synced", func() bool { return a.call("status", nil, "").State == "synced" })
}

func TestHistoryCanListEdits(t *testing.T) {
	t.Parallel()
	laptop := testbed.New(t).Machine("laptop")
	op := laptop.Write("wiki/A.md", testbed.Note("A"))
	laptop.Save("wiki/B.md", testbed.Note("B"))
	laptop.Agent("sync").OK()
	a := connect(t, laptop, "codex")
	if rows := a.call("history", args{"edits": true}, "").Entries; len(rows) < 2 || rows[0].Kind != "edit" || rows[1].Op != op {
		t.Errorf("with edits, the history is %+v", rows)
	}
	if rows := a.call("history", args{"note": "wiki/A.md"}, "").Entries; len(rows) != 1 || rows[0].Op != op {
		t.Errorf("the note's history is %+v", rows)
	}
	if rows := a.call("history", args{"text": "sobre b."}, "").Entries; len(rows) != 1 || rows[0].Kind != "edit" {
		t.Errorf("the text's history is %+v", rows)
	}
	a.call("history", args{"edits": true, "session": "s"}, "invalid_argument")
}

func TestAnUndoAnywayTakesAToken(t *testing.T) {
	t.Parallel()
	laptop := testbed.New(t).Machine("laptop")
	note, old := testbed.Seeded(1)
	op := laptop.Write(note, testbed.WithLine(old, 3, "Errado."))
	laptop.Write(note, testbed.WithLine(old, 3, "Pior."))
	a := connect(t, laptop, "codex")
	a.call("undo", args{"op": op}, "conflict")
	asked := a.call("undo", args{"op": op, "anyway": true}, "confirmation_required")
	a.call("undo", args{"op": op, "anyway": true, "confirm_token": asked.ConfirmToken}, "done")
	if !strings.Contains(asked.Summary, "Pior.") || laptop.Read(note) != old {
		t.Errorf("it asked %q, and left %q", asked.Summary, laptop.Read(note))
	}
}

func TestThePersonsWorkTakesAToken(t *testing.T) {
	t.Parallel()
	w := testbed.New(t)
	laptop, desktop := w.Pair()
	a := connect(t, laptop, "cli") // the person's own name must not make it the person
	op := laptop.WriteAs("cli", "", "wiki/Mine.md", testbed.Note("Mine"))
	note, _ := testbed.Seeded(1)

	asked := a.call("undo", args{"op": op}, "confirmation_required")
	if !strings.Contains(asked.Summary, "wiki/Mine.md") || asked.Expires == "" || !laptop.Exists("wiki/Mine.md") {
		t.Fatalf("it asked %+v", asked)
	}
	a.call("forget", args{"id": note, "reason": "old", "confirm_token": asked.ConfirmToken}, "invalid_token")
	a.call("undo", args{"op": op, "confirm_token": asked.ConfirmToken}, "done")
	if message := laptop.Git("log", "-1", "--format=%B"); !strings.Contains(message, "Cabecao-Approved: user-token") || !strings.Contains(message, "Cabecao-Client: cli-agent") {
		t.Errorf("the commit says:\n%s", message)
	}

	forget := args{"id": note, "reason": "old"}
	forget["confirm_token"] = a.call("forget", forget, "confirmation_required").ConfirmToken
	archived := a.call("forget", forget, "done").ArchivedPath
	desktop.AwaitGone(note)
	if w.Settle(); archived != "memory/_archive/Nota 1.md" || !desktop.Exists(archived) || strings.Contains(laptop.Log(), "cbc_ct_") {
		t.Errorf("it was archived at %q, or a token was logged", archived)
	}
}

func TestConsolidate(t *testing.T) {
	t.Parallel()
	w := testbed.New(t)
	laptop, desktop := w.Pair()
	a, before := connect(t, laptop, "ignored", "--as", "tidier"), laptop.Head()
	started := a.call("consolidate", args{"action": "start"}, "started")
	if started.Point.Commit != before || !strings.HasSuffix(started.Point.Tag, started.ConsolidationID) {
		t.Errorf("it started as %+v", started)
	}
	for _, title := range []string{"A", "B"} {
		laptop.WriteAs("tidier", started.ConsolidationID, "wiki/"+title+".md", testbed.Note(title))
	}
	finished := a.call("consolidate", args{"action": "finish", "consolidation_id": started.ConsolidationID, "title": "Tidy"}, "done")
	desktop.AwaitText("wiki/B.md", testbed.Note("B"))
	if w.Settle(); !finished.Squashed || desktop.Head() != finished.Commit || desktop.History()[0].Client != "tidier" {
		t.Errorf("it finished as %+v, and the desktop has %+v", finished, desktop.History()[0])
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	laptop := testbed.New(t).Machine("laptop")
	laptop.Write("wiki/A.md", testbed.Note("A"))
	a, before := connect(t, laptop, "codex"), laptop.Head()
	a.call("undo", args{"op": ""}, "invalid_argument")
	a.call("undo", args{"op": testbed.NewID()}, "not_found")
	a.call("undo", args{"op": testbed.NewID(), "session": testbed.NewID()}, "usage")
	for _, path := range []string{"", "../outside.md", ".git/config", laptop.Home} {
		a.call("forget", args{"id": path, "reason": "x"}, "invalid_argument")
	}
	a.call("forget", args{"id": "wiki/A.md", "reason": strings.Repeat("é", 501)}, "invalid_argument")
	a.call("consolidate", args{"action": "stop"}, "invalid_argument")
	a.call("consolidate", args{"action": "finish"}, "invalid_argument")
	a.call("history", args{"limit": 201}, "invalid_argument")
	if answer, err := a.CallTool(t.Context(), &sdk.CallToolParams{Name: "undo", Arguments: args{"id": "misnamed"}}); err != nil || !answer.IsError {
		t.Errorf("an unknown field gave %+v, %v", answer, err)
	}
	if state := a.call("status", nil, "").State; state != "stopped" || laptop.Head() != before {
		t.Errorf("the state is %q, or the branch moved", state)
	}
	connect(t, laptop, "codex", "--brain", laptop.Home).call("status", nil, "not_a_brain")
}
