//go:build unix

package testbed

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync"
)

// relay is the way to a node's port from other machines. It can be cut.
type relay struct {
	listener net.Listener
	target   string
	// claim is the UDP port with the target's number. It keeps other tests off a port whose node is stopped.
	claim   net.PacketConn
	workers sync.WaitGroup

	mu     sync.Mutex
	open   context.Context
	hangUp context.CancelFunc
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
	r.workers.Go(func() { _, _ = io.Copy(far, near); end() })
	r.workers.Go(func() { _, _ = io.Copy(near, far); end() })
	<-ctx.Done()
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
