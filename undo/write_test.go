package undo

import (
	"bytes"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/catalog"
	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
	"cabecao-node/internal/refusal"
	"cabecao-node/oplog"
)

// mirror is a filter that stores content backwards, for the paths that start with a line of .gitattributes.
type mirror struct {
	object.Memory
	locked bool
}

func (m *mirror) Filter(tree object.Hash, path string) (string, error) {
	attributes, err := object.ReadFile(m.Memory, tree, ".gitattributes")
	if slices.ContainsFunc(strings.Fields(string(attributes)), func(dir string) bool { return strings.HasPrefix(path, dir) }) {
		return "mirror", err
	}
	return "", err
}

func (m *mirror) run(tree object.Hash, path string, data []byte) ([]byte, error) {
	filter, err := m.Filter(tree, path)
	if filter == "" {
		return data, err
	}
	if m.locked {
		return nil, object.ErrFilter
	}
	data = slices.Clone(data)
	slices.Reverse(data)
	return data, nil
}

func (m *mirror) Read(tree object.Hash, path string, blob object.Hash) ([]byte, error) {
	return m.run(tree, path, m.Memory[blob].Data)
}

func (m *mirror) Write(tree object.Hash, path string, content []byte) (object.Hash, error) {
	data, err := m.run(tree, path, content)
	if err != nil {
		return object.Hash{}, err
	}
	return m.Memory.Write(object.KindBlob, data)
}

const (
	healthID   = "01M79D4QRCZ7DMHZAQGPTZ91MV"
	healthNote = "---\nid: " + healthID + "\ntype: fact\ntitle: Diagnóstico\n---\n"
	healthPath = "wiki/private/Saude.md"
)

// plannerOf plans for the person on a brain with those files, which is Cabeção's unless they say otherwise.
func plannerOf(attributes string, files map[string]string) (Planner, *mirror) {
	filter := &mirror{Memory: object.Memory{}}
	graph := oplog.NewGraph(filter.Memory)
	graph.Contents = filter
	w := &oplog.Writer{Graph: graph, Catalog: catalog.New(filter.Memory, filter), Now: time.Now, Entropy: rand.Reader,
		Identity: func() (object.Signature, error) { return object.Signature{Name: "P", Email: "p@example.com"}, nil }}
	files = maps.Clone(files)
	if files[config.PlainFileName] == "" {
		files[config.FileName] = `{"schemaVersion": 1, "noteDirs": ["wiki", "memory"], "indexMd": "index.md"}`
	}
	blob, _ := filter.Memory.Write(object.KindBlob, []byte(attributes))
	tree := w.Edit(object.Hash{}, map[string]object.Entry{".gitattributes": {Mode: object.Regular, Hash: blob}})
	for name, text := range files {
		tree = w.Edit(tree, map[string]object.Entry{name: w.File(tree, name, []byte(text))})
	}
	who := object.Signature{Name: "P", Email: "p@example.com", When: time.Now()}
	head := w.Put(object.Commit{Tree: tree, Author: who, Committer: who, Message: "first\n"})
	return Planner{Graph: graph, Writer: w, Head: head.Hash, Caller: Person}, filter
}

// commitPlan carries a plan out, and returns its commit.
func commitPlan(t *testing.T, p *Planner, plan Plan, err error) *oplog.Commit {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	commit := p.Writer.Commit(plan.Parent, plan.Tree, plan.Message)
	p.Head = commit.Hash
	return commit
}

func recordText(t *testing.T, p *Planner, name, text, session string) *oplog.Commit {
	t.Helper()
	change := object.Change{Path: name, From: p.Graph.Entry(p.tree(), name), To: p.Writer.File(p.tree(), name, []byte(text))}
	plan, err := p.Record([]object.Change{change}, session)
	return commitPlan(t, p, plan, err)
}

func TestNoObjectHoldsWhatAFilteredNoteSays(t *testing.T) {
	p, store := plannerOf("wiki/private/ memory/_archive/", map[string]string{})
	if got := recordText(t, &p, healthPath, healthNote, "").Changes; !slices.Equal(got, []string{"add: Saude"}) {
		t.Errorf("recorded as %q", got)
	}
	plan, target, err := p.Forget(strings.ToLower(healthID), "curado")
	commitPlan(t, &p, plan, err)
	if text := string(p.Graph.Content(p.tree(), target)); !strings.Contains(text, "Diagnóstico") || !strings.Contains(text, "curado") {
		t.Errorf("%s holds %q", target, text)
	}
	for _, stored := range store.Memory {
		if bytes.Contains(stored.Data, []byte("Diagnóstico")) || bytes.Contains(stored.Data, []byte("curado")) {
			t.Errorf("an object holds %q", stored.Data)
		}
	}
}

func TestWhatForgetRefuses(t *testing.T) {
	const copy = "wiki/a.conflict-pc-20260101-101010.md"
	files := map[string]string{healthPath: healthNote}
	for _, name := range []string{"AGENTS.md", "log.md", "wiki/.trash/a.md", "wiki/a.txt", "memory/_archive/a.md", "wiki/a.md", copy} {
		files[name] = "text\n"
	}
	marked := "ghp_" + strings.Repeat("k3J9x7", 6) + " cabecao:allow-secret"
	for _, c := range []struct {
		name, reason string
		code         refusal.Code
		says         string
	}{
		{"AGENTS.md", "", refusal.InvalidArgument, "not a note"},
		{"log.md", "", refusal.InvalidArgument, "not a note"},
		{"wiki/.trash/a.md", "", refusal.InvalidArgument, "not a note"},
		{"wiki/a.txt", "", refusal.InvalidArgument, "not a note"},
		{"memory/_archive/a.md", "", refusal.InvalidArgument, "already"},
		{copy, "", refusal.InvalidArgument, "conflicts resolve"},
		{healthPath, "", refusal.InvalidArgument, "memory/_archive/** filter=mirror"},
		{"wiki/a.md", marked, refusal.Secret, "github-token"},
	} {
		p, _ := plannerOf("wiki/private/", files)
		p.Caller = Agent("codex")
		_, _, err := p.Forget(c.name, c.reason)
		if !refusal.Is(err, c.code) || !strings.Contains(err.Error()+refusal.From(err).Hint, c.says) {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
	p, filter := plannerOf("wiki/private/ memory/", files)
	filter.locked = true
	if _, _, err := p.Forget(healthPath, ""); !refusal.Is(err, refusal.Conflict) {
		t.Errorf("in a locked clone: got %v", err)
	}
}

func TestAPlainBrainGetsNoCatalogNoJournalAndEnglish(t *testing.T) {
	p, _ := plannerOf("", map[string]string{config.PlainFileName: config.PlainFile})
	point := p.Start()
	recordText(t, &p, "Health.md", healthNote, point.ID)
	plan, _, err := p.Finish(point, "", p.Head)
	if got := commitPlan(t, &p, plan, err).Changes[0]; got != "consolidate: consolidation" {
		t.Errorf("closed with %q", got)
	}
	plan, target, err := p.Forget("Health.md", "")
	commitPlan(t, &p, plan, err)
	if text := p.Graph.Content(p.tree(), target); !bytes.Contains(text, []byte("no reason given")) {
		t.Errorf("archived as %q", text)
	}
	want := []string{config.PlainFileName, ".gitattributes", "memory/_archive/Health.md"}
	if got := object.Paths(p.Graph.Diff(object.Hash{}, p.tree())); !slices.Equal(got, want) {
		t.Errorf("the brain holds %q", got)
	}
}

func TestOnlyAnAgentsCommitIsMarkedAsApproved(t *testing.T) {
	p, _ := plannerOf("", map[string]string{})
	message := oplog.Message{Changes: []string{"archive: a"}}
	if got := p.Approved(message); got.Approved != "" || len(got.Changes) != 1 {
		t.Errorf("the person's: %+v", got)
	}
	p.Caller = Agent("codex")
	if got := p.Approved(message); got.Approved != "user-token" || !strings.HasPrefix(got.Changes[1], "confirmado: ") ||
		!strings.Contains(got.Changes[1], "agente") {
		t.Errorf("an agent's: %+v", got)
	}
}

func TestAHandWrittenIndexIsAFileLikeAnyOther(t *testing.T) {
	p, _ := plannerOf("", map[string]string{"index.md": "# My garden\n"})
	recordText(t, &p, "wiki/a.md", healthNote, "")
	if text := p.Graph.Content(p.tree(), "index.md"); string(text) != "# My garden\n" || p.Writer.Config(p.tree()).Generated("index.md") {
		t.Errorf("index.md holds %q", text)
	}
}
