package repo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	commitgraph "github.com/go-git/go-git/v5/plumbing/format/commitgraph/v2"

	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
)

// packReader reads packed objects through one long-lived `git cat-file`, which maps pack indexes instead
// of loading them, and notices new packs and alternates by itself.
type packReader struct {
	git git.Runner
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func (p *packReader) start() error {
	// Left at their defaults, git's windows and cache would make an idle node several times bigger.
	cmd := p.git.With("GIT_NO_LAZY_FETCH=1").Command(context.Background(), "-c", "core.deltaBaseCacheLimit=8m",
		"-c", "core.packedGitWindowSize=1m", "-c", "core.packedGitLimit=16m", "-c", "core.bigFileThreshold=4m",
		"cat-file", "--batch-command")
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd, p.in, p.out = cmd, in, bufio.NewReaderSize(out, 1<<16)
	return nil
}

func (p *packReader) stop() {
	if p.cmd != nil {
		_ = p.in.Close()
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
		p.cmd = nil
	}
}

// ask sends the command for each object, and reads the first answer's header.
func (p *packReader) ask(command string, hashes ...object.Hash) (kind object.Kind, size int64, err error) {
	var header string
	var request []byte
	for _, h := range hashes {
		request = fmt.Appendf(request, "%s %s\n", command, h)
	}
	for range 2 { // the process may have been killed while idle
		if p.cmd == nil {
			if err = p.start(); err != nil {
				break
			}
		}
		if _, err = p.in.Write(request); err == nil {
			if header, err = p.out.ReadString('\n'); err == nil {
				break
			}
		}
		p.stop()
	}
	if err != nil {
		return 0, 0, fmt.Errorf("git cannot read object %s: %w", hashes[0], err)
	}
	return p.parse(header, hashes[0])
}

func (p *packReader) parse(header string, h object.Hash) (kind object.Kind, size int64, err error) {
	fields := strings.Fields(header)
	if len(fields) != 3 {
		return 0, 0, fmt.Errorf("%w %s", object.ErrMissing, h)
	}
	kind, kindErr := plumbing.ParseObjectType(fields[1])
	size, err = strconv.ParseInt(fields[2], 10, 64)
	if err = errors.Join(kindErr, err); err != nil {
		p.stop()
	}
	return kind, size, err
}

func (p *packReader) read(h object.Hash) (object.Raw, error) {
	kind, size, err := p.ask("contents", h)
	if err != nil {
		return object.Raw{}, err
	}
	return p.body(h, kind, size)
}

// readEach reads a few objects with one request, which must fit a pipe. At any failure it gives up on the rest.
func (p *packReader) readEach(hashes []object.Hash, use func(object.Hash, object.Raw)) {
	kind, size, err := p.ask("contents", hashes...)
	for i, h := range hashes {
		if i > 0 {
			header, _ := p.out.ReadString('\n')
			kind, size, err = p.parse(header, h)
		}
		var raw object.Raw
		if err == nil && size <= cacheBytes {
			raw, err = p.body(h, kind, size)
		}
		if err != nil || size > cacheBytes {
			p.stop()
			return
		}
		use(h, raw)
	}
}

func (p *packReader) body(h object.Hash, kind object.Kind, size int64) (object.Raw, error) {
	data := make([]byte, size+1)
	if _, err := io.ReadFull(p.out, data); err != nil {
		p.stop()
		return object.Raw{}, fmt.Errorf("git cannot read object %s: %w", h, err)
	}
	return object.Raw{Kind: kind, Data: data[:size:size]}, nil
}

// objectStream is one object's data, from a git process of its own.
type objectStream struct {
	packs packReader
	left  int64
}

func openStream(runner git.Runner, h object.Hash) (io.ReadCloser, error) {
	s := &objectStream{packs: packReader{git: runner}}
	var err error
	if _, s.left, err = s.packs.ask("contents", h); err != nil {
		s.packs.stop()
		return nil, err
	}
	return s, nil
}

func (s *objectStream) Read(buffer []byte) (int, error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	n, err := s.packs.out.Read(buffer[:min(int64(len(buffer)), s.left)])
	s.left -= int64(n)
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("git cannot read the whole object: %w", io.ErrUnexpectedEOF)
	}
	return n, err
}

func (s *objectStream) Close() error {
	s.packs.stop()
	return nil
}

// generations reads git's commit-graph, which spares a walk to the first commit.
type generations struct {
	opened bool
	index  commitgraph.Index
	misses int
}

func (g *generations) close() {
	if g.index != nil {
		_ = g.index.Close()
	}
	g.opened, g.index = false, nil
}

// Generation is the length of the longest path from the commit to a first commit, if git has recorded it.
func (o *Objects) Generation(h object.Hash) (uint64, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closeWhenIdle()
	g := &o.generations
	if !g.opened {
		g.opened = true
		if index, err := commitgraph.OpenChainOrFileIndex(osfs.New(o.repo.CommonDir)); err == nil {
			g.index = index
		}
	}
	if g.index != nil {
		if at, err := g.index.GetIndexByHash(plumbing.Hash(h)); err == nil {
			if data, err := g.index.GetCommitDataByIndex(at); err == nil && data.Generation > 0 {
				return data.Generation, true
			}
		}
	}
	// Past a few hundred commits, git works them all out sooner than the walk would end.
	g.misses++
	if g.misses%walkedBeforeAsking == 0 && g.misses <= 2*walkedBeforeAsking {
		g.close()
		_ = o.writeGenerations(context.Background(), "--split")
	}
	return 0, false
}

const walkedBeforeAsking = 600

func (o *Objects) writeGenerations(ctx context.Context, how ...string) error {
	return o.repo.PastLocks(func() error {
		_, err := o.repo.Git.Run(ctx,
			append([]string{"commit-graph", "write", "--reachable", "--no-progress"}, how...)...)
		return err
	})
}

// WriteGenerations has git record the generations of all commits, and the paths that they change, for Touching.
func (o *Objects) WriteGenerations(ctx context.Context) error {
	err := o.writeGenerations(ctx, "--split=replace", "--changed-paths")
	o.mu.Lock()
	defer o.mu.Unlock()
	o.generations.close()
	o.generations.misses = 1 + 2*walkedBeforeAsking // a running node keeps the record current itself
	return err
}

// Reader is a store of its own for one long read, which then neither waits for the clone's nor fills its
// cache. It keeps nothing that is written to it, and fails once its context ends.
type Reader struct {
	ctx   context.Context
	packs packReader
}

// Reader returns a Reader, to be closed.
func (r *Repo) Reader(ctx context.Context) *Reader { return &Reader{ctx, packReader{git: r.Git}} }

// Read implements object.Store.
func (r *Reader) Read(h object.Hash) (object.Kind, []byte, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, nil, err
	}
	raw, err := r.packs.read(h)
	return raw.Kind, raw.Data, err
}

// Write implements object.Store.
func (r *Reader) Write(kind object.Kind, data []byte) (object.Hash, error) {
	return object.Sum(kind, data), nil
}

// Close ends the reader's git process.
func (r *Reader) Close() { r.packs.stop() }
