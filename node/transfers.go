package node

import (
	"slices"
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

// Transfers lists those that are a second old, oldest first.
func (n *Node) Transfers() []Transfer {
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
