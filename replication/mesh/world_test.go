package mesh

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cabecao-node/internal/testbed/expect"
	"cabecao-node/replication/roster"
)

func TestMain(m *testing.M) { expect.NoLeaks(m) }

var must, until = expect.NoError, expect.Until

// cable is a loopback port that leads to another, and that can be cut or made to swallow everything.
type cable struct {
	address string
	target  atomic.Int64 // a port; 0 refuses
	silent  atomic.Bool
	perByte atomic.Int64 // the time that a byte takes

	mu      sync.Mutex
	conns   []net.Conn
	carried bytes.Buffer
}

func newCable(t testing.TB) *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	c := &cable{address: listener.Addr().String()}
	var pumps sync.WaitGroup
	pumps.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			c.mu.Lock()
			if far, err := c.dial(); err != nil {
				_ = near.Close()
			} else {
				c.conns = append(c.conns, near, far)
				pumps.Go(func() { c.pump(near, far) })
				pumps.Go(func() { c.pump(far, near) })
			}
			c.mu.Unlock()
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		c.cut()
		pumps.Wait()
	})
	return c
}

func (c *cable) dial() (net.Conn, error) {
	if port := c.target.Load(); port != 0 {
		return net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	}
	return nil, errors.New("cut")
}

func (c *cable) pump(from, to net.Conn) {
	defer from.Close()
	defer to.Close()
	for buffer := make([]byte, 16<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		time.Sleep(time.Duration(int64(n) * c.perByte.Load()))
		if !c.silent.Load() {
			c.mu.Lock()
			c.carried.Write(buffer[:n])
			c.mu.Unlock()
			_, _ = to.Write(buffer[:n])
		}
	}
}

func (c *cable) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.target.Store(0)
	for _, conn := range c.conns {
		_ = conn.Close()
	}
	c.conns = nil
}

func (c *cable) saw(text string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return bytes.Contains(c.carried.Bytes(), []byte(text))
}

// node is a mesh that is reached through a cable and keeps what its callbacks were told.
type node struct {
	*Mesh
	t      testing.TB
	key    roster.Key
	config Config
	cable  *cable

	mu     sync.Mutex
	events []string
}

// newNodes makes nodes that share a roster and are not yet running.
func newNodes(t testing.TB, count int) (nodes []*node) {
	var r roster.Roster
	for range count {
		id := roster.NewIdentity()
		n := &node{t: t, key: id.Key(), cable: newCable(t)}
		n.config = Config{Identity: id, Brain: "brain", Listen: "127.0.0.1:0",
			OnMessage:  func(from roster.Key, kind string, data []byte) { n.note(from, kind, string(data)) },
			OnPeer:     func(key roster.Key, online bool) { n.note(key, "online", online) },
			OnStranger: func() { n.note("stranger") },
			OnFault:    func(from roster.Key, err error) { n.note(from, "fault", errors.Is(err, ErrVersion)) },
			OnRequest:  func(_ roster.Key, _ string, data []byte) ([]byte, error) { return data, nil },
		}
		nodes = append(nodes, n)
		r.Members = append(r.Members, roster.Member{Key: n.key, Addresses: []string{n.cable.address}})
	}
	for _, n := range nodes {
		n.config.Roster = r
	}
	return nodes
}

func start(nodes ...*node) {
	for _, n := range nodes {
		var err error
		n.Mesh, err = Start(n.t.Context(), n.config)
		must(n.t, err)
		n.t.Cleanup(n.Close)
		n.plugIn()
	}
}

func (n *node) plugIn() { n.cable.target.Store(int64(n.Port())) }

func (n *node) note(event ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.events = append(n.events, fmt.Sprintln(event...))
}

func (n *node) history() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.events)
}

func (n *node) count(event ...any) int {
	want := fmt.Sprintln(event...)
	return len(slices.DeleteFunc(n.history(), func(e string) bool { return e != want }))
}

func (n *node) await(event ...any) {
	n.t.Helper()
	until(n.t, fmt.Sprintf("%.200s", fmt.Sprintln(event...)), func() bool { return n.count(event...) > 0 })
}

func (n *node) view(of *node) Peer {
	for _, p := range n.Peers() {
		if p.Key == of.key {
			return p
		}
	}
	return Peer{}
}

// awaitRoute waits until each of the two reaches the other that way.
func awaitRoute(a, b *node, route string) {
	a.t.Helper()
	until(a.t, "the route is "+route, func() bool { return a.view(b).Route == route && b.view(a).Route == route })
}

// awaitTalk waits until each of the two gets an answer from the other, which takes a working session.
func awaitTalk(a, b *node) {
	a.t.Helper()
	for _, ends := range [][2]*node{{a, b}, {b, a}} {
		until(a.t, "a request is answered", func() bool {
			reply, err := ends[0].Request(a.t.Context(), ends[1].key, "echo", []byte("hello"))
			return err == nil && string(reply) == "hello"
		})
	}
}
