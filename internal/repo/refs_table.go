package repo

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/fault"
	"cabecao-node/internal/object"
)

// tableRefs reads and writes a reftable through git. Each change there adds a table, with a new name, to the file
// tables.list, so git is asked only when that reads differently.
type tableRefs struct {
	repo *Repo

	mu     sync.Mutex
	tables string // the lists of tables that last was read from
	last   refListing
}

type refListing struct {
	refs map[string]object.Hash
	head string // the ref that HEAD names
}

func (t *tableRefs) file(name string) string {
	dir := t.repo.CommonDir
	if !strings.HasPrefix(name, "refs/") { // HEAD and its like belong to one work tree
		dir = t.repo.GitDir
	}
	return filepath.Join(dir, "reftable", "tables.list")
}

func (t *tableRefs) current() (refListing, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	shared, sharedErr := readFile(t.file("refs/"))
	own, ownErr := readFile(t.file("HEAD"))
	if err := errors.Join(sharedErr, ownErr); err != nil {
		return refListing{}, err
	}
	if t.last.refs == nil || t.tables != shared+own {
		listing, err := t.askGit()
		if err != nil {
			return refListing{}, err
		}
		t.tables, t.last = shared+own, listing
	}
	return t.last, nil
}

func (t *tableRefs) askGit() (refListing, error) {
	ctx := context.Background()
	out, err := t.repo.Git.Run(ctx, "for-each-ref", "--include-root-refs",
		"--format=%(objectname) %(refname) %(symref)")
	listing := refListing{refs: map[string]object.Hash{}}
	for line := range strings.SplitSeq(out, "\n") {
		if fields := strings.Split(line, " "); len(fields) == 3 {
			listing.refs[fields[1]], _ = object.ParseHash(fields[0])
			if fields[1] == "HEAD" {
				listing.head = fields[2]
			}
		}
	}
	if err == nil && listing.refs["HEAD"].IsZero() { // git does not list it while its branch has no commit
		listing.head, err = t.repo.Git.Run(ctx, "symbolic-ref", "HEAD")
	}
	return listing, err
}

func (t *tableRefs) checkedOut() (string, error) {
	listing, err := t.current()
	return listing.head, err
}

func (t *tableRefs) read(name string) (object.Hash, error) {
	listing, err := t.current()
	return listing.refs[name], err
}

func (t *tableRefs) list(prefix string) (map[string]object.Hash, error) {
	listing, err := t.current()
	return under(prefix, listing.refs), err
}

func (t *tableRefs) write(name string, h object.Hash) error {
	if err := t.repo.Faults.At(fault.RenameMark); err != nil {
		return err
	}
	if err := t.repo.UpdateRefs("", fmt.Sprintf("update %s %s", name, h)); err != nil {
		return err
	}
	return t.flush(name)
}

func (t *tableRefs) remove(name string) error { return t.repo.UpdateRefs("", "delete "+name) }

func (t *tableRefs) flush(name string) error {
	list := t.file(name)
	tables, err := readFile(list)
	paths := map[string]bool{list: true, filepath.Dir(list): true}
	for table := range strings.FieldsSeq(tables) {
		paths[filepath.Join(filepath.Dir(list), table)] = true
	}
	return errors.Join(err, durable.SyncAll(paths))
}
