//go:build unix

package control

import (
	"context"
	"net"
	"os"
	"path/filepath"
)

// longestSocket is below every system's limit on a socket's path. A socket whose path would be longer is
// in a private temporary folder, and the file at its path says where.
const longestSocket = 100

// Listen opens the socket at path, which must be in a folder that only the user can enter.
func Listen(path string) (net.Listener, error) {
	_ = os.Remove(path)
	if len(path) <= longestSocket {
		return net.Listen("unix", path)
	}
	dir, err := os.MkdirTemp("", "cabecao-node-")
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	if err != nil {
		return nil, err
	}
	return point(listener, path, dir)
}

func address(path string) string {
	if len(path) <= longestSocket {
		return path
	}
	return pointedTo(path)
}

func dial(_ context.Context, path string) (net.Conn, error) {
	return net.Dial("unix", address(path))
}

// Lost reports whether what Listen made at path was deleted, so that nobody can connect.
func Lost(path string) bool { return missing(address(path)) }
