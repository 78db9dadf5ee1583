package control

import (
	"errors"
	"io/fs"
	"net"
	"os"
)

// pointed is a listener that is found through a file that holds its address.
type pointed struct {
	net.Listener
	files []string // removed when it closes
}

func point(listener net.Listener, file string, others ...string) (net.Listener, error) {
	p := pointed{listener, append(others, file)}
	if err := os.WriteFile(file, []byte(listener.Addr().String()), 0o600); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p pointed) Close() error {
	err := p.Listener.Close()
	for _, file := range p.files {
		_ = os.Remove(file) // one that stays leads nowhere
	}
	return err
}

func pointedTo(file string) string {
	address, _ := os.ReadFile(file)
	return string(address)
}

func missing(file string) bool {
	_, err := os.Lstat(file)
	return errors.Is(err, fs.ErrNotExist)
}
