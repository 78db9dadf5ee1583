//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
	"cabecao-node/internal/testbed/expect"
)

// callHook runs a hook's command as an agent's tool does, and returns what it printed.
func callHook(m *testbed.Machine, command, call string) string {
	m.World.T.Helper()
	cmd := m.Command("sh", "-c", command)
	cmd.Stdin = strings.NewReader(call)
	out, err := cmd.Output()
	expect.NoError(m.World.T, err)
	return string(out)
}

func TestTheInstalledHooksKeepAnAgentsWriteApartFromTyping(t *testing.T) {
	t.Parallel()
	laptop := testbed.New(t).Machine("laptop")
	laptop.Agent("agents", "install", "cursor").Fails(4, "human_only")
	laptop.Person("agents", "install", "cursor", "--yes").OK()
	var settings struct {
		Hooks map[string][]struct{ Command string }
	}
	expect.NoError(t, json.Unmarshal([]byte(laptop.Read("../.cursor/hooks.json")), &settings))

	for n, session := range []string{"node-stopped", "node-running"} {
		path, text := testbed.Seeded(n + 1)
		hook := func(event string) string {
			return callHook(laptop, settings.Hooks[event][0].Command, fmt.Sprintf(
				`{"hook_event_name": %q, "conversation_id": %q, "tool_input": {"file_path": %q}}`, event, session, laptop.Path(path)))
		}
		if n == 1 {
			laptop.Start(neverQuiet...)
		}
		typed := testbed.WithLine(text, 15, "Typed.")
		laptop.Save(path, typed)
		reply := hook("preToolUse")
		laptop.Save(path, testbed.WithLine(typed, 3, "Wrong."))
		reply += hook("postToolUse")
		if newest := laptop.History()[0]; newest.Client != "cursor" || reply != `{"permission":"allow"}`+"\n" {
			t.Errorf("the hooks printed %q, and made %+v", reply, newest)
		}
		laptop.Agent("undo", "--session", session).OK()
		laptop.AwaitText(path, typed)
	}
}

func TestAHookNeverFailsTheAgent(t *testing.T) {
	t.Parallel()
	laptop := testbed.New(t).Machine("laptop")
	command, head := laptop.World.Binary+" record --hook", laptop.Head()
	call := `{"hook_event_name": "PostToolUse", "tool_name": "apply_patch", "tool_input":
		{"command": "*** Add File: wiki/key.md\n*** Add File: wiki/missing.md\n*** Add File: wiki/good.md"}}`
	laptop.Save("wiki/key.md", "AKIA"+"Q7R2M4X9K1B5N8TZ\n")
	laptop.Save("wiki/good.md", testbed.Note("Good"))
	out := callHook(laptop, command, "") + callHook(laptop, command, "{") +
		callHook(laptop, command+" --unknown", call) + callHook(laptop, command+" --brain /nowhere", call)
	laptop.Locked(func() { out += callHook(laptop, command, call) })
	if out != "" || laptop.Head() != head {
		t.Errorf("the hooks printed %q, or made a commit", out)
	}
	callHook(laptop, command, call)
	if dirty := laptop.Dirty(); !strings.Contains(dirty, "key.md") || strings.Contains(dirty, "good.md") {
		t.Errorf("left uncommitted: %s", dirty)
	}
}

func TestALateRecordNamesTheEdit(t *testing.T) {
	t.Parallel()
	laptop := testbed.New(t).Machine("laptop")
	changed, text := testbed.Seeded(1)
	removed, _ := testbed.Seeded(2)
	untouched, _ := testbed.Seeded(3)
	laptop.Save(changed, text+"More.\n")
	laptop.Remove(removed)
	laptop.Agent("sync").OK()
	edit := laptop.History()[0].Op
	for _, path := range []string{changed, removed, "."} {
		if message := laptop.Agent("record", path).Fails(1, "too_late").Envelope().Error.Message; !strings.Contains(message, edit) {
			t.Errorf("%s: %s", path, message)
		}
	}
	laptop.Agent("record", untouched).OK()
	laptop.Save("wiki/new.md", testbed.Note("New"))
	if warnings := laptop.Agent("record", changed, "wiki/new.md").Data().Warnings; !strings.Contains(fmt.Sprint(warnings), edit) {
		t.Errorf("the warnings are %q", warnings)
	}
	laptop.Agent("record", "wiki/new.md").OK()
}
