package repo

import (
	"context"
	"strings"

	"cabecao-node/internal/object"
)

// Touching lists the commits under tip, and not under the other one, that change any of the paths and are no merges.
// Git reads no tree where the commit-graph says that a commit has nothing to do with them. It cannot read drafts, so
// those are all listed.
func (r *Repo) Touching(tip, not object.Hash, paths []string) (commits []object.Hash, _ error) {
	drafts, err := r.Drafts(tip)
	if err != nil {
		return nil, err
	}
	tips := []object.Hash{tip}
	for h, raw := range drafts {
		if raw.Kind == object.KindCommit {
			commit, _ := object.ReadCommit(drafts, h) // Drafts has read it
			commits, tips = append(commits, h), append(tips, commit.Parents...)
		}
	}
	args := []string{"rev-list", "--full-history", "--no-merges"}
	for _, h := range tips {
		if _, isDraft := drafts[h]; !isDraft {
			args = append(args, h.String())
		}
	}
	if _, isDraft := drafts[not]; !isDraft && !not.IsZero() {
		args = append(args, "^"+not.String())
	}
	out, err := r.Git.Run(context.Background(), append(append(args, "--"), paths...)...)
	if err != nil {
		return nil, err
	}
	for line := range strings.FieldsSeq(out) {
		h, err := object.ParseHash(line)
		if err != nil {
			return nil, err
		}
		commits = append(commits, h)
	}
	return commits, nil
}
