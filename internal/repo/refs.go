package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"cabecao-node/internal/durable"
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

	rescuePrefix = "refs/cabecao-node/rescue/"
	rescueKept   = 90 * 24 * time.Hour
)

// Branch is the checked-out branch, or empty if HEAD is detached.
func (r *Repo) Branch() (string, error) {
	head, err := os.ReadFile(filepath.Join(r.GitDir, "HEAD"))
	if branch, ok := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/"); ok {
		return branch, nil
	}
	return "", err
}

// RefFile is where the ref is kept while it is not packed.
func (r *Repo) RefFile(name string) string {
	return filepath.Join(r.CommonDir, filepath.FromSlash(name))
}

// Ref reads a ref; one that does not exist is the zero Hash.
func (r *Repo) Ref(name string) (object.Hash, error) {
	text, err := os.ReadFile(r.RefFile(name))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR) {
		packed, err := r.packedRefs()
		return packed[name], err
	}
	if err != nil {
		return object.Hash{}, err
	}
	h, err := object.ParseHash(strings.TrimSpace(string(text)))
	if err != nil {
		return h, fmt.Errorf("%w: %s: %w", ErrBrokenRef, name, err)
	}
	return h, nil
}

// ErrBrokenRef is a ref whose file holds no commit id, as a power cut can leave it.
var ErrBrokenRef = errors.New("broken git ref")

type packedRefs struct {
	sync.Mutex
	stamp string
	refs  map[string]object.Hash
}

func (r *Repo) packedRefs() (map[string]object.Hash, error) {
	p, file := &r.packed, filepath.Join(r.CommonDir, "packed-refs")
	p.Lock()
	defer p.Unlock()
	if stamp := Stamp(file); stamp != p.stamp {
		text, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		p.stamp, p.refs = stamp, map[string]object.Hash{}
		for line := range strings.Lines(string(text)) {
			id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
			if h, err := object.ParseHash(id); err == nil {
				p.refs[name] = h
			}
		}
	}
	return p.refs, nil
}

// Refs reads the refs directly under a prefix that ends in a slash.
func (r *Repo) Refs(prefix string) (map[string]object.Hash, error) {
	loose, err := os.ReadDir(r.RefFile(prefix))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	packed, err := r.packedRefs()
	if err != nil {
		return nil, err
	}
	refs := map[string]object.Hash{}
	maps.Copy(refs, packed)
	maps.DeleteFunc(refs, func(name string, _ object.Hash) bool { return !strings.HasPrefix(name, prefix) })
	for _, file := range loose {
		if h, err := r.Ref(prefix + file.Name()); err == nil && !h.IsZero() && !strings.HasSuffix(file.Name(), ".lock") {
			refs[prefix+file.Name()] = h
		}
	}
	return refs, nil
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
	file := r.RefFile(name)
	// Only `git pack-refs` ever holds this lock besides the node, and only for an instant.
	for try := 0; ; try++ {
		err := durable.Create(file+".lock", []byte(h.String()+"\n"), 0o666)
		switch {
		case err == nil:
			if err := r.Faults.At(fault.RenameMark); err != nil {
				return errors.Join(err, os.Remove(file+".lock"))
			}
			if err := os.Rename(file+".lock", file); err != nil {
				return err
			}
			return durable.SyncDir(filepath.Dir(file))
		case try > 20:
		case errors.Is(err, fs.ErrNotExist):
			err = errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), durable.SyncAll(map[string]bool{r.RefFile("refs"): true, r.RefFile("refs/cabecao-node"): true}))
		case errors.Is(err, fs.ErrExist) && try < 10:
			time.Sleep(10 * time.Millisecond)
			err = nil
		case errors.Is(err, fs.ErrExist):
			err = os.Remove(file + ".lock")
		}
		if err != nil {
			return fmt.Errorf("writing %s: %w", name, err)
		}
	}
}

// UpdateRefs gives `git update-ref --stdin` its commands, as one transaction.
func (r *Repo) UpdateRefs(reason string, commands ...string) error {
	return r.PastLocks(func() error {
		_, err := r.Git.Pipe(context.Background(), []byte(strings.Join(commands, "\n")+"\n"),
			"update-ref", "-m", strings.TrimSpace("cabecao-node "+reason), "--stdin")
		return err
	})
}

// Rescue keeps a commit that is leaving the branch under a ref, whose name it returns.
func (r *Repo) Rescue(commit object.Hash) (string, error) {
	name := fmt.Sprintf("%s%d-%s", rescuePrefix, time.Now().Unix(), commit.Short())
	if err := r.Keep(commit); err != nil {
		return "", err
	}
	return name, r.SetOwnRef(name, commit)
}

// ExpireRescues removes the rescue refs that are older than 90 days.
func (r *Repo) ExpireRescues(now time.Time) error {
	refs, err := r.Refs(rescuePrefix)
	var commands []string
	for name := range refs {
		made, _, _ := strings.Cut(strings.TrimPrefix(name, rescuePrefix), "-")
		if seconds, err := strconv.ParseInt(made, 10, 64); err == nil && now.Sub(time.Unix(seconds, 0)) > rescueKept {
			commands = append(commands, "delete "+name)
		}
	}
	if len(commands) == 0 {
		return err
	}
	return r.UpdateRefs("", commands...)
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
