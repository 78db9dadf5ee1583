//go:build unix

package testbed

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"
)

// relay is the way to a node's port from other machines. It can be cut, delayed and slowed.
type relay struct {
	listener net.Listener
	target   string
	// claim is the UDP port with the target's number. It keeps other tests off a port whose node is stopped.
	claim   net.PacketConn
	workers sync.WaitGroup

	mu     sync.Mutex
	open   context.Context
	hangUp context.CancelFunc
	line   Line
}

// Line is how a connection behaves, in each direction. The zero value is as fast as loopback.
type Line struct {
	Delay time.Duration
	// Rate is in bytes a second.
	Rate int
}

// ReachedOver says how connections to this machine behave from now on.
func (m *Machine) ReachedOver(line Line) {
	m.relay.mu.Lock()
	defer m.relay.mu.Unlock()
	m.relay.line = line
}

func newRelay() (*relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &relay{listener: listener}
	for r.claim == nil {
		r.target = fmt.Sprint("127.0.0.1:", 10000+rand.IntN(22000)) // below the ports that the kernel hands out
		if free, err := net.Listen("tcp", r.target); err == nil {
			_ = free.Close()
			r.claim, _ = net.ListenPacket("udp", r.target)
		}
	}
	r.set(true)
	r.workers.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			r.workers.Go(func() { r.carry(near) })
		}
	})
	return r, nil
}

func (r *relay) carry(near net.Conn) {
	defer near.Close()
	r.mu.Lock()
	ctx, end := context.WithCancel(r.open)
	r.mu.Unlock()
	defer end()
	far, err := new(net.Dialer).DialContext(ctx, "tcp", r.target)
	if err != nil {
		return
	}
	defer far.Close()
	r.workers.Go(func() { r.forward(ctx, far, near); end() })
	r.workers.Go(func() { r.forward(ctx, near, far); end() })
	<-ctx.Done()
}

// forward copies one direction of a connection, and delivers each piece when the line would.
func (r *relay) forward(ctx context.Context, to, from net.Conn) {
	type piece struct {
		data []byte
		due  time.Time
	}
	underway := make(chan piece, 64)
	r.workers.Go(func() {
		defer close(underway)
		for free := (time.Time{}); ; {
			data := make([]byte, 8<<10)
			n, err := from.Read(data)
			r.mu.Lock()
			line := r.line
			r.mu.Unlock()
			if now := time.Now(); free.Before(now) {
				free = now
			}
			if line.Rate > 0 {
				free = free.Add(time.Duration(n) * time.Second / time.Duration(line.Rate))
			}
			select {
			case underway <- piece{data[:n], free.Add(line.Delay)}:
			case <-ctx.Done():
				return
			}
			if err != nil {
				return
			}
		}
	})
	for p := range underway {
		select {
		case <-time.After(time.Until(p.due)):
		case <-ctx.Done():
			return
		}
		if _, err := to.Write(p.data); err != nil {
			return
		}
	}
}

func (r *relay) set(open bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open == nil || r.open.Err() != nil {
		r.open, r.hangUp = context.WithCancel(context.Background())
	}
	if !open {
		r.hangUp()
	}
}

func (r *relay) close() {
	_ = r.listener.Close()
	r.set(false)
	r.workers.Wait()
	_ = r.claim.Close()
}
