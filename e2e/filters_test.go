//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
		t.Skip(program + " is not installed")
	}
}

const private, privateNote = "diagnóstico sigiloso", "wiki/privado/Saúde.md"

// privateText is a note whose title and every version of whose body must never be stored in the clear.
func privateText(n int) string {
	return fmt.Sprintf("---\ntype: concept\ntitle: %s\n---\n%s\n\nVersão %d.\n", private, private, n)
}

// encryptedPair is two machines that git-crypt has unlocked, with one note among those that the patterns encrypt.
func encryptedPair(w *testbed.World, patterns ...string) (laptop, desktop *testbed.Machine) {
	laptop = w.Machine("laptop")
	key := filepath.Join(laptop.Home, "key")
	laptop.Git("crypt", "init")
	laptop.Git("crypt", "export-key", key)
	laptop.Save(".gitattributes", strings.Join(append(patterns, ""), " filter=git-crypt diff=git-crypt\n"))
	laptop.Save(privateNote, privateText(0))
	laptop.Save(testbed.Catalog, laptop.WantCatalog())
	laptop.Git("add", "--renormalize", ".")
	laptop.Commit("Encrypt", ".")
	laptop.Git("push", "-q")
	desktop = w.Machine("desktop")
	desktop.Git("crypt", "unlock", key)
	laptop.Start()
	desktop.Start()
	w.AwaitConnected()
	return laptop, desktop
}

func noObjectHolds(w *testbed.World, text, after string) {
	w.T.Helper()
	repos := []testbed.Repo{w.Remote}
	for _, m := range w.Machines {
		repos = append(repos, m.Repo)
	}
	for _, repo := range repos {
		if strings.Contains(repo.Git("cat-file", "--batch-all-objects", "--batch"), text) {
			w.T.Fatalf("after %s, an object in %s holds the plain text", after, repo.Root)
		}
	}
}

// Every way in which the node writes a file, in an order drawn from the seed. A command may refuse; it may not leak.
func TestWhicheverCommandWritesAFilteredPathNoObjectHoldsItsPlainText(t *testing.T) {
	need(t, "git-crypt")
	t.Parallel()
	for seed, patterns := range [][]string{{"wiki/privado/**", "memory/_archive/**", "log.md", "index.md"}, {privateNote}} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t)
			laptop, desktop := encryptedPair(w, patterns...)
			n, start := 0, laptop.Head()
			next := func() string { n++; return privateText(n) }
			clash := func(m *testbed.Machine, how ...string) {
				w.Apart()
				for _, each := range w.Machines {
					each.Save(privateNote, next())
					committed(each)
				}
				w.Network(true, true)
				w.Converge()
				m.Person(append([]string{"conflicts", "resolve", privateNote, "--yes"}, how...)...).OK()
			}
			type way struct {
				name string
				do   func(m *testbed.Machine)
			}
			ways := []way{
				{"an edit", func(m *testbed.Machine) { m.Save(privateNote, next()); committed(m) }},
				{"a record, its undo and its redo", func(m *testbed.Machine) {
					m.Person("pause").OK()
					m.Save(privateNote, next())
					undo := m.Person("undo", "--op", m.Person("record", privateNote).Data().Op).Data().Op
					m.Person("undo", "--op", undo).OK()
					m.Person("resume").OK()
					equal(t, "the note", m.Read(privateNote), privateText(n))
				}},
				{"a merge", func(*testbed.Machine) {
					w.Apart()
					text := laptop.Read(privateNote)
					laptop.Save(privateNote, text+"\nNo fim.\n")
					desktop.Save(privateNote, strings.Replace(text, "---\n"+private, "---\nNo começo.\n\n"+private, 1))
					committed(laptop)
					committed(desktop)
					w.Network(true, true)
					w.Converge()
					mentions(t, laptop.Read(privateNote), "No fim.", "No começo.")
				}},
				{"a conflict resolved from a file", func(m *testbed.Machine) {
					m.Save("../joined.md", next())
					clash(m, "--from", m.Path("../joined.md"))
				}},
				{"a conflict resolved with the copy", func(m *testbed.Machine) { clash(m, "--keep", "copy") }},
				{"a conflict resolved with both", func(m *testbed.Machine) { clash(m, "--keep", "both") }},
				{"a forget and its undo", func(m *testbed.Machine) {
					if forgot := m.Person("forget", privateNote, "--yes"); forgot.Code == 0 {
						mentions(t, m.Read("memory/_archive/Saúde.md"), private)
						m.Person("undo", "--op", forgot.Data().Op).OK()
					}
				}},
				{"a restore", func(m *testbed.Machine) { m.Person("restore", start, "--yes").OK() }},
			}
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			for _, i := range random.Perm(len(ways)) {
				ways[i].do(w.Machines[random.IntN(2)])
				w.Converge()
				noObjectHolds(w, private, ways[i].name)
				mentions(t, desktop.Read(privateNote), private)
				mentions(t, desktop.Read(testbed.Catalog), "[[Saúde]]")
			}
		})
	}
}

func TestALockedCloneSendsNoPlainTextAndSyncsTheRest(t *testing.T) {
	need(t, "git-crypt")
	w := newWorld(t)
	laptop, _ := encryptedPair(w, "wiki/privado/**")
	locked := w.Machine("locked")
	locked.Start()
	const added = "wiki/privado/Nova.md"
	locked.Save(added, privateText(1))
	locked.Save(note, wrong)
	laptop.AwaitText(note, wrong)
	equal(t, "the paths", fmt.Sprint(locked.AwaitProblem("no_filter").Paths), "["+added+"]")
	noObjectHolds(w, private, "an edit")

	// Git itself lets the file through.
	locked.Commit("By hand", added)
	w.Until("the commit is held", func() bool {
		p, _ := locked.Status().Problem("no_filter")
		return strings.Contains(p.Message, "in commit")
	})
	laptop.Save(privateNote, privateText(2))
	committed(laptop)
	w.Until("the encrypted change comes in", func() bool { return locked.Contains("HEAD", laptop.Head()) })
	locked.Person("reject", "no_filter", "--yes").OK()
	equal(t, "the file", locked.Read(added), privateText(1))
	locked.Remove(added)
	w.Converge()
	equal(t, "whether the text left", w.Leaked(locked, private), false)
}

func TestAnLFSFileFollowsWhenItCanAndHoldsUpNoUndo(t *testing.T) {
	need(t, "git-lfs")
	w := newWorld(t, testbed.Options{Files: map[string]string{".gitattributes": "*.pdf filter=lfs diff=lfs merge=lfs -text\n"}})
	laptop, desktop := w.Machine("laptop"), w.Machine("desktop")
	for _, m := range w.Machines {
		m.Git("lfs", "install", "--skip-repo")
		m.Start()
	}
	w.AwaitConnected()
	op := laptop.Write(note, wrong)
	w.Converge()
	w.Network(true, false)
	const paper, text = "raw/artigo.pdf", "%PDF\x00 um artigo"
	laptop.Save(paper, text)
	committed(laptop)
	laptop.Undo(op)
	w.Until("the undo comes in", func() bool { return desktop.Head() == laptop.Head() })
	equal(t, "the note", desktop.Read(note), right)
	equal(t, "what git sees while the file is missing", desktop.Dirty(), "")
	w.Network(true, true)
	desktop.AwaitText(paper, text)
	w.Settle()
	mentions(t, w.Remote.Git("show", "HEAD:"+paper), "oid sha256:")
}

func TestASlowFilterHoldsNeitherTheLockNorAnUndo(t *testing.T) {
	w := newWorld(t, testbed.Options{Files: map[string]string{".gitattributes": "*.txt filter=slow\n"}})
	const waits = `touch "$HOME/began"; until [ -e "$HOME/go" ]; do sleep 0.05; done; cat`
	laptop := w.Machine("laptop", "filter.slow.clean=cat", "filter.slow.smudge=cat")
	desktop := w.Machine("desktop", "filter.slow.clean="+waits, "filter.slow.smudge="+waits)
	laptop.Start()
	desktop.Start()
	op := laptop.Write(note, wrong)
	laptop.Save("in.txt", "comes in\n")
	desktop.Save("out.txt", "goes out\n")
	committed(laptop)
	w.Until("the filter runs", func() bool { return desktop.Exists("../began") })
	laptop.Undo(op)
	w.Until("the undo comes in", func() bool { return desktop.Contains("HEAD", laptop.Head()) })
	desktop.Locked(func() { equal(t, "the note", desktop.Read(note), right) })
	desktop.Save("../go", "")
	desktop.AwaitText("in.txt", "comes in\n")
	laptop.AwaitText("out.txt", "goes out\n")
	w.Settle()
}
