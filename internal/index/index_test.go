//go:build unix

package index

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
)

type clone struct {
	*testing.T
	root string
}

func newClone(t *testing.T) clone {
	t.Parallel()
	c := clone{t, t.TempDir()}
	c.git("init", "-q")
	c.save("a.md", "one")
	c.save("wiki/b.md", "two")
	c.git("add", "-A")
	return c
}

func (c clone) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c clone) run(env []string, args ...string) string {
	c.Helper()
	out, err := git.Runner{Dir: c.root}.With(env...).With("GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1").Run(c.Context(), args...)
	c.must(err)
	return out
}

func (c clone) git(args ...string) string { c.Helper(); return c.run(nil, args...) }

func (c clone) index() string { return filepath.Join(c.root, ".git", "index") }

// makeRoom removes whatever is at the path, and any file where it needs a folder.
func (c clone) makeRoom(name string) string {
	file := filepath.Join(c.root, name)
	for dir := filepath.Dir(file); dir != c.root; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
			c.must(os.Remove(dir))
		}
	}
	c.must(os.MkdirAll(filepath.Dir(file), 0o755))
	c.must(os.RemoveAll(file))
	return file
}

func (c clone) save(name, text string) { c.must(os.WriteFile(c.makeRoom(name), []byte(text), 0o644)) }

// listing gives the entries of the index that the environment names.
func (c clone) listing(env ...string) map[string]object.Entry {
	entries := map[string]object.Entry{}
	for line := range strings.SplitSeq(strings.TrimSuffix(c.run(env, "ls-files", "-sz"), "\x00"), "\x00") {
		var e object.Entry
		var hash string
		fields, name, _ := strings.Cut(line, "\t")
		if _, err := fmt.Sscanf(fields, "%o %s", &e.Mode, &hash); err == nil {
			e.Hash, _ = object.ParseHash(hash)
			entries[name] = e
		}
	}
	return entries
}

// update is the one that takes the index to what the files hold.
func (c clone) update() Update {
	scratch := []string{"GIT_INDEX_FILE=" + filepath.Join(c.TempDir(), "index")}
	c.run(scratch, "add", "-A")
	tree, err := object.ParseHash(c.run(scratch, "write-tree"))
	c.must(err)
	entries := c.listing(scratch...)
	for name, had := range c.listing() {
		if now := entries[name]; now == had {
			delete(entries, name)
		} else {
			entries[name] = now
		}
	}
	return Update{File: c.index(), Root: c.root, Entries: entries, Tree: tree, Has: func(name string, blob object.Hash) bool {
		data, _ := os.ReadFile(filepath.Join(c.root, name))
		if target, err := os.Readlink(filepath.Join(c.root, name)); err == nil {
			data = []byte(target)
		}
		return object.Sum(object.KindBlob, data) == blob
	}}
}

func TestGitAgreesAfterRandomUpdates(t *testing.T) {
	c, random := newClone(t), rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "a.md", "a-b", "a0", "ação", "B b", strings.Repeat("x", 200)}
	for round := range 40 {
		for range 1 + random.IntN(6) {
			name := parts[random.IntN(len(parts))]
			for random.IntN(2) == 0 {
				name += "/" + parts[random.IntN(len(parts))]
			}
			switch file := c.makeRoom(name); random.IntN(6) {
			case 0:
			case 1:
				c.must(os.Symlink("nowhere", file))
			default:
				c.must(os.WriteFile(file, fmt.Append(nil, round), os.FileMode(0o644+0o111*random.IntN(2))))
			}
		}
		u := c.update()
		if held := Holds(c.index(), u.Tree); held != (len(u.Entries) == 0) {
			t.Fatalf("round %d: with %d changes to make, Holds is %v", round, len(u.Entries), held)
		}
		if !u.Apply() || !Holds(c.index(), u.Tree) {
			t.Fatalf("round %d: %v was declined", round, u.Entries)
		}
		if stale := c.git("diff-files", "--name-only"); stale != "" {
			t.Fatalf("round %d: git takes these for changed: %s", round, stale)
		}
		c.git("fsck", "--no-dangling") // which checks the checksum, and that the cached trees exist
		// Git trusts the cache wherever its own change does not reach.
		c.save("wiki/by git.md", fmt.Sprint(round))
		c.git("add", "wiki/by git.md")
		if got, want := c.run([]string{"GIT_TEST_CHECK_CACHE_TREE=1"}, "write-tree"), c.update().Tree.String(); got != want {
			t.Fatalf("round %d: git makes the tree %s, want %s", round, got, want)
		}
	}
}

func TestAnythingUnusualIsLeftToGit(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(clone){
		"version 4":                    func(c clone) { c.git("update-index", "--index-version", "4") },
		"a split index":                func(c clone) { c.git("update-index", "--split-index") },
		"a sparse entry":               func(c clone) { c.git("update-index", "--skip-worktree", "wiki/b.md") },
		"an intent to add":             func(c clone) { c.save("c.md", ""); c.git("add", "-N", "c.md") },
		"staged work":                  func(c clone) { c.git("rm", "-q", "--cached", "wiki/b.md") },
		"git at work":                  func(c clone) { c.must(os.WriteFile(c.index()+".lock", nil, 0o644)) },
		"a short file":                 func(c clone) { c.must(os.Truncate(c.index(), 100)) },
		"a save over the changed file": func(c clone) { c.save("a.md", "typed") },
		"a save in the second of the index": func(c clone) {
			c.save("wiki/b.md", "TWO")
			c.must(os.Chtimes(c.index(), time.Time{}, time.Now().Add(-time.Hour)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClone(t)
			c.save("a.md", "changed")
			u := c.update()
			prepare(c)
			before, _ := os.ReadFile(c.index())
			applied := u.Apply()
			after, _ := os.ReadFile(c.index())
			if _, missing := os.Lstat(c.index() + ".lock"); applied || !bytes.Equal(before, after) || (missing == nil) != (name == "git at work") {
				t.Errorf("applied: %v; the index is the same: %v; its lock: %v", applied, bytes.Equal(before, after), missing)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	entries := []entry{newEntry("a.md", object.Entry{Mode: object.Regular}, stat{}), newEntry("b/c.md", object.Entry{Mode: object.Regular}, stat{})}
	_, cache := sum(entries, "", 0)
	f.Add(encode(entries, cache, []byte("REUC\x00\x00\x00\x01x")))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, kept, ok := parse(data)
		if !ok {
			return
		}
		tree, cache := sum(entries, "", 0)
		again, keptAgain, ok := parse(encode(entries, cache, kept))
		if same, _ := sum(again, "", 0); !ok || same != tree || !bytes.Equal(kept, keptAgain) {
			t.Errorf("%q is not read as it was written", data)
		}
	})
}
