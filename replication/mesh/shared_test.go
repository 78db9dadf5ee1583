package mesh

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"cabecao-node/replication/roster"
)

func value[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// sharedServer runs the system's nats-server, with TLS and credentials, behind a cable.
func sharedServer(t *testing.T) (Shared, *cable, int64) {
	program, err := exec.LookPath("nats-server")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/nats-server")
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("install nats-server to test the shared server")
	}
	must(t, err)
	dir := t.TempDir()
	write := func(name string, data []byte) string {
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		return filepath.Join(dir, name)
	}

	key := value(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certFile := write("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: value(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))}))
	keyFile := write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: value(x509.MarshalPKCS8PrivateKey(key))}))

	operator, account, user := value(nkeys.CreateOperator()), value(nkeys.CreateAccount()), value(nkeys.CreateUser())
	userJWT := value(jwt.NewUserClaims(value(user.PublicKey())).Encode(account))
	creds := write("user.creds", value(jwt.FormatUserConfig(userJWT, value(user.Seed()))))
	config := fmt.Sprintf("listen: \"127.0.0.1:-1\"\nports_file_dir: %q\ntls { cert_file: %q, key_file: %q, timeout: 10 }\n"+
		"operator: %q\nresolver: MEMORY\nresolver_preload { %s: %q }\n", dir, certFile, keyFile,
		write("operator.jwt", []byte(value(jwt.NewOperatorClaims(value(operator.PublicKey())).Encode(operator)))),
		value(account.PublicKey()), value(jwt.NewAccountClaims(value(account.PublicKey())).Encode(operator)))

	server := exec.CommandContext(t.Context(), program, "-c", write("nats.conf", []byte(config)))
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	var ports struct{ Nats []string }
	until(t, "nats-server listens", func() bool {
		files, _ := filepath.Glob(filepath.Join(dir, "*.ports"))
		return len(files) == 1 && json.Unmarshal(value(os.ReadFile(files[0])), &ports) == nil
	})
	port := value(strconv.ParseInt(ports.Nats[0][strings.LastIndex(ports.Nats[0], ":")+1:], 10, 32))
	c := newCable(t)
	c.target.Store(port)
	return Shared{URL: "tls://" + c.address, Creds: creds, CA: certFile}, c, port
}

// sharedPair is two nodes, not yet running, that can meet only on the server.
func sharedPair(t *testing.T, s Shared) (a, b *node) {
	nodes := newNodes(t, 2)
	for _, n := range nodes {
		n.config.Listen, n.config.Shared = "", s
	}
	return nodes[0], nodes[1]
}

// tap is a client of the shared server that keeps everything published by others.
type tap struct {
	*nats.Conn
	t    *testing.T
	mu   sync.Mutex
	seen []*nats.Msg
}

func newTap(t *testing.T, s Shared) *tap {
	p := &tap{t: t, Conn: value(nats.Connect(s.URL, nats.UserCredentials(s.Creds), nats.RootCAs(s.CA), nats.NoEcho(), nats.NoReconnect(), nats.Timeout(10*time.Second)))}
	t.Cleanup(p.Close)
	value(p.Subscribe(">", func(msg *nats.Msg) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.seen = append(p.seen, msg)
	}))
	must(t, p.Flush())
	return p
}

// recording returns all traffic, once it includes that subject.
func (p *tap) recording(subject string) (seen []*nats.Msg) {
	until(p.t, subject+" is published", func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		seen = slices.Clone(p.seen)
		return slices.ContainsFunc(seen, func(msg *nats.Msg) bool { return msg.Subject == subject })
	})
	return seen
}

func (p *tap) play(recording []*nats.Msg, alter func([]byte)) {
	for _, msg := range recording {
		data := bytes.Clone(msg.Data)
		alter(data)
		must(p.t, p.Publish(msg.Subject, data))
	}
	must(p.t, p.Flush())
}

func TestTheSharedServerCannotReadForgeOrReplay(t *testing.T) {
	s, _, _ := sharedServer(t)
	tap := newTap(t, s)
	a, b := sharedPair(t, s)
	start(a, b)
	awaitRoute(a, b, RouteShared)
	must(t, a.Send(b.key, "undo", []byte("the secret")))
	b.await(a.key, "undo", "the secret")
	recording := tap.recording("cabecao.brain." + string(b.key) + ".undo")
	for _, msg := range recording {
		if bytes.Contains(msg.Data, []byte("secret")) {
			t.Errorf("%s is readable", msg.Subject)
		}
	}

	for _, restart := range []*node{nil, a, b} {
		if restart != nil {
			restart.Close()
			start(restart)
			awaitTalk(a, b)
		}
		departures := b.count(a.key, "online", false)
		tap.play(recording, func([]byte) {})
		tap.play(recording, func(data []byte) { data[headerSize-3]++ }) // a later counter
		tap.play(recording, func(data []byte) { data[len(data)-1]++ })
		tap.play(recording, func(data []byte) { data[0]++ }) // another version
		// The server keeps order, so by the time that this arrives b has been through all of the above.
		marker := fmt.Sprint(len(b.history()))
		until(t, "the session still works", func() bool {
			return a.Send(b.key, "op", []byte(marker)) == nil && b.count(a.key, "op", marker) > 0
		})
		if b.count(a.key, "undo", "the secret") != 1 || b.count(a.key, "fault", true)+b.count(a.key, "fault", false) > 0 ||
			restart == nil && b.count(a.key, "online", false) != departures {
			t.Fatalf("a recording had an effect: %q", b.history())
		}
	}

	// With the sender gone, a recording of it does not make it seem to be there.
	a.Close()
	b.Close()
	start(b)
	until(t, "b is connected", func() bool { return b.SharedError() == nil })
	tap.play(recording, func([]byte) {})
	tap.play(recording, func(data []byte) { data[3]++ }) // from another key
	if b.await("stranger"); b.Online(a.key) || b.count(a.key, "undo", "the secret") != 1 {
		t.Errorf("a recording had an effect: %q", b.history())
	}
}

func TestASignedHelloOfAnotherVersionIsAFault(t *testing.T) {
	s, _, _ := sharedServer(t)
	a, b := sharedPair(t, s)
	start(b)
	until(t, "b is connected", func() bool { return b.SharedError() == nil })
	f := frame{version: wireVersion + 1, typ: helloFrame, route: shared, from: rawKey(a.key.Public()), to: b.self}
	card := (&Mesh{config: a.config}).newCard(f.version, b.self)
	must(t, newTap(t, s).Publish("cabecao.brain."+string(b.key)+".ping", append(f.appendHeader(0), card...)))
	b.await(a.key, "fault", true)
}

func TestALostLastMessageIsAnnounced(t *testing.T) {
	t.Parallel()
	s, _, _ := sharedServer(t)
	a, b := sharedPair(t, s)
	start(a, b)
	awaitTalk(a, b)
	a.Mesh.mu.Lock()
	a.find(b.key).session.sent++ // as if the server had dropped it
	a.Mesh.mu.Unlock()
	until(t, "both are told", func() bool { return a.count(b.key, "online", true) > 1 && b.count(a.key, "online", true) > 1 })
}

func TestTheSharedServerIsTheLastResortAndMayBeDown(t *testing.T) {
	s, server, port := sharedServer(t)
	server.cut()
	a, b := sharedPair(t, s)
	b.config.Listen = "127.0.0.1:0"
	start(a, b)
	if awaitRoute(a, b, RouteDirect); a.SharedError() == nil {
		t.Error("connected to a server that is down")
	}
	server.target.Store(port)
	b.cable.cut()
	awaitRoute(a, b, RouteShared)
	awaitTalk(a, b)
	server.cut()
	awaitRoute(a, b, "")
	server.target.Store(port)
	awaitRoute(a, b, RouteShared)
	b.plugIn()
	awaitRoute(a, b, RouteDirect)
}

func TestMistakesInTheSharedServersSettings(t *testing.T) {
	junk := filepath.Join(t.TempDir(), "junk")
	must(t, os.WriteFile(junk, []byte("junk"), 0o600))
	url := "nats://" + newCable(t).address
	for _, s := range []Shared{{URL: "http://me:password@127.0.0.1"}, {url, junk, ""}, {url, junk + "?", ""}, {url, "", junk}, {url, "", junk + "?"}} {
		if _, err := Start(t.Context(), Config{Identity: roster.NewIdentity(), Brain: "b", Shared: s}); err == nil || strings.Contains(err.Error(), "password") {
			t.Errorf("%+v: %v", s, err)
		}
	}
}

// plainServer runs a NATS server in this process, for the user "brain".
func plainServer(t *testing.T, maxPayload int32, permissions *server.Permissions) Shared {
	s := value(server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, NoLog: true, NoSigs: true, MaxPayload: maxPayload,
		Users: []*server.User{{Username: "brain", Password: "x", Permissions: permissions}}}))
	s.Start()
	t.Cleanup(s.Shutdown)
	until(t, "the server listens", func() bool { return s.ReadyForConnections(time.Second) })
	return Shared{URL: "nats://brain:x@" + s.Addr().String()}
}

func TestAnyMaxPayloadCarriesAnyMessage(t *testing.T) {
	a, b := sharedPair(t, plainServer(t, minFrame, nil))
	start(a, b)
	awaitTalk(a, b)
	data := make([]byte, MaxPayload)
	_, _ = rand.Read(data)
	if reply, err := a.Request(t.Context(), b.key, "echo", data); err != nil || !bytes.Equal(reply, data) {
		t.Errorf("%d bytes came back: %v", len(reply), err)
	}
}

func TestWhatTheSharedServerWillNotDoIsReported(t *testing.T) {
	other := &server.SubjectPermission{Allow: []string{"other.>"}}
	for want, s := range map[string]Shared{
		"max_payload":  plainServer(t, minFrame-1, nil),
		"Publish":      plainServer(t, 0, &server.Permissions{Publish: other}),
		"Subscription": plainServer(t, 0, &server.Permissions{Subscribe: other}),
	} {
		a, _ := sharedPair(t, s)
		start(a)
		until(t, "the error says "+want, func() bool { return strings.Contains(fmt.Sprint(a.SharedError()), want) })
	}
}
