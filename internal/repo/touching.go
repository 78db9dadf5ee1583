package repo

import (
	"context"
	"strings"

	"cabecao-node/internal/object"
)

// Touching lists the commits under the tips, and not under the other one, that change any of the paths. It leaves out
// merges. Git reads no tree where the commit-graph says that a commit has nothing to do with them.
func (r *Repo) Touching(tips []object.Hash, not object.Hash, paths []string) ([]object.Hash, error) {
	args := []string{"rev-list", "--full-history", "--no-merges"}
	for _, tip := range tips {
		args = append(args, tip.String())
	}
	if !not.IsZero() {
		args = append(args, "^"+not.String())
	}
	out, err := r.Git.Run(context.Background(), append(append(args, "--"), paths...)...)
	if err != nil {
		return nil, err
	}
	var commits []object.Hash
	for line := range strings.FieldsSeq(out) {
		h, err := object.ParseHash(line)
		if err != nil {
			return nil, err
		}
		commits = append(commits, h)
	}
	return commits, nil
}
