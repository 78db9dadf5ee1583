package undo

import (
	"fmt"
	"slices"
	"strings"

	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/oplog"
)

// Place is somewhere else that has the history under Head: a machine or the remote. With no name it is
// the published mark, which says that commits have left but not where to.
type Place struct {
	Name string
	Head object.Hash
}

// Verdict is what moving the branch would do.
type Verdict struct {
	// Safe is false if the move goes back to an ancestor or a restore tag, and drops a published commit.
	Safe bool `json:"safe"`
	// Dropped is how many commits would leave the branch, and Published describes those that have left.
	Dropped   int      `json:"dropped"`
	Published []string `json:"published"`
	Places    []string `json:"places"`
	// Instead is the command that does what was meant.
	Instead string `json:"instead"`
}

// Judge gives the verdict on moving the branch from head to target.
func Judge(g *oplog.Graph, head, target object.Hash, tags []Point, places []Place) Verdict {
	dropped := g.Range(head, target)
	v := Verdict{Safe: true, Dropped: len(dropped), Published: []string{}, Places: []string{}}
	tag := slices.IndexFunc(tags, func(tag Point) bool { return tag.Commit == target })
	if tag < 0 && !g.Contains(head, target) {
		return v
	}
	left := map[object.Hash]bool{}
	for _, place := range places {
		if _, err := g.Load(place.Head); err != nil {
			continue
		}
		there := g.At(place.Head)
		for _, commit := range dropped {
			if there.Has(commit) {
				if left[commit.Hash] = true; place.Name != "" && !slices.Contains(v.Places, place.Name) {
					v.Places = append(v.Places, place.Name)
				}
			}
		}
	}
	for _, commit := range slices.Backward(dropped) {
		if left[commit.Hash] {
			v.Published = append(v.Published, Describe(commit))
		}
	}
	if v.Safe = len(left) == 0; !v.Safe {
		if v.Instead = "cabecao-node restore " + target.String()[:12]; tag >= 0 && !strings.ContainsFunc(tags[tag].Tag, needsQuotes) {
			v.Instead = "cabecao-node restore " + tags[tag].Tag
		}
	}
	return v
}

func needsQuotes(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-", r)
}

// Why explains an unsafe verdict.
func (v Verdict) Why() string {
	where := "left this machine"
	if len(v.Places) > 0 {
		where = "reached " + strings.Join(v.Places, " and ")
	}
	return fmt.Sprintf("It would drop %s that already %s:%s\n\nThe next sync would bring that work back. "+
		"To take it back on every machine, in a way that can be undone, run:\n\n  %s",
		problem.Count(len(v.Published), "commit"), where, Indented(v.Published), v.Instead)
}
