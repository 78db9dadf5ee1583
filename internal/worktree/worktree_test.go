package worktree

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"cabecao-node/internal/fault"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/testbed/expect"
	"cabecao-node/internal/testbed/plain"
)

// files is texts by path. An empty text is no file.
type files map[string]string

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type brain struct {
	plain.Clone
	*Tree
	head, tree object.Hash
}

func newBrain(t *testing.T, start files) brain {
	clone := plain.New(t)
	clone.Run("config", "core.autocrlf", "false")
	b := brain{Clone: clone}
	b.save(files{"note.md": ""})
	b.save(start)
	clone.Run("add", "-Af")
	clone.Run("commit", "-qm", "start")
	r := must(repo.Open(t.Context(), clone.Dir, nil))
	b.Tree = New(r, must(r.Branch()), "here")
	t.Cleanup(b.Close)
	b.head = must(b.Head())
	b.tree = must(object.ReadCommit(b.Tree, b.head)).Tree
	return b
}

func (b brain) path(name string) string { return filepath.Join(b.Dir, name) }

func (b brain) save(texts files) {
	for name, text := range texts {
		if text == "" {
			_ = os.RemoveAll(b.path(name))
		} else {
			b.Save(name, text)
		}
	}
}

// onDisk gives the files, with the dates left out of conflict copies' names.
func (b brain) onDisk() files {
	found := files{}
	_ = filepath.WalkDir(b.Dir, func(file string, entry os.DirEntry, _ error) error {
		if entry.Name() == ".git" {
			return filepath.SkipDir
		}
		if text, err := os.ReadFile(file); err == nil {
			name, _, isCopy := strings.Cut(filepath.ToSlash(must(filepath.Rel(b.Dir, file))), ".conflict-here-")
			found[name+map[bool]string{true: " (copy)"}[isCopy]] = string(text)
		}
		return nil
	})
	return found
}

// incoming is the move to a new commit with those changes.
func (b brain) incoming(changes files) Move {
	edits := map[string]object.Entry{}
	for name, text := range changes {
		if edits[name] = (object.Entry{}); text != "" {
			edits[name] = object.Entry{Mode: object.Regular, Hash: must(b.Write(object.KindBlob, []byte(text)))}
		}
	}
	commit := must(object.ReadCommit(b.Tree, b.head))
	commit.Tree, commit.Parents = must(object.Edit(b.Tree, b.tree, edits)), []object.Hash{b.head}
	return Move{From: b.head, To: must(object.WriteCommit(b.Tree, commit)), Files: b.tree}
}

func TestWhatAMoveDoesToEachFile(t *testing.T) {
	start := files{"a.md": "old", "dir/b.md": "old b"}
	for name, c := range map[string]struct {
		saved, incoming files
		leave           map[string]Delay
		// late is saved after the files were inspected.
		late files
		// want is the changes to the files; dirty and deferred are paths.
		want            files
		dirty, deferred string
	}{
		"a file is replaced, added and removed": {incoming: files{"a.md": "new", "c/d.md": "added", "dir/b.md": ""},
			want: files{"a.md": "new", "c/d.md": "added", "dir/b.md": ""}},
		"a folder becomes a file":              {incoming: files{"dir/b.md": "", "dir": "file"}, want: files{"dir/b.md": "", "dir": "file"}},
		"a file becomes a folder":              {incoming: files{"a.md": "", "a.md/in": "x"}, want: files{"a.md": "", "a.md/in": "x"}},
		"an edit elsewhere stays":              {saved: files{"dir/b.md": "typed"}, incoming: files{"a.md": "new"}, want: files{"a.md": "new"}},
		"an edit in the way changes nothing":   {saved: files{"a.md": "typed"}, incoming: files{"a.md": "new", "c": "c"}, dirty: "a.md"},
		"so does one that lands meanwhile":     {late: files{"a.md": "typed late"}, incoming: files{"a.md": "new"}, dirty: "a.md"},
		"and a removal, which may be a rename": {saved: files{"a.md": ""}, incoming: files{"a.md": "new"}, dirty: "a.md"},
		"and a file where a folder is to be":   {saved: files{"c": "mine"}, incoming: files{"c/d.md": "new"}, dirty: "c"},
		"an edit that is the change itself":    {saved: files{"a.md": "new"}, incoming: files{"a.md": "new"}},
		"a held file is left, and the rest comes": {saved: files{"a.md": "typed"}, incoming: files{"a.md": "new", "c": "c"},
			leave: map[string]Delay{"a.md": Held}, want: files{"c": "c"}, deferred: "a.md"},
		"a file that is now ignored stays": {incoming: files{".gitignore": "dir/\n", "dir/b.md": ""}, want: files{".gitignore": "dir/\n"}},
		"a name that is too long is deferred": {incoming: files{strings.Repeat("n", 300): "x", "c": "c"}, want: files{"c": "c"},
			deferred: strings.Repeat("n", 300)},
		"a file that appears meanwhile becomes a copy": {late: files{"c": "mine"}, incoming: files{"c": "new"},
			want: files{"c": "new", "c (copy)": "mine"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBrain(t, start)
			b.save(c.saved)
			m := b.incoming(c.incoming)
			m.Leave = c.leave
			err := b.Mover().Move(m, func() error { b.save(c.late); return nil })
			dirty, isDirty := errors.AsType[*DirtyError](err)
			if isDirty != (c.dirty != "") || isDirty && strings.Join(dirty.Paths, " ") != c.dirty || !isDirty && err != nil {
				t.Fatalf("got %v", err)
			}
			if _, _, err := b.Mover().Sweep(); err != nil || b.Mover().Unfinished() {
				t.Fatalf("the move is unfinished: %v", err)
			}
			want := maps.Clone(start)
			for _, changes := range []files{c.saved, c.late, c.want} {
				maps.Copy(want, changes)
			}
			maps.DeleteFunc(want, func(_, text string) bool { return text == "" })
			if got := b.onDisk(); !maps.Equal(got, want) {
				t.Errorf("the files are %q, want %q", got, want)
			}
			var deferred []string
			for _, d := range b.Mover().Deferred() {
				deferred = append(deferred, d.Path)
			}
			if strings.Join(deferred, " ") != c.deferred || (must(b.Head()) == m.To) == isDirty {
				t.Errorf("deferred are %q, and the branch is at %s", deferred, must(b.Head()))
			}
			if status := b.Run("status", "--porcelain"); c.deferred != "" && status != "" {
				t.Errorf("git sees edits: %s", status)
			}
		})
	}
}

func TestADeferredFileIsWrittenOnceItIsOutOfTheWay(t *testing.T) {
	b := newBrain(t, files{"a.md": "old"})
	b.save(files{"a.md": "typed"})
	m, locked := b.incoming(files{"a.md": "new"}), func() error { return nil }
	m.Leave = map[string]Delay{"a.md": Held}
	if err := b.Mover().Move(m, locked); err != nil {
		t.Fatal(err)
	}
	again := Move{From: m.To, To: m.To, Files: must(object.ReadCommit(b.Tree, m.To)).Tree}
	for _, step := range [][2]string{{"typed", "typed"}, {"old", "new"}} {
		b.save(files{"a.md": step[0]})
		// A new process reads the list from the disk.
		mover := &Mover{Disk: b.disk, Git: b.Tree}
		if err := mover.Move(again, locked); err != nil || b.onDisk()["a.md"] != step[1] {
			t.Fatalf("with %q there, the file is %q: %v", step[0], b.onDisk()["a.md"], err)
		}
	}
	if flags := b.Run("ls-files", "-t"); flags != "H a.md" {
		t.Errorf("the index has %q", flags)
	}
}

func TestTheListOfUnsupportedPathsOfVersion1IsRead(t *testing.T) {
	b := newBrain(t, files{"a.md": "a"})
	b.Save(".git/cabecao-node/unheld.json", `{"version":1,"paths":["Why?.md"]}`)
	if got := b.Mover().Deferred(); len(got) != 1 || got[0] != (Deferred{Path: "Why?.md", Why: Unsupported}) {
		t.Errorf("got %v", got)
	}
}

func TestWhatCountsAsAnEdit(t *testing.T) {
	for name, c := range map[string]struct {
		saved   files
		renamed files // saved afterwards
		git     []string
		want    string
	}{
		"a change, a new file and a removal": {saved: files{"a.md": "new", "c.md": "c", "dir/b.md": ""}, want: "a.md, c.md, dir/b.md gone"},
		"litter":                             {saved: files{"a.md.swp": "x", ".DS_Store": "x", ".cabecao/db": "x"}},
		"a cloud's placeholder":              {saved: files{"a.md": "", ".a.md.icloud": "x"}},
		"a placeholder that git ignores":     {saved: files{"a.md": "", ".a.md.icloud": "x", ".git/info/exclude": "*.icloud"}},
		"a rename that changes only the case": {saved: files{"dir/b.md": ""}, renamed: files{"dir/B.md": "b"},
			git: []string{"config", "core.ignorecase", "true"}, want: "dir/B.md, dir/b.md gone"},
		"untracked, and not ignored": {git: []string{"rm", "-q", "--cached", "a.md"}, want: "a.md"},
		"untracked and ignored": {saved: files{".gitignore": "a.md"}, git: []string{"rm", "-q", "--cached", "a.md"},
			want: ".gitignore, a.md gone untracked"},
		"untracked, and ignored only here": {saved: files{".git/info/exclude": "a.md"}, git: []string{"rm", "-q", "--cached", "a.md"},
			want: "a.md gone out of sight"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBrain(t, files{"a.md": "a", "dir/b.md": "b"})
			b.save(c.saved)
			b.save(c.renamed)
			if c.git != nil {
				b.Run(c.git...)
			}
			var got []string
			for _, edit := range must(b.Edits(b.tree)) {
				words := []string{edit.Path, "gone", "untracked", "out of sight"}
				for i, is := range slices.Backward([]bool{true, edit.Gone, edit.Untracked, edit.OutOfSight}) {
					if !is {
						words = slices.Delete(words, i, i+1)
					}
				}
				got = append(got, strings.Join(words, " "))
			}
			if strings.Join(got, ", ") != c.want {
				t.Errorf("got %s", fmt.Sprint(got))
			}
		})
	}
}

// watchedDisk calls a function before each wait for the disk.
type watchedDisk struct {
	Disk
	beforeFlush func() error
}

func (d watchedDisk) Order(names map[string]bool) error {
	return errors.Join(d.beforeFlush(), d.Disk.Order(names))
}

func TestAnUndoWithASpareWaitsForNoFlush(t *testing.T) {
	written := files{"a.md": "wrong", "new.md": "added", "log.md": "one two"}
	undone := files{"a.md": "old", "log.md": "one three"}
	for name, c := range map[string]struct {
		// killed ends the node at its first flush, and saved is what someone saves before the next start.
		killed      bool
		saved, want files
	}{
		"the rest follows":     {want: undone},
		"a kill takes it back": {killed: true, want: written},
		"a save since is a copy": {killed: true, saved: files{"a.md": "typed", "new.md": "mine"},
			want: files{"a.md": "wrong", "a (copy)": "typed", "new.md": "added", "new (copy)": "mine", "log.md": "one two"}},
		"a removal since stays": {killed: true, saved: files{"a.md": ""}, want: files{"new.md": "added", "log.md": "one two"}},
	} {
		t.Run(name, func(t *testing.T) {
			b, locked := newBrain(t, files{"a.md": "old", "log.md": "one"}), func() error { return nil }
			if b.disk.ExchangeAtOnce("a.md", "a.md") != nil {
				t.Skip("this file system cannot swap two files in one step")
			}
			write := b.incoming(written)
			expect.NoError(t, b.Mover().Move(write, locked))
			_, _, err := b.Mover().Sweep()
			expect.NoError(t, err)
			b.head, b.tree = write.To, must(object.ReadCommit(b.Tree, write.To)).Tree
			undo := b.incoming(files{"a.md": "old", "new.md": "", "log.md": "one three"})
			undo.Undoes = true
			var atFlush files
			b.Mover().Disk = watchedDisk{b.disk, func() error {
				if atFlush = b.onDisk(); c.killed {
					runtime.Goexit()
				}
				return nil
			}}
			var node sync.WaitGroup
			node.Go(func() { expect.NoError(t, b.Mover().Move(undo, locked)) })
			if node.Wait(); !maps.Equal(atFlush, files{"a.md": "old", "log.md": "one two"}) {
				t.Errorf("at the first flush the files are %q", atFlush)
			}
			b.save(c.saved)
			next := &Mover{Disk: b.disk, Git: b.Tree, Machine: "here"}
			if next.Unfinished() != c.killed {
				t.Errorf("unfinished is %v", !c.killed)
			}
			expect.NoError(t, next.Recover(func(tip, commit object.Hash) bool { return tip == commit }))
			_, _, err = next.Sweep()
			if got := b.onDisk(); err != nil || !maps.Equal(got, c.want) || len(must(b.disk.List(sparesDir))) > 0 {
				t.Errorf("the files are %q, want %q; spares: %q; %v", got, c.want, must(b.disk.List(sparesDir)), err)
			}
		})
	}
}

// countingDisk counts the renames into and out of the work tree, and can refuse those of folders.
type countingDisk struct {
	Disk
	renames *int
	refuses bool
}

func (d countingDisk) Rename(from, to string) error {
	*d.renames++
	return d.Disk.Rename(from, to)
}

func (d countingDisk) RenameNew(from, to string) error {
	if *d.renames++; d.refuses && !strings.Contains(from+to, ".md") {
		return os.ErrPermission
	}
	return d.Disk.RenameNew(from, to)
}

func TestABigFolderMovesByOneRename(t *testing.T) {
	for name, c := range map[string]struct {
		before, late    files
		refuses, killed bool
		mostRenames     int
	}{
		"whole":                               {mostRenames: 4},
		"a note that is made meanwhile stays": {late: files{"old/1/mine.md": "mine"}, mostRenames: 4},
		"so does one at the new place":        {late: files{"new/mine.md": "mine"}, mostRenames: 200},
		"and one that git never had":          {before: files{"old/mine.md": "mine"}, mostRenames: 200},
		"file by file where that fails":       {refuses: true, mostRenames: 400},
		"a kill between the two renames":      {late: files{"old/mine.md": "mine"}, killed: true, mostRenames: 4},
	} {
		t.Run(name, func(t *testing.T) {
			start, changes, want := files{}, files{}, files{}
			for n := range 2 * fewestInFolder {
				name, text := fmt.Sprintf("/%d/%d.md", n%3, n), fmt.Sprint("note ", n)
				start["old"+name], changes["old"+name], changes["new"+name], want["new"+name] = text, "", text, text
			}
			b, renames := newBrain(t, start), 0
			b.save(c.before)
			m := b.incoming(changes)
			b.Mover().Disk = countingDisk{b.disk, &renames, c.refuses}
			b.Mover().Faults = func(at fault.Point) error {
				if c.killed && at == fault.SwapFile {
					return os.ErrClosed
				}
				return nil
			}
			if err := b.Mover().Move(m, func() error { b.save(c.late); return nil }); (err != nil) != c.killed || renames > c.mostRenames {
				t.Fatalf("%d renames: %v", renames, err)
			}
			next := &Mover{Disk: b.disk, Git: b.Tree, Machine: "here"}
			expect.NoError(t, next.Recover(func(tip, commit object.Hash) bool { return tip == commit }))
			_, _, err := next.Sweep()
			maps.Copy(want, c.before)
			maps.Copy(want, c.late)
			if got := b.onDisk(); err != nil || !maps.Equal(got, want) || must(b.Head()) != m.To {
				t.Errorf("the files are %q: %v", got, err)
			}
			if status := b.Run("status", "--porcelain", "--untracked-files=no"); status != "" {
				t.Errorf("git sees edits: %s", status)
			}
		})
	}
}
