package node

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"cabecao-node/internal/refusal"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/wait"
	"cabecao-node/node/control"
	"cabecao-node/node/engine"
	"cabecao-node/node/state"
)

// Need is what a command takes when no node is running.
type Need int

// The needs.
const (
	Reads     Need = iota // nothing: it changes nothing
	Writes                // the clone to itself
	Exchanges             // that, and a node for as long as it lasts
)

// Reach connects to the running node or, if there is none, opens one in this process. The caller closes
// the one that it gets.
func (b Brain) Reach(ctx context.Context, need Need) (*control.Conn, *Node, error) {
	if need == Reads {
		if conn, err := b.connect(ctx); conn != nil || err != nil {
			return conn, nil, err
		}
		if err := b.CheckConfig(false); err != nil {
			return nil, nil, err
		}
		n, err := Peek(ctx, b, Options{})
		return nil, n, err
	}
	conn, release, err := b.take(ctx)
	if conn != nil || err != nil {
		return conn, nil, err
	}
	n, err := open(ctx, b, Options{})
	if err != nil {
		release()
		return nil, nil, err
	}
	n.release = release
	if need == Exchanges {
		if err := n.goLive(); err != nil {
			n.Close()
			return nil, nil, err
		}
	}
	return nil, n, nil
}

// answerPatience is how long a node that runs has to open its socket, as it does again if that is deleted.
const answerPatience = 3 * checkEvery

// connect connects to the running node. It returns neither a connection nor an error if there is none.
func (b Brain) connect(ctx context.Context) (*control.Conn, error) {
	for deadline := time.Now().Add(answerPatience); ; {
		conn, err := control.Dial(ctx, b.socket())
		if err == nil || !state.Running(b.Root) {
			return conn, nil
		}
		if errors.Is(err, fs.ErrPermission) || time.Now().After(deadline) || !wait.Sleep(ctx, 20*time.Millisecond) {
			return nil, refusal.New(refusal.Unreachable, "a node runs on %s, but this process cannot reach it: %v",
				b.Root, err).
				Try("Run the command outside the sandbox, or allow it the socket %s. "+
					"Its user and CABECAO_NODE_HOME must be the node's.", b.socket())
		}
	}
}

// take connects to the running node or, if there is none, keeps any from starting until release is called.
func (b Brain) take(ctx context.Context) (conn *control.Conn, release func(), err error) {
	for deadline := time.Now().Add(2 * lockPatience); ; {
		if conn, err := b.connect(ctx); conn != nil || err != nil {
			return conn, nil, err
		}
		if err := b.CheckConfig(false); err != nil {
			return nil, nil, err
		}
		release, err := b.Folder().Take(b.Root)
		if errors.Is(err, fs.ErrNotExist) {
			_, why := repo.Open(ctx, b.Root, nil)
			return nil, nil, cmp.Or(why, err)
		} else if release != nil || err != nil {
			return nil, release, err
		}
		if time.Now().After(deadline) || !wait.Sleep(ctx, 10*time.Millisecond) {
			return nil, nil, refusal.New(refusal.Busy, "another cabecao-node has the brain, and does not answer").
				Try("Wait for it to end, or stop it.")
		}
	}
}

// Running reports whether a node runs on this brain.
func (b Brain) Running() bool {
	conn, err := control.Dial(context.Background(), b.socket())
	if err != nil {
		return state.Running(b.Root)
	}
	conn.Close()
	return true
}

// Events calls each for everything that happens in the brain's node, until ctx ends or the node stops.
func (b Brain) Events(ctx context.Context, each func(engine.Event)) error {
	conn, err := b.connect(ctx)
	if conn == nil {
		return cmp.Or[error](err, b.CheckConfig(false),
			refusal.New(refusal.NotRunning, "no node is running on %s", b.Root).
				Try("Start it with `cabecao-node run`."))
	}
	defer conn.Close()
	if err := conn.Ask(eventsMethod, struct{}{}, nil); err != nil {
		return err
	}
	for {
		var event engine.Event
		if err := conn.Next(&event); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return refusal.New(refusal.NotRunning, "the node stopped, or its events were not read fast enough")
		}
		each(event)
	}
}
