package replication

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
)

// pointerText is what git stores for a file that is in LFS. It is under 1024 bytes.
var pointerText = regexp.MustCompile(`\A\s*version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n` +
	`(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize [1-9]`)

// What git-lfs prints.
var (
	// lfsMissing says that neither it nor the server has an object.
	lfsMissing = anyOf(`\((?:missing|corrupt)\)`, `unable to find (?:source for )?object`, `missing or corrupt`)
	// lfsDown is in its trace. The other 5xx mean no LFS, no room or no allowance left.
	lfsDown = regexp.MustCompile(`git-lfs: HTTP: (?:408|429|50[0234]|511|52\d)\b`)
	lfsLog  = regexp.MustCompile(`Errors logged to .*[/\\]([\dT.]+\.log).*\n?.*`)
)

type pointer struct{ path, oid string }

// uploadLFS returns nil once the LFS server has the objects of all the pointers that the push adds. Git-lfs is
// run only if there are any.
func (r *Remote) uploadLFS(ctx context.Context, t target, head, lease object.Hash) error {
	pointers, err := r.addedPointers(ctx, head, lease)
	if err != nil || len(pointers) == 0 {
		return classify(err)
	}
	list, err := r.commitOf(ctx, pointers)
	if err != nil {
		return classify(err)
	}
	// Only the trace has the status of an answer that comes with a message.
	trace, err := os.CreateTemp("", "cabecao-node-lfs-")
	if err != nil {
		return &StoreError{err.Error()}
	}
	defer os.Remove(trace.Name())
	defer trace.Close()
	// Git-lfs asks the server about each object, so it needs only those that the server lacks.
	err = r.transfer(ctx, &r.uploading, t.git.With("GIT_TRACE="+trace.Name()), "-c", "lfs.locksverify=false",
		"-c", "lfs.transfer.maxretries=1", "lfs", "push", "--all", t.remote, list)
	failed, ok := errors.AsType[*git.Error](err)
	switch {
	case !ok:
		return classify(err)
	case strings.Contains(failed.Stderr, "'lfs' is not a git command"):
		return r.withoutLFS(ctx, pointers, lease)
	}
	// Git-lfs leaves a log of each failure, and a server that is down is tried thousands of times a day.
	if log := lfsLog.FindStringSubmatch(failed.Stderr); log != nil {
		_ = os.Remove(filepath.Join(r.Repo.CommonDir, "lfs", "logs", log[1]))
		failed.Stderr = strings.Replace(failed.Stderr, log[0], "", 1)
	}
	if lfsDown.MatchReader(bufio.NewReader(trace)) {
		return offline(failed.Stderr)
	}
	return t.classify(blameLFS(failed, pointers))
}

// blameLFS turns a failure that is about certain objects into the error that names their files.
func blameLFS(failed *git.Error, pointers map[object.Hash]pointer) error {
	var blamed []object.Hash
	files := map[object.Hash][]string{}
	for blob, p := range pointers {
		if strings.Contains(failed.Stderr, p.oid) {
			blamed, files[blob] = append(blamed, blob), []string{p.path}
		}
	}
	refused := newRefusedError(failed.Stderr, blamed, files)
	switch {
	case refused != nil && lfsMissing.MatchString(failed.Stderr):
		return filesMissing(refused.Paths)
	case refused != nil && tooLarge.MatchString(failed.Stderr) && !overQuota.MatchString(failed.Stderr):
		return refused
	}
	return failed
}

func (r *Remote) addedPointers(ctx context.Context, head, lease object.Hash) (map[object.Hash]pointer, error) {
	var small map[object.Hash]string
	err := r.withRepairs(ctx, func() (err error) {
		small, err = r.listBlobs(ctx, commits(head, lease), "--filter=blob:limit=1024")
		return err
	})
	if err != nil {
		return nil, err
	}
	reader := r.Repo.Reader(ctx)
	defer reader.Close()
	pointers := map[object.Hash]pointer{}
	for blob, path := range small {
		_, text, err := reader.Read(blob)
		if err != nil {
			return nil, err
		}
		if found := pointerText.FindSubmatch(text); found != nil {
			pointers[blob] = pointer{path, string(found[1])}
		}
	}
	return pointers, nil
}

// commitOf makes a commit that holds the pointers and nothing else, which is the only way to give git-lfs an
// exact list with objects that it may lack. Left to choose, it skips all that a remote-tracking branch has,
// even when the remote is a new one. The commit is the same at each try, and no ref keeps it.
func (r *Remote) commitOf(ctx context.Context, pointers map[object.Hash]pointer) (string, error) {
	var entries []byte
	for blob := range pointers {
		entries = fmt.Appendf(entries, "100644 blob %s\t%[1]s\n", blob)
	}
	tree, err := r.Repo.Git.Pipe(ctx, entries, "mktree")
	if err != nil {
		return "", err
	}
	const who = "cabecao-node <node@cabecao.invalid> 1 +0000"
	text := fmt.Appendf(nil, "tree %sauthor %s\ncommitter %[2]s\n\nLFS objects to upload\n", tree, who)
	commit, err := r.Repo.Git.Pipe(ctx, text, "hash-object", "-w", "-t", "commit", "--stdin")
	return strings.TrimSpace(string(commit)), err
}

// withoutLFS is the answer of a machine that cannot ask the server: only a pointer that the remote's history
// has had before, as when a deletion is undone, is known to have its object there.
func (r *Remote) withoutLFS(ctx context.Context, pointers map[object.Hash]pointer, lease object.Hash) error {
	paths := func() (paths []string) {
		for _, p := range pointers {
			paths = append(paths, p.path)
		}
		return slices.Compact(slices.Sorted(slices.Values(paths)))
	}
	if !lease.IsZero() {
		had, err := r.listBlobs(ctx, lease.String()+"\n--\n"+strings.Join(paths(), "\n"), "--full-history")
		if err != nil {
			return classify(err)
		}
		maps.DeleteFunc(pointers, func(blob object.Hash, _ pointer) bool { return had[blob] != "" })
	}
	if len(pointers) == 0 {
		return nil
	}
	return fmt.Errorf("%w (git-lfs is not installed)", filesMissing(paths()))
}

func filesMissing(paths []string) error {
	return fmt.Errorf("%w: %s", ErrFilesMissing, reason(strings.Join(paths, ", ")))
}
