package api

import (
	"context"
	"path"
	"slices"
	"strings"

	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/patch"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/oplog/history"
	"cabecao-node/undo"
)

// ConflictsRequest names a note or a conflict copy, by its path or its file's name, to have both versions
// shown. Without one, every conflict is listed.
type ConflictsRequest struct {
	Note string `json:"note"`
}

// Conflict is a conflict copy beside its note.
type Conflict struct {
	engine.Conflict
	*Sides
}

// Sides is the two versions of a conflict.
type Sides struct {
	Note    patch.Version  `json:"note_version"`
	Other   patch.Version  `json:"copy_version"`
	Diff    string         `json:"diff"`
	Omitted patch.Omission `json:"omitted,omitempty"`
	// Joined is both, merged, to edit into one text.
	Joined string `json:"joined"`
	// Pieces is the note, cut where the copy would change it. It is empty unless both are text.
	Pieces []Piece `json:"pieces"`
	// Seen makes a resolution fail if either version has changed.
	Seen string `json:"seen"`
}

// Piece is a part of a note. In a clash, Lines has the note's lines as removed and the copy's as added.
type Piece struct {
	merge.Piece
	Lines []patch.Line `json:"lines,omitempty"`
}

// piecesOf compares the note itself with the merge in which the copy wins. Choosing the note in every clash then
// leaves it as it is.
func piecesOf(name string, base, own, other []byte) (pieces []Piece) {
	var copyWins []byte
	for _, piece := range merge.Pieces(name, base, other, own) {
		copyWins = append(copyWins, piece.Text+piece.Ours...)
	}
	for _, piece := range merge.Pieces(name, nil, own, copyWins) {
		pieces = append(pieces, Piece{piece, patch.Replaced(piece.Ours, piece.Theirs)})
	}
	return pieces
}

// ConflictList is the answer of Conflicts.
type ConflictList struct {
	Conflicts []Conflict `json:"conflicts"`
}

// Conflicts lists the conflict copies in the branch.
var Conflicts = Define("conflicts", node.Reads, listConflicts)

func listConflicts(n *node.Node, ctx context.Context, in ConflictsRequest) (ConflictList, error) {
	out := ConflictList{[]Conflict{}}
	var head object.Hash
	if err := n.Read(func(e *engine.Engine) (err error) {
		found, p := e.Conflicts(), e.Planner(undo.Person)
		if in.Note != "" {
			if found, err = conflictsOf(found, in.Note); err != nil {
				return err
			}
			head = p.Head
		}
		for _, conflict := range found {
			row := Conflict{Conflict: conflict}
			if in.Note != "" {
				row.Sides = &Sides{Pieces: []Piece{}, Seen: p.Versions(conflict.Path, conflict.Copy)}
			}
			out.Conflicts = append(out.Conflicts, row)
		}
		return nil
	}); err != nil || in.Note == "" {
		return out, err
	}
	reader := history.Open(ctx, n.Tree().Repo, n.Contents, head)
	defer reader.Close()
	for _, c := range out.Conflicts {
		c.Note, c.Other = reader.Version(c.Path, c.Path), reader.Version(c.Copy, c.Path)
		if c.Other.Stored != nil {
			c.Other.Stored.Path = c.Path // whose filter the copy's bytes went through
		}
		file := patch.Compare(c.Path, c.Copy, c.Note, c.Other)
		c.Diff, c.Omitted = file.Diff, file.Omitted
		if c.Omitted == "" {
			base, own, other := planner(reader).Joinable(c.Path, c.Copy)
			c.Joined = c.Other.Text
			if c.Note.Exists {
				c.Joined = string(merge.Both(c.Path, base, own, other))
				c.Pieces = append(c.Pieces, piecesOf(c.Path, base, own, other)...)
			}
		}
	}
	return out, nil
}

// conflictsOf keeps the conflicts that were meant: by the copy's path, else the note's, else either's name.
func conflictsOf(all []engine.Conflict, given string) ([]engine.Conflict, error) {
	stem := func(name string) string { return strings.TrimSuffix(note.Fold(name), ".md") }
	for _, meant := range []func(engine.Conflict) bool{
		func(c engine.Conflict) bool { return c.Copy == given },
		func(c engine.Conflict) bool { return c.Path == given },
		func(c engine.Conflict) bool {
			names := []string{c.Path, c.Copy, path.Base(c.Path), path.Base(c.Copy)}
			return slices.ContainsFunc(names, func(name string) bool { return stem(name) == stem(given) })
		},
	} {
		found := slices.DeleteFunc(slices.Clone(all), func(c engine.Conflict) bool { return !meant(c) })
		if len(found) > 0 {
			return found, nil
		}
	}
	return nil, refusal.New(refusal.NotFound, "%.200q has no conflict copy", given).
		Try("`cabecao-node conflicts` lists them.")
}

// ResolveRequest settles the conflict that Note names, as in ConflictsRequest, or else All of them.
type ResolveRequest struct {
	Note string `json:"note"`
	All  bool   `json:"all"`
	undo.Resolution
	Caller undo.Caller `json:"caller"`
}

// Resolved is the answer of Resolve. Conflict is empty for All.
type Resolved struct {
	Outcome
	engine.Conflict
	Conflicts []engine.Conflict `json:"conflicts"`
}

// Resolve settles a conflict, as one operation.
var Resolve = Define("resolve", node.Writes, resolve)

func resolve(n *node.Node, ctx context.Context, in ResolveRequest) (out Resolved, err error) {
	out.Outcome, err = change(n, ctx, in.Caller, 0, func(e *engine.Engine, p undo.Planner) (undo.Plan, error) {
		if in.All {
			out.Conflicts = e.Conflicts()
			all := make([]undo.Conflict, len(out.Conflicts))
			for i, conflict := range out.Conflicts {
				all[i] = undo.Conflict(conflict)
			}
			return p.ResolveAll(all, in.Keep)
		}
		found, err := conflictsOf(e.Conflicts(), in.Note)
		if err != nil {
			return undo.Plan{}, err
		}
		if len(found) > 1 {
			copies := make([]string, len(found))
			for i, conflict := range found {
				copies[i] = conflict.Copy
			}
			return undo.Plan{}, refusal.New(refusal.InvalidArgument, "%s is ambiguous: it fits %s", in.Note,
				problem.Some(copies)).
				Try("Give the copy's path.")
		}
		out.Conflict, out.Conflicts = found[0], found
		return p.Resolve(out.Path, out.Copy, in.Resolution)
	})
	return out, err
}
