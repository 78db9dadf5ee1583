package node

import (
	"os"
	"os/exec"
	"path/filepath"

	"cabecao-node/internal/hook"
)

// Program is this program's path, by the name on the PATH if that is the same file: package managers keep
// that one, and move what it points to.
func Program() (string, error) {
	program, err := os.Executable()
	if named, missing := exec.LookPath("cabecao-node"); err == nil && missing == nil {
		own, _ := os.Stat(program)
		if other, err := os.Stat(named); err == nil && os.SameFile(own, other) {
			return filepath.Abs(named)
		}
	}
	return program, err
}

// InstallGuard installs the git hook that refuses a reset of published commits.
func (n *Node) InstallGuard() error {
	program, err := Program()
	if err != nil {
		return err
	}
	return hook.Install(n.tree.Repo, hook.Guard{Program: program, State: n.State, Branch: n.tree.Synced})
}
