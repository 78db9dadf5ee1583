//go:build unix

package replication

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"cabecao-node/internal/testbed/expect"
)

// roundTrip pushes, syncs the roster, and fetches a commit that only the remote has.
func (c *clone) roundTrip() {
	c.t.Helper()
	c.push("fine")
	expect.NoError(c.t, c.Probe(c.t.Context()))
	store := c.enrolled()
	expect.NoError(c.t, c.SyncRoster(c.t.Context(), store))
	theirs := c.Run("--git-dir", c.bare, "commit-tree", "-m", "theirs", "-p", "main", "main^{tree}")
	c.Run("--git-dir", c.bare, "update-ref", "refs/heads/main", theirs)
	seen, machines, err := c.Heads(c.t.Context())
	expect.NoError(c.t, err)
	c.pushed, err = c.Fetch(c.t.Context(), seen)
	if err != nil || c.pushed.String() != theirs || machines.IsZero() || machines != store.Tip() {
		c.t.Fatalf("fetched %s, and the roster is at %s: %v", c.pushed, machines, err)
	}
	c.Run("merge", "-q", "--ff-only", theirs)
}

// serveSSH runs a real sshd for each connection to a loopback port, and counts them.
func serveSSH(t *testing.T, dir string) (net.Listener, *atomic.Int32) {
	sshd := need(t, "sshd")
	_ = os.MkdirAll("/run/sshd", 0o755) // it needs this when run by root
	for _, key := range []string{"host", "user"} {
		expect.NoError(t, exec.Command(need(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", dir+"/"+key).Run())
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	var connections atomic.Int32
	var servers sync.WaitGroup
	servers.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			connections.Add(1)
			socket, _ := conn.(*net.TCPConn).File()
			server := exec.Command(sshd, "-i", "-e", "-f", os.DevNull, "-h", dir+"/host", "-o", "StrictModes=no",
				"-o", "AuthorizedKeysFile="+dir+"/authorized", "-o", "PasswordAuthentication=no", "-o", "PermitUserRC=no")
			server.Stdin, server.Stdout = socket, socket
			_ = server.Start()
			_, _ = socket.Close(), conn.Close()
			servers.Go(func() { _ = server.Wait() })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		servers.Wait()
	})
	return listener, &connections
}

func TestARemoteBehindSSH(t *testing.T) {
	c, dir := newClone(t), t.TempDir()
	listener, connections := serveSSH(t, dir)
	me, err := user.Current()
	expect.NoError(t, err)
	address := fmt.Sprintf("ssh://%s@%s%s", me.Username, listener.Addr(), c.bare)
	c.Run("remote", "set-url", "origin", address)
	c.Run("config", "core.sshCommand", "ssh -F /dev/null -o IdentityAgent=none -o IdentitiesOnly=yes -i "+dir+"/user"+
		" -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile="+dir+"/known")

	c.push("login")
	if err := c.SyncRoster(t.Context(), c.enrolled()); kindOf(err) != "login" || connections.Load() != 1 {
		t.Fatalf("the roster tried a refused key again: %d connections, %v", connections.Load(), err)
	}
	expect.NoError(t, os.Rename(dir+"/user.pub", dir+"/authorized"))
	c.roundTrip()

	c.Commit("later")
	c.Run("remote", "set-url", "origin", address+"-misspelt")
	c.push("denied")
	expect.NoError(t, listener.Close())
	c.push("offline")
}

func TestARemoteBehindHTTPS(t *testing.T) {
	c := newClone(t)
	backend := &cgi.Handler{Path: need(t, "git"), Args: []string{"http-backend"}, InheritEnv: []string{"PATH"},
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(c.bare), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ana"}}
	var status, pushStatus atomic.Int32
	const cutAfterwards = 1
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pushing := strings.HasSuffix(r.URL.Path, "/git-receive-pack")
		switch _, password, _ := r.BasicAuth(); {
		case status.Load() != 0:
			w.WriteHeader(int(status.Load()))
		case password != "right":
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		case pushing && pushStatus.Load() == cutAfterwards:
			backend.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		case pushing && pushStatus.Load() != 0:
			w.WriteHeader(int(pushStatus.Load()))
		default:
			backend.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	c.Run("remote", "set-url", "origin", server.URL+"/brain.git")
	c.Run("config", "http.proxy", "")
	c.push("offline") // a certificate that nobody vouches for, as a captive portal's

	c.Save(".git/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	t.Setenv("GIT_SSL_CAINFO", filepath.Join(c.Dir, ".git/ca.pem"))
	c.push("login") // no helper, and no prompt
	c.Run("config", "credential.helper", "!echo username=ana; echo password=wrong; :")
	c.push("login")
	c.Run("config", "credential.helper", "!echo username=ana; echo password=right; :")
	c.roundTrip()

	c.Commit("later")
	for code, want := range map[int32]string{403: "login", 404: "denied", 429: "offline", 503: "offline"} {
		status.Store(code)
		c.push(want)
	}
	status.Store(0)
	pushStatus.Store(http.StatusRequestEntityTooLarge)
	c.push("refused")
	pushStatus.Store(cutAfterwards)
	err := c.Push(t.Context(), c.hash("HEAD"), c.pushed)
	if arrived := strings.Contains(c.branches(), c.hash("HEAD").String()); !arrived || Unsent(err) || kindOf(err) != "offline" {
		t.Errorf("a push whose answer was lost: arrived %v, unsent %v: %v", arrived, Unsent(err), err)
	}
}
