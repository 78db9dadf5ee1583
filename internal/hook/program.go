package hook

import (
	"os"
	"path/filepath"
	"strings"

	"cabecao-node/internal/repo"
)

// Program is the path that the installed guard runs. If that is gone, the guard lets everything pass.
func Program(r *repo.Repo) string {
	settings, _ := r.Settings()
	text, _ := os.ReadFile(filepath.Join(r.HooksDir(settings), name))
	_, rest, _ := strings.Cut(string(text), "\nprogram='")
	quoted, _, _ := strings.Cut(rest, "'\nstate=")
	return strings.ReplaceAll(quoted, `'\''`, "'")
}
