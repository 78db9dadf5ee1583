package node

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"
	"time"
)

// TransferKind is which way a transfer goes.
type TransferKind string

// Receiving is from a peer; the others are with the remote.
const (
	Receiving TransferKind = "receive"
	Fetching  TransferKind = "fetch"
	Pushing   TransferKind = "push"
)

// Transfer is an exchange that has been going for a while. Only one from a peer has Machine and Bytes.
type Transfer struct {
	Kind    TransferKind `json:"kind"`
	Machine string       `json:"machine"`
	Bytes   int64        `json:"bytes"`
	Seconds int          `json:"seconds"`
	began   time.Time
}

// track lists a transfer until done is called.
func (n *Node) track(kind TransferKind, machine string) (progress func(bytes int64), done func()) {
	transfer := &Transfer{Kind: kind, Machine: machine, began: time.Now()}
	locked := func(change func()) {
		n.mu.Lock()
		defer n.mu.Unlock()
		change()
	}
	locked(func() { n.transfers = append(n.transfers, transfer) })
	return func(bytes int64) { locked(func() { transfer.Bytes = bytes }) }, func() {
		locked(func() { n.transfers = slices.DeleteFunc(n.transfers, func(t *Transfer) bool { return t == transfer }) })
	}
}

// longTransfers lists those that are a second old, oldest first.
func (n *Node) longTransfers() []Transfer {
	n.mu.Lock()
	defer n.mu.Unlock()
	long := []Transfer{}
	for _, transfer := range n.transfers {
		if transfer.Seconds = int(time.Since(transfer.began).Seconds()); transfer.Seconds > 0 {
			long = append(long, *transfer)
		}
	}
	return long
}

// transfers does not wait for the loop, as Status does.
var transfers = method("transfers", always[None](reads), func(n *Node, _ context.Context, _ None) ([]Transfer, error) {
	return n.longTransfers(), nil
})

// Watched returns the same method, and a function that lists the long transfers of the node that runs it,
// whether that is the brain's running one or one that lasts as long as the call.
func (m Method[In, Out]) Watched() (Method[In, Out], func(Brain) []Transfer) {
	var own atomic.Pointer[Node]
	watched := m
	watched.On = func(n *Node, ctx context.Context, in In) (Out, error) {
		own.Store(n)
		return m.On(n, ctx, in)
	}
	return watched, func(b Brain) (long []Transfer) {
		if n := own.Load(); n != nil {
			return n.longTransfers()
		}
		if conn := b.dial(); conn != nil {
			defer conn.Close()
			_ = conn.SetDeadline(time.Now().Add(time.Second))
			_ = ask(conn, json.NewDecoder(conn), transfers.name, None{}, &long) // then there is none to show
		}
		return long
	}
}
