package mesh

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"cabecao-node/replication/roster"
)

// check finds the mistakes that no amount of retrying would get past.
func (s Shared) check() error {
	if s.URL == "" {
		return nil
	}
	for address := range strings.SplitSeq(s.URL, ",") {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		// The URL is not quoted, since it may hold a password.
		u, err := url.Parse(address)
		if err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
			return errors.New("the NATS server's URL should look like nats://host:4222 or tls://host:4222")
		}
	}
	if s.Creds != "" {
		data, err := os.ReadFile(s.Creds)
		if err == nil {
			_, err = nkeys.ParseDecoratedUserNKey(data)
		}
		if err != nil {
			return fmt.Errorf("reading the NATS credentials %s: %w", s.Creds, err)
		}
	}
	if s.CA != "" {
		data, err := os.ReadFile(s.CA)
		if err != nil {
			return fmt.Errorf("reading the NATS server's authority: %w", err)
		}
		if !x509.NewCertPool().AppendCertsFromPEM(data) {
			return fmt.Errorf("%s holds no PEM certificate", s.CA)
		}
	}
	return nil
}

// SharedError says why the shared server is not connected, or what it forbids. It is nil if there is none.
func (m *Mesh) SharedError() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.config.Shared.URL != "" && m.shared == nil && m.sharedErr == nil {
		return errors.New("not connected yet")
	}
	return m.sharedErr
}

// forbidden takes a server's complaint, which does not close the connection. Nor does a server say when its
// permissions have been put right, so the link is made anew after a while.
func (m *Mesh) forbidden(l *link, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.shared == l && m.sharedErr == nil && errors.Is(err, nats.ErrPermissionViolation) {
		m.sharedErr = errors.New(plainText([]byte(err.Error())))
		time.AfterFunc(time.Minute, l.cancel)
	}
}

func (m *Mesh) keepShared() {
	for since := time.Now(); ; {
		l, err := m.dialShared()
		m.mu.Lock()
		if m.sharedErr = nil; err != nil {
			m.sharedErr = errors.New(explain(err))
		} else {
			m.shared = l
			for _, p := range m.peers {
				m.ask(p, p.pathOver(l)) // even one that has a better path, so that what is forbidden shows now
			}
		}
		m.mu.Unlock()
		if err == nil {
			m.workers.Go(func() { m.checkShared(l) })
			m.run(l)
			since = time.Now()
		}
		if !m.sharedDue.Sleep(m.ctx, retryAfter(time.Since(since), true)) {
			return
		}
	}
}

func (m *Mesh) dialShared() (*link, error) {
	prefix := "cabecao." + m.config.Brain + "."
	subject := func(to roster.Key, kind string) string { return prefix + string(to) + "." + kind }
	l := newLink(m.ctx, nil, subject)
	options := []nats.Option{nats.Name("cabecao-node"), nats.PingInterval(5 * time.Second), nats.MaxPingsOutstanding(2)}
	if m.config.Shared.Creds != "" {
		options = append(options, nats.UserCredentials(m.config.Shared.Creds))
	}
	if m.config.Shared.CA != "" {
		options = append(options, nats.RootCAs(m.config.Shared.CA))
	}
	dial := func(network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(l.ctx, network, address)
		if err != nil {
			return nil, err
		}
		return l.own(conn), nil
	}
	return l, m.connect(l, m.config.Shared.URL, subject(m.config.Identity.Key(), "*"), dial, options...)
}

// checkShared ends the link if the server does not answer after Reconnect.
func (m *Mesh) checkShared(l *link) {
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-m.sharedDue:
			if l.nats.FlushTimeout(doubtFor) != nil {
				l.cancel()
			}
		}
	}
}
