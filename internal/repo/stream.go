package repo

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"os/exec"

	"cabecao-node/internal/object"
)

// CommitStream is a Reader for a walk down the history under one tip. Git streams the commits ahead of the
// walk, which is several times quicker than asking for each. It is for one goroutine.
type CommitStream struct {
	*Reader
	stop    context.CancelFunc
	running []*exec.Cmd
	stream  *bufio.Reader // nil once it has ended
	commits map[object.Hash]streamed
}

type streamed struct {
	data       []byte
	generation uint64
}

// CommitStream returns a CommitStream, to be closed.
func (r *Repo) CommitStream(ctx context.Context, tip object.Hash) (*CommitStream, error) {
	ctx, stop := context.WithCancel(ctx)
	s := &CommitStream{Reader: r.Reader(ctx), stop: stop, commits: map[object.Hash]streamed{}}
	list := r.Git.With("GIT_FLUSH=0").Command(ctx, "rev-list", "--date-order", tip.String(), "--")
	read := r.Git.Command(ctx, "cat-file", "--batch", "--buffer")
	var out io.Reader
	var err error
	if read.Stdin, err = list.StdoutPipe(); err == nil {
		out, err = read.StdoutPipe()
	}
	for _, cmd := range []*exec.Cmd{list, read} {
		if err == nil {
			s.running, err = append(s.running, cmd), cmd.Start()
		}
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("reading the history: %w", err)
	}
	s.stream = bufio.NewReaderSize(out, 1<<16)
	return s, nil
}

// ahead is how far the stream is read past a commit that the walk has reached. Read cannot tell a commit
// from a tree by its name, so it does not wait for the stream: the parents must be here already.
const ahead = 100

// place is the generation of the stream's next commit.
func (s *CommitStream) place() uint64 { return math.MaxUint32 - uint64(len(s.commits)) }

// next takes one commit from the stream. If git fails the stream just ends, and the Reader meets the cause.
func (s *CommitStream) next() {
	stream := s.stream
	s.stream = nil
	header, err := stream.ReadString('\n')
	const hexLength = 2 * len(object.Hash{})
	if err != nil || len(header) < hexLength {
		return
	}
	var size int
	h, err := object.ParseHash(header[:hexLength])
	if _, scanErr := fmt.Sscanf(header[hexLength:], " commit %d", &size); err != nil || scanErr != nil {
		return
	}
	data := make([]byte, size+1)
	if _, err := io.ReadFull(stream, data); err == nil {
		s.commits[h], s.stream = streamed{data[:size:size], s.place()}, stream
	}
}

// Generation is a number greater than that of each of the commit's ancestors, if it is under the tip.
// Git lists no parent before its children, so the place in the stream will do.
func (s *CommitStream) Generation(h object.Hash) (uint64, bool) {
	for {
		if commit, ok := s.commits[h]; ok && commit.generation >= s.place()+ahead || s.stream == nil {
			return commit.generation, ok
		}
		s.next()
	}
}

// Read implements object.Store.
func (s *CommitStream) Read(h object.Hash) (object.Kind, []byte, error) {
	if len(s.commits) == 0 && s.stream != nil {
		s.next()
	}
	if commit, ok := s.commits[h]; ok {
		return object.KindCommit, commit.data, s.ctx.Err()
	}
	return s.Reader.Read(h)
}

// Close ends the stream's git processes.
func (s *CommitStream) Close() {
	s.stop()
	for _, cmd := range s.running {
		_ = cmd.Wait()
	}
	s.Reader.Close()
}

// Size is the length of an object's data.
func (r *Reader) Size(h object.Hash) (int64, error) {
	_, size, err := r.packs.ask("info", h)
	return size, err
}
