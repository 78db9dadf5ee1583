package worktree

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"cabecao-node/internal/gitrules"
	"cabecao-node/internal/merge"
)

// Driver returns the way of merging that the path's attributes choose, or nil for the node's own.
func (t *Tree) Driver(name string) (merge.Content, error) {
	attributes, err := t.Filters.OnDisk().Attributes(name)
	settings, settingsErr := t.Settings()
	switch driver := attributes["merge"]; {
	case err != nil || settingsErr != nil:
		return nil, errors.Join(err, settingsErr)
	case settings["merge."+driver+".driver"] != "":
		return t.external(settings["merge."+driver+".driver"]), nil
	case driver == gitrules.Unset || driver == "binary":
		return func(string, []byte, []byte, []byte) ([]byte, bool, error) { return nil, false, nil }, nil
	case driver == "union":
		return func(_ string, base, ours, theirs []byte) ([]byte, bool, error) {
			return merge.Union(base, ours, theirs), !merge.IsBinary(ours) && !merge.IsBinary(theirs), nil
		}, nil
	}
	return nil, nil
}

// external runs a merge driver from the user's git configuration. One that fails is a clash.
func (t *Tree) external(command string) merge.Content {
	return func(name string, base, ours, theirs []byte) ([]byte, bool, error) {
		dir, err := os.MkdirTemp(t.GitDir, "cabecao-node-merge-")
		if err != nil {
			return nil, false, err
		}
		defer os.RemoveAll(dir)
		script := strings.NewReplacer("%O", `"$1"`, "%A", `"$2"`, "%B", `"$3"`, "%P", `"$4"`, "%L", "7", "%%", "%").Replace(command)
		args := []string{"-c", script, "sh"}
		for i, version := range [][]byte{base, ours, theirs} {
			args = append(args, filepath.Join(dir, fmt.Sprint(i)))
			err = errors.Join(err, os.WriteFile(args[len(args)-1], version, 0o600))
		}
		cmd := exec.Command("sh", append(args, name)...)
		if cmd.Dir = t.Root; err != nil || cmd.Run() != nil {
			return nil, false, err
		}
		merged, err := os.ReadFile(filepath.Join(dir, "1"))
		return merged, true, err
	}
}
