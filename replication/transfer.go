package replication

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
	"cabecao-node/replication/roster"
)

// A pack is pulled a chunk at a time, since a pushed message is lost if its receiver is slow. The reply
// to each request is the next chunk; a short one is the last.
type packRequest struct {
	Version int           `json:"version"`
	ID      string        `json:"id"`
	Want    object.Hash   `json:"want,omitzero"` // in the first request only
	Haves   []object.Hash `json:"haves,omitempty"`
}

const (
	packVersion = 1
	chunkSize   = 768 << 10
	maxHaves    = 256
	// chunkPatience covers git's counting and compressing before the first byte.
	chunkPatience = 2 * time.Minute
)

// Requester sends a request to one peer.
type Requester func(ctx context.Context, data []byte) ([]byte, error)

// Pull fetches into the repository every object under want that is not under the haves. It calls progress
// with the bytes so far.
func Pull(ctx context.Context, r git.Runner, request Requester, want object.Hash, haves []object.Hash, progress func(int64)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	objects, err := r.Run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return err
	}
	// Under a name of git's choosing, each transfer that broke off would stay on the disk for two weeks.
	temporary := filepath.Join(objects, "tmp_peer_"+rand.Text())
	defer os.Remove(temporary + ".pack")
	defer os.Remove(temporary + ".idx")
	cmd := r.Command(ctx, "-c", "pack.writeReverseIndex=false", "-c", "core.fsync=pack,pack-metadata", "index-pack", "--stdin", "--fix-thin", temporary+".pack")
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	chunks, stored := make(chan []byte, 2), make(chan error, 1)
	go func() {
		for chunk := range chunks {
			if _, err := in.Write(chunk); err != nil {
				cancel()
			}
		}
		_ = in.Close()
		stored <- cmd.Wait()
	}()
	next := packRequest{Version: packVersion, ID: rand.Text(), Want: want, Haves: haves[:min(len(haves), maxHaves)]}
	for total, more := int64(0), true; more; next.Want, next.Haves = (object.Hash{}), nil {
		data, _ := json.Marshal(next)
		patient, done := context.WithTimeout(ctx, chunkPatience)
		data, err = request(patient, data)
		done()
		chunks <- data
		total, more = total+int64(len(data)), err == nil && len(data) == chunkSize
		progress(total)
	}
	close(chunks)
	if storeErr := <-stored; storeErr != nil && (err == nil || errors.Is(err, context.Canceled)) {
		if blame := ownDisk.FindString(stderr.String()); blame != "" {
			return &StoreError{blame}
		}
		return fmt.Errorf("storing a peer's commits: %s (%w)", strings.TrimSpace(stderr.String()), storeErr)
	} else if err != nil {
		return err
	}
	if err := install(temporary, filepath.Join(objects, "pack", "pack-"+strings.TrimSpace(strings.TrimPrefix(stdout.String(), "pack")))); err != nil {
		return &StoreError{err.Error()}
	}
	return nil
}

// install moves a pack to where git finds it, which it does by the index.
func install(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	for _, ending := range []string{".pack", ".idx"} {
		if err := os.Rename(from+ending, to+ending); err != nil {
			if _, missing := os.Stat(to + ending); missing != nil { // Windows does not replace the same pack while git reads it
				return err
			}
		}
	}
	return durable.SyncDir(filepath.Dir(to))
}

// Packs serves Pull's requests, one transfer at a time for each peer.
type Packs struct {
	Git git.Runner
	// May says whether the commit is published, and so may leave.
	May func(object.Hash) bool
	// Size tells which of the peer's haves are here too.
	Sizer

	mu      sync.Mutex
	sending map[roster.Key]*sending
}

type sending struct {
	id     string
	out    io.Reader
	finish func() error
	idle   *time.Timer
}

// Serve answers one request. The transfer that it may start ends with ctx at the latest.
func (p *Packs) Serve(ctx context.Context, from roster.Key, data []byte) ([]byte, error) {
	var request packRequest
	if err := json.Unmarshal(data, &request); err != nil || len(request.Haves) > maxHaves {
		return nil, errors.New("a malformed request for a pack")
	}
	if request.Version != packVersion {
		return nil, fmt.Errorf("%w %d", ErrVersion, request.Version)
	}
	if !request.Want.IsZero() {
		if err := p.start(ctx, from, request); err != nil {
			return nil, err
		}
	}
	p.mu.Lock()
	s := p.sending[from]
	p.mu.Unlock()
	if s == nil || s.id != request.ID {
		return nil, errors.New("no such transfer")
	}
	s.idle.Reset(chunkPatience)
	chunk, err := io.ReadAll(io.LimitReader(s.out, chunkSize))
	if err == nil && len(chunk) < chunkSize {
		s.idle.Stop()
		err = s.finish()
	}
	return chunk, err
}

func (p *Packs) start(ctx context.Context, from roster.Key, request packRequest) error {
	if !p.May(request.Want) {
		return errors.New("that commit is not published here")
	}
	revisions := []string{request.Want.String()}
	for _, have := range request.Haves {
		if _, err := p.Size(have); err == nil {
			revisions = append(revisions, "^"+have.String())
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	// Between a person's own machines, time spent compressing is seldom won back.
	cmd := p.Git.Command(ctx, "pack-objects", "--revs", "--stdout", "--thin", "--delta-base-offset", "--compression=1", "--quiet")
	cmd.Stdin = strings.NewReader(strings.Join(revisions, "\n") + "\n")
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return err
	}
	s := &sending{id: request.ID, out: out, finish: sync.OnceValue(func() error { defer cancel(); return cmd.Wait() })}
	s.idle = time.AfterFunc(chunkPatience, func() { cancel(); _ = s.finish() })
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sending == nil {
		p.sending = map[roster.Key]*sending{}
	}
	if earlier := p.sending[from]; earlier != nil {
		earlier.idle.Reset(0)
	}
	p.sending[from] = s
	return nil
}
