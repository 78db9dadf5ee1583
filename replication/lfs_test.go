//go:build unix

package replication

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"cabecao-node/internal/object"
	"cabecao-node/internal/testbed/expect"
)

// lfsServer takes uploads by the batch API.
type lfsServer struct {
	*httptest.Server
	objects             sync.Map
	status, objectError atomic.Int32 // what it answers instead, for a request and for each object
	requests            atomic.Int32
}

func (s *lfsServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	if status := int(s.status.Load()); status != 0 {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, `{"message": "words of its own"}`)
		return
	}
	if r.Method == http.MethodPut {
		data, _ := io.ReadAll(r.Body)
		s.objects.Store(fmt.Sprintf("%x", sha256.Sum256(data)), true)
		return
	}
	var batch struct {
		Objects []map[string]any `json:"objects"`
	}
	_ = json.NewDecoder(r.Body).Decode(&batch)
	for _, each := range batch.Objects {
		if code := s.objectError.Load(); code != 0 {
			each["error"] = map[string]any{"code": code, "message": "Size must be less than or equal to 2"}
		} else if _, there := s.objects.Load(each["oid"]); !there {
			each["actions"] = map[string]any{"upload": map[string]any{"href": s.URL + "/upload"}}
		}
	}
	_ = json.NewEncoder(w).Encode(batch)
}

func (s *lfsServer) has(content string) bool {
	_, there := s.objects.Load(fmt.Sprintf("%x", sha256.Sum256([]byte(content))))
	return there
}

// newLFSClone keeps raw/*.pdf in LFS, and has no pre-push hook.
func newLFSClone(t *testing.T) (*clone, *lfsServer) {
	need(t, "git-lfs")
	c, s := newClone(t), &lfsServer{}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	c.Run("config", "core.hooksPath", os.DevNull)
	c.Run("lfs", "install", "--skip-repo")
	c.Run("config", "lfs.url", s.URL)
	c.add("raw/.gitattributes", "*.pdf filter=lfs -text\n")
	c.push("fine")
	if s.requests.Load() > 0 {
		t.Error("a push without pointers went to the LFS server")
	}
	return c, s
}

func TestLFSObjectsGoAheadOfTheirCommits(t *testing.T) {
	c, server := newLFSClone(t)
	c.add("raw/a.pdf", "first version")
	c.add("raw/a.pdf", "second version")
	for status, want := range map[int32]string{503: "offline", 429: "offline", 403: "denied", 404: "denied", 507: "denied"} {
		server.status.Store(status)
		c.push(want)
	}
	if logs, _ := filepath.Glob(filepath.Join(c.Dir, ".git/lfs/logs/*")); len(logs) > 0 {
		t.Errorf("failures left %q", logs)
	}
	server.status.Store(0)
	server.objectError.Store(422)
	c.push("refused")
	server.objectError.Store(0)
	c.push("fine")
	if !server.has("first version") || !server.has("second version") {
		t.Error("a version was left behind")
	}

	// A new remote gets them too, though the remote-tracking branch says that they were sent.
	server.objects.Clear()
	c.Run("--git-dir", c.bare, "update-ref", "-d", "refs/heads/main")
	c.pushed = object.Hash{}
	c.push("fine")
	if !server.has("first version") {
		t.Error("a new remote got pointers alone")
	}

	server.Close()
	c.Commit("a note needs no LFS server")
	c.push("fine")
	c.add("raw/b.pdf", "another")
	c.push("offline")
}

func TestAnLFSObjectThatIsNotHereMustBeOnTheServer(t *testing.T) {
	c, server := newLFSClone(t)
	c.add("raw/a.pdf", "made elsewhere")
	expect.NoError(t, os.RemoveAll(filepath.Join(c.Dir, ".git/lfs/objects")))
	expect.NoError(t, os.Remove(filepath.Join(c.Dir, "raw/a.pdf")))
	c.push("files missing")
	if !strings.Contains(c.failure.Error(), "raw/a.pdf") {
		t.Errorf("the file is not named: %v", c.failure)
	}
	server.objects.Store(fmt.Sprintf("%x", sha256.Sum256([]byte("made elsewhere"))), true)
	c.push("fine")
}

func TestAMachineWithoutGitLFSPushesOnlyPointersThatTheRemoteHasHad(t *testing.T) {
	c, _ := newLFSClone(t)
	c.add("raw/a.pdf", "uploaded")
	c.Run("revert", "--no-edit", "HEAD")
	c.push("fine")
	c.Run("revert", "--no-edit", "HEAD")
	c.add("raw/b.pdf", "not uploaded")

	onlyGit := t.TempDir()
	expect.NoError(t, os.Symlink(need(t, "git"), filepath.Join(onlyGit, "git")))
	t.Setenv("PATH", onlyGit)
	c.push("files missing")
	c.Run("update-ref", "HEAD", "HEAD^")
	c.push("fine")
}
