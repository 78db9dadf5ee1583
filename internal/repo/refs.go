package repo

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cabecao-node/internal/fault"
	"cabecao-node/internal/object"
)

// Mark is a kind of ref that the node keeps for the synced branch.
type Mark string

// The marks. Their names and meaning are a stored format, at version 1.
const (
	// Published is the newest commit that has been sent to, or came from, anyone else.
	Published Mark = "refs/cabecao-node/published"
	// Remote is the remote's head as last seen and trusted.
	Remote Mark = "refs/cabecao-node/remote"
	// Fetched is the remote's head as last fetched, even if it lost commits.
	Fetched Mark = "refs/cabecao-node/fetched"
)

// refStore is one of git's two ways to keep refs: a file for each, or a reftable.
type refStore interface {
	// checkedOut is the ref that HEAD names, or empty.
	checkedOut() (string, error)
	read(name string) (object.Hash, error)
	list(prefix string) (map[string]object.Hash, error)
	// write moves a ref that only the node writes, and returns once that is on the disk.
	write(name string, h object.Hash) error
	// remove deletes a ref, even a broken one.
	remove(name string) error
	flush(name string) error
	// file is what git locks, and then replaces, to move the ref.
	file(name string) string
}

// ErrBrokenRef is a ref whose file holds no commit id, as a power cut can leave it.
var ErrBrokenRef = errors.New("broken git ref")

// Branch is the checked-out branch, or empty if HEAD is detached.
func (r *Repo) Branch() (string, error) {
	head, err := r.refs.checkedOut()
	if branch, ok := strings.CutPrefix(head, "refs/heads/"); ok {
		return branch, nil
	}
	return "", err
}

// Ref reads a ref; one that does not exist is the zero Hash.
func (r *Repo) Ref(name string) (object.Hash, error) { return r.refs.read(name) }

// Refs reads the refs directly under a prefix that ends in a slash.
func (r *Repo) Refs(prefix string) (map[string]object.Hash, error) { return r.refs.list(prefix) }

// RemoveBrokenRef deletes a ref that git cannot read, or that names a missing object.
func (r *Repo) RemoveBrokenRef(name string) error { return r.refs.remove(name) }

// FlushRef puts on the disk a ref that git wrote without waiting for it.
func (r *Repo) FlushRef(name string) error { return r.refs.flush(name) }

// RefFolders are the folders in which something changes when HEAD or the branch moves, outermost first.
func (r *Repo) RefFolders(branchRef string) []string {
	var dirs []string
	for _, name := range []string{branchRef, "HEAD"} {
		for dir := filepath.Dir(r.refs.file(name)); len(dir) >= len(r.CommonDir); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// under picks the refs that have a prefix.
func under(prefix string, all map[string]object.Hash) map[string]object.Hash {
	refs := map[string]object.Hash{}
	for name, h := range all {
		if strings.HasPrefix(name, prefix) {
			refs[name] = h
		}
	}
	return refs
}

// Of is the name of the branch's mark.
func (m Mark) Of(branch string) string { return string(m) + "/" + branch }

// SetOwnRef moves or removes a ref that only the node writes, and returns once that is on the disk.
func (r *Repo) SetOwnRef(name string, h object.Hash) error {
	if h.IsZero() {
		return r.UpdateRefs("", "delete "+name)
	}
	if err := r.Faults.At(fault.WriteMark); err != nil {
		return err
	}
	return r.refs.write(name, h)
}

// UpdateRefs gives `git update-ref --stdin` its commands, as one transaction.
func (r *Repo) UpdateRefs(reason string, commands ...string) error {
	return r.PastLocks(func() error {
		_, err := r.Git.Pipe(context.Background(), []byte(strings.Join(commands, "\n")+"\n"),
			"update-ref", "-m", strings.TrimSpace("cabecao-node "+reason), "--stdin")
		return err
	})
}

// Tag makes a lightweight tag.
func (r *Repo) Tag(name string, commit object.Hash) error {
	return r.UpdateRefs("", fmt.Sprintf("create refs/tags/%s %s", name, commit))
}

// RevList runs `git rev-list`.
func (r *Repo) RevList(args ...string) ([]object.Hash, error) {
	out, err := r.Git.Run(context.Background(), append(append([]string{"rev-list"}, args...), "--")...)
	var hashes []object.Hash
	for line := range strings.FieldsSeq(out) {
		h, parseErr := object.ParseHash(line)
		hashes, err = append(hashes, h), errors.Join(err, parseErr)
	}
	return hashes, err
}
