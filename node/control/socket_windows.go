package control

import (
	"context"
	"crypto/rand"
	"io/fs"
	"net"
	"os/user"
	"strings"
	"time"

	"github.com/Microsoft/go-winio"
)

// Listen opens a named pipe that only this user can, and writes its name in the file at path. The name is
// random, so that no other user can take it first.
func Listen(path string) (net.Listener, error) {
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	config := &winio.PipeConfig{SecurityDescriptor: "D:P(A;;GA;;;" + me.Uid + ")",
		InputBufferSize: 1 << 16, OutputBufferSize: 1 << 16}
	listener, err := winio.ListenPipe(`\\.\pipe\cabecao-node-`+rand.Text(), config)
	if err != nil {
		return nil, err
	}
	// The library holds the name with an instance that it never serves. Windows lets nobody connect to that
	// one, but Wine does, so it is used up here.
	if conn, err := winio.DialPipe(listener.Addr().String(), new(20*time.Millisecond)); err == nil {
		_ = conn.Close()
	}
	return point(listener, path)
}

func dial(ctx context.Context, path string) (net.Conn, error) {
	pipe := pointedTo(path)
	if !strings.HasPrefix(pipe, `\\.\pipe\`) {
		return nil, fs.ErrNotExist
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // a pipe whose node is frozen stays busy
	defer cancel()
	return winio.DialPipeContext(ctx, pipe)
}

// Lost reports whether what Listen made at path was deleted, so that nobody can connect.
func Lost(path string) bool { return missing(path) }
