package mesh

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"cabecao-node/internal/wait"
	"cabecao-node/replication/roster"
)

const (
	maxHandshakes = 256
	// A peer that dials all our addresses at once keeps one of the links.
	maxLinksPerPeer = 2 * roster.MaxAddresses
)

// host is the embedded NATS server. The listener and TLS are ours rather than the server's, so that a
// stranger never reaches the NATS protocol, and a closed connection is known at once.
type host struct {
	listener net.Listener
	server   *server.Server
	logins   sync.Map // token -> *server.Permissions
}

func listen(address string) (*host, error) {
	listener, err := net.Listen("tcp", address)
	const inUseOnWindows = syscall.Errno(10048)
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, inUseOnWindows) {
		return nil, fmt.Errorf("listening on %s: %w", address, ErrPortInUse)
	} else if err != nil {
		return nil, fmt.Errorf("listening on %s: %w", address, err)
	}
	h := &host{listener: listener}
	h.server, err = server.NewServer(&server.Options{
		ServerName: "cabecao-node", DontListen: true, NoLog: true, NoSigs: true, NoSystemAccount: true,
		CustomClientAuthentication: h, AuthTimeout: handshakeTimeout.Seconds(),
		MaxPending: queueBytes, MaxSubs: 1, DisableShortFirstPing: true,
		WriteDeadline: time.Hour, // our pings tell a slow line from a dead one
	})
	if err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("starting the NATS server: %w", err)
	}
	h.server.Start()
	return h, nil
}

func (h *host) port() int { return h.listener.Addr().(*net.TCPAddr).Port }

func (h *host) shutdown() {
	h.server.Shutdown()
	h.server.WaitForShutdown()
}

// Check implements server.Authentication. A token is good once.
func (h *host) Check(client server.ClientAuthentication) bool {
	permissions, ok := h.logins.LoadAndDelete(client.GetOpts().Token)
	if ok {
		client.RegisterUser(&server.User{Permissions: permissions.(*server.Permissions)})
	}
	return ok
}

// admit lets one client use those two subjects and no other, until the returned function is called.
func (h *host) admit(token, publish, subscribe string) (revoke func()) {
	h.logins.Store(token, &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{publish}},
		Subscribe: &server.SubjectPermission{Allow: []string{subscribe}},
	})
	return func() { h.logins.Delete(token) }
}

func (m *Mesh) accept() {
	handshakes := make(chan struct{}, maxHandshakes)
	for {
		conn, err := m.host.listener.Accept()
		if err != nil {
			// Out of file descriptors, unless the mesh is closing.
			if !wait.Sleep(m.ctx, 100*time.Millisecond) {
				return
			}
			continue
		}
		select {
		case handshakes <- struct{}{}:
			m.workers.Go(func() {
				defer conn.Close()
				p, secure := m.identify(conn)
				<-handshakes
				if p != nil {
					m.serveLink(p, secure)
				}
			})
		default:
			_ = conn.Close()
		}
	}
}

// identify returns the member that has connected, or nil.
func (m *Mesh) identify(conn net.Conn) (p *peer, secure *tls.Conn) {
	secure = tls.Server(conn, pinned(m.certificate, func(key rawKey) error {
		m.mu.Lock()
		defer m.mu.Unlock()
		if p = m.peers[key]; p == nil || m.closing {
			m.stranger(key.key())
			return errors.New("not on the roster")
		}
		return nil
	}))
	ctx, cancel := context.WithTimeout(m.ctx, handshakeTimeout)
	defer cancel()
	if secure.HandshakeContext(ctx) != nil {
		return nil, nil
	}
	return p, secure
}

// serveLink joins a member's connection to the server, with a client of our own as its other party.
func (m *Mesh) serveLink(p *peer, secure *tls.Conn) {
	t := ticketOf(secure)
	up, down, ours := t.up(), t.down(), string(t)+"-host"
	l := newLink(p.ctx, p, func(roster.Key, string) string { return down })
	defer l.cancel()
	l.own(secure.NetConn())
	defer m.host.admit(string(t), up, down)()
	defer m.host.admit(ours, down, up)()

	inProcess := func(string, string) (net.Conn, error) {
		conn, err := m.host.server.InProcessConn()
		if err != nil {
			return nil, err
		}
		return l.own(conn), nil
	}
	if m.connect(l, nats.DefaultURL, up, inProcess, nats.Token(ours)) != nil {
		return
	}
	defer m.run(l)
	pipe, err := inProcess("", "")

	m.mu.Lock()
	defer m.mu.Unlock()
	links := slices.DeleteFunc(slices.Clone(p.paths), func(way *path) bool { return way.route != direct })
	if err != nil || len(links) >= maxLinksPerPeer {
		l.cancel()
		return
	}
	p.pathOver(l) // the dialler speaks first; the path expires if it does not
	for _, ends := range [][2]net.Conn{{pipe, secure}, {secure, pipe}} {
		m.workers.Go(func() {
			_, _ = io.Copy(ends[0], ends[1])
			l.cancel()
		})
	}
}
