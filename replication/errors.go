package replication

import (
	"errors"

	"cabecao-node/internal/object"
)

// The ways in which Remote.Heads, Fetch and Push fail, besides the three types below. Any other error is
// this machine's own, such as a configuration that git cannot read or a context that was cancelled.
var (
	// ErrOffline is one of the known ways of being out of reach.
	ErrOffline = errors.New("the remote is out of reach")
	// ErrMoved means that the remote's branch is not where it was last seen, or that git lost a race for a ref.
	ErrMoved = errors.New("the remote's branch has moved")
	// ErrFilesMissing is a push that must wait for LFS objects that neither this machine nor the server has.
	ErrFilesMissing = errors.New("the commits point to LFS files that this machine cannot upload")
	// ErrUnconfirmed is joined to the error of a push that may have moved the remote's branch all the same.
	ErrUnconfirmed = errors.New("the push may have arrived")
)

// DeniedError is a failure that needs the person: whatever is not known to pass by itself.
type DeniedError struct {
	Reason string
	Login  bool // the credentials were refused, and hosts ban an address that keeps trying
}

func (e *DeniedError) Error() string { return "the remote refuses: " + e.Reason }

// RefusedError is a push that the remote will never take, for the size or the content of some files.
type RefusedError struct {
	Reason string
	Paths  []string      // sorted, and never empty
	Blobs  []object.Hash // the versions of those files that the push would have added
}

func (e *RefusedError) Error() string { return "the remote refuses a commit: " + e.Reason }

// StoreError is a transfer that failed because this machine's disk would not take it.
type StoreError struct{ Reason string }

func (e *StoreError) Error() string { return "storing what others sent: " + e.Reason }

// Unsent reports whether a failed push is known to have left nothing on the remote.
func Unsent(err error) bool {
	_, denied := errors.AsType[*DeniedError](err)
	_, refused := errors.AsType[*RefusedError](err)
	known := denied || refused || errors.Is(err, ErrOffline) || errors.Is(err, ErrMoved) ||
		errors.Is(err, ErrFilesMissing)
	return known && !errors.Is(err, ErrUnconfirmed)
}
