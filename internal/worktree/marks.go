package worktree

import (
	"context"
	"errors"
	"os"
	"strings"

	"cabecao-node/internal/fault"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
)

// Mark reads one of the synced branch's marks.
func (t *Tree) Mark(mark repo.Mark) (object.Hash, error) { return t.Ref(mark.Of(t.Synced)) }

// SetMark moves a mark, and returns once that is on the disk.
func (t *Tree) SetMark(mark repo.Mark, h object.Hash) error { return t.SetOwnRef(mark.Of(t.Synced), h) }

// MarkWhatLeft brings the published mark up to commits that reached the remote while no node was running
// and that the branch has lost since, so that the node asks instead of silently bringing them back.
func (t *Tree) MarkWhatLeft(ctx context.Context) error {
	seen, err := t.Look(true)
	mark, _ := t.Mark(repo.Published)
	if err != nil || seen.Upstream.IsZero() || seen.Head.IsZero() || seen.Head == seen.Upstream || mark == seen.Upstream {
		return err
	}
	were, _ := t.Git.Run(ctx, "rev-list", "--walk-reflogs", "--max-count=50", t.BranchRef(), "--")
	base, _ := t.Git.Run(ctx, append([]string{"merge-base", seen.Upstream.String(), seen.Head.String()}, strings.Fields(were)...)...)
	left, _ := object.ParseHash(base)
	isAncestor := func(commit, of object.Hash) bool {
		_, err := t.Git.Run(ctx, "merge-base", "--is-ancestor", commit.String(), of.String())
		return err == nil
	}
	if left.IsZero() || isAncestor(left, seen.Head) || !mark.IsZero() && !isAncestor(mark, left) {
		return nil
	}
	return t.SetMark(repo.Published, left)
}

// Flush puts on the disk the objects, and then the branch, that git wrote without waiting for it.
func (t *Tree) Flush(hashes []object.Hash) error {
	if err := t.Objects.Flush(hashes); err != nil {
		return err
	}
	return t.FlushRef(t.BranchRef())
}

// NoteSending records that the commit is about to be sent, without waiting for the disk. Until the published mark
// has caught up, that is what tells the guard, and a node that starts after a kill. The zero Hash removes the note.
func (t *Tree) NoteSending(commit object.Hash) error {
	if commit.IsZero() {
		return os.RemoveAll(t.Scratch("sending"))
	}
	if err := errors.Join(t.Faults.At(fault.WriteMark), os.MkdirAll(t.Scratch(), 0o777)); err != nil {
		return err
	}
	return os.WriteFile(t.Scratch("sending"), []byte(commit.String()), 0o666)
}

// Sending is the commit of NoteSending, or the zero Hash.
func (t *Tree) Sending() object.Hash {
	text, _ := os.ReadFile(t.Scratch("sending"))
	commit, _ := object.ParseHash(string(text))
	return commit
}

// Published implements Git.
func (t *Tree) Published() (object.Hash, error) { return t.Mark(repo.Published) }

// Publish implements Git.
func (t *Tree) Publish(commit object.Hash) error { return t.SetMark(repo.Published, commit) }
