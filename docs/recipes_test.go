//go:build unix

package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"cabecao-node/internal/testbed"
)

// The samples that pages use.
const (
	raft       = "wiki/concepts/Raft.md"
	oldAddress = "memory/facts/Old address.md"
	sampleID   = `\b01[0-9A-Z]{6,24}\b|\bID\b`
	sampleTag  = `cabecao/restore/\S+|\bTAG\b`
)

// recipes says how each command is run. The first that matches is used.
var recipes = []recipe{
	{match: `go run \./cmd/cabecao-node demo$`, prepare: inCheckout, want: `The recipe is back`},
	{match: `go install \./cmd/cabecao-node$`, prepare: inCheckout},
	{match: `cabecao-node demo$`, want: `The recipe is back`},
	{match: `cabecao-node --version$`, want: `version \d`},
	{match: `cabecao-node completion bash`},
	{match: `cabecao-node run .*--metrics`, prepare: withMetrics, until: idle, want: `INFO running`},
	{match: `cabecao-node run( --notify=false)?$`, prepare: stopNode, until: idle, want: `INFO running`},
	{match: `cabecao-node events`, until: write, want: `add concept: `},
	{match: `cabecao-node open`, prepare: noBrowser, want: `http://127\.0\.0\.1:`},
	{match: `cabecao-node agents (un)?install`, want: `Done`},
	{match: `cabecao-node status`, want: `laptop`},
	{match: `cabecao-node machines$`, want: `desktop .* online`},
	{match: `cabecao-node doctor`, want: `desktop`},
	{match: `cabecao-node sync$`, want: `Synced with`},
	{match: `cabecao-node pause$`, want: `Paused`},
	{match: `cabecao-node resume$`, want: `Resumed`},
	{match: `cabecao-node (accept|reject) mass_delete$`, prepare: removeMany, want: `Done`},

	{match: `cabecao-node undo .*--list`, prepare: write, want: `add concept: `},
	{match: `cabecao-node undo .*--dry-run`, prepare: write, want: `(?m)^-1\. Sobre`},
	{match: `cabecao-node undo`, prepare: write, want: `undo --op 01`},
	{match: `cabecao-node history`, prepare: func(s *scene) { s.laptop.Write(raft, editedRaft()) }, want: `update concept: Raft`},
	{match: `cabecao-node forget .*--confirm`, prepare: token, want: `archived_path`},
	{match: `cabecao-node forget .*--as`, prepare: writeAddress, want: `confirm_token`, exit: 3},
	{match: `cabecao-node forget`, prepare: writeAddress, want: `memory/_archive/`},
	{match: `cabecao-node record`, prepare: func(s *scene) { inSession(s); s.laptop.Save(raft, editedRaft()) }, want: `undo --op 01`},
	{match: `cabecao-node consolidate start$`, want: `Started 01`},
	{match: `cabecao-node consolidate finish`, prepare: inSession, want: `undo --session 01`},
	{match: `cabecao-node guard check`, prepare: consolidated, want: `Not safe`},
	{match: `cabecao-node guard (un)?install$`, want: `The guard is`},
	{match: `cabecao-node restore --list`, prepare: consolidated, want: `cabecao/restore/`},
	{match: `cabecao-node restore .*--dry-run`, prepare: consolidated, want: `(?m)^-1\. Sobre`},
	{match: `cabecao-node restore`, prepare: consolidated, want: `undo --op 01`},
	{match: `cabecao-node conflicts resolve`, prepare: clash, want: `Resolved`},
	{match: `cabecao-node conflicts`, prepare: clash, want: `Raft\.conflict-`},
	{match: `git for-each-ref refs/cabecao-node/rescue`, prepare: typeInCatalog, want: `generated catalog`},
	{match: `git show refs/cabecao-node/rescue/`, prepare: typeInCatalog, want: `Typed by hand`},
}

func idle(*scene) {}

func stopNode(s *scene) { s.laptop.Stop() }

func withMetrics(s *scene) {
	stopNode(s)
	s.swap(`--metrics \S+`, "--metrics 127.0.0.1:0")
}

func noBrowser(s *scene) {
	s.laptop.Script("xdg-open", "")
	s.laptop.Script("open", "")
}

// inCheckout runs the command in this repository, with the caches of the Go that runs the tests.
func inCheckout(s *scene) {
	root, _ := filepath.Abs("..")
	out, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE", "GOENV").Output()
	if err != nil {
		s.T.Fatal(err)
	}
	values := strings.Split(string(out), "\n")
	s.laptop.Env = append(s.laptop.Env, "CHECKOUT="+root, "GOCACHE="+values[0], "GOMODCACHE="+values[1], "GOENV="+values[2],
		"GOFLAGS=-buildvcs=false", "GOPROXY=off", "GOBIN="+s.T.TempDir(), "CGO_ENABLED="+os.Getenv("CGO_ENABLED"))
	s.line = `cd "$CHECKOUT"; ` + s.line
	s.Patience = max(s.Patience, 8*time.Minute) // it may have to compile everything
}

// write makes an operation in a session, for the command to name.
func write(s *scene) {
	session := testbed.NewID()
	id := s.laptop.WriteAs(testbed.AgentClient, session, "wiki/"+session+".md", testbed.Note("Fila"))
	if strings.Contains(s.line, "--session") {
		id = session
	}
	s.swap(sampleID, id)
}

func writeAddress(s *scene) { s.laptop.Write(oldAddress, testbed.Note("Old address")) }

func editedRaft() string { return testbed.WithLine(testbed.Note("Raft"), 1, testbed.NewID()) }

func token(s *scene) { s.swap(`TOKEN`, regexp.MustCompile(`cbc_ct_[\w-]+`).FindString(s.output)) }

// inSession names the consolidation that the page started.
func inSession(s *scene) {
	if started := regexp.MustCompile(`Started (\w+)`).FindStringSubmatch(s.output); started != nil {
		s.session = started[1]
	}
	s.swap(sampleID, s.session)
}

// consolidated makes a consolidation that has reached the desktop, for the command to name.
func consolidated(s *scene) {
	session, tag := s.laptop.StartConsolidation()
	note := "wiki/" + session + ".md"
	s.laptop.WriteAs(testbed.AgentClient, session, note, testbed.Note("Fila"))
	s.laptop.FinishConsolidation(session, tag)
	s.Converge()
	s.swap(sampleID, session)
	s.swap(sampleTag, tag)
}

func clash(s *scene) {
	if len(s.laptop.Copies()) > 0 {
		return
	}
	s.Converge()
	s.laptop.Person("pause").OK()
	s.laptop.Write(raft, editedRaft())
	s.desktop.Write(raft, editedRaft())
	s.laptop.Person("resume").OK()
	s.Converge()
}

func removeMany(s *scene) {
	seeded, _ := testbed.Seeded(0)
	s.laptop.Remove(filepath.Dir(seeded))
	s.laptop.Person("sync")
	s.laptop.AwaitProblem("mass_delete")
}

func typeInCatalog(s *scene) {
	s.laptop.Save(testbed.Catalog, s.laptop.Read(testbed.Catalog)+"Typed by hand\n")
	s.laptop.Person("sync").OK()
	refs := s.laptop.Git("for-each-ref", "refs/cabecao-node/rescue", "--format=%(refname) %(subject)")
	s.swap(`refs/cabecao-node/rescue/[^:\s]+`, regexp.MustCompile(`(\S+) Edits to`).FindStringSubmatch(refs + " none Edits to")[1])
}
