package replication

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
	"sync"
	"time"

	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
	"cabecao-node/replication/roster"
)

// A pack is pulled in chunks, since a pushed message is lost if its receiver is slow. The reply to a request
// is an offset in the pack and the next bytes that the sender has; fewer than were asked for are the last.
type packRequest struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Size    int    `json:"size"`
	// The first request names a pack, and may ask for the rest of an earlier one in its place.
	Pack   *packRange  `json:"pack,omitempty"`
	Resume *packPrefix `json:"resume,omitempty"`
}

// packRange is the objects under Want that are not under the Haves.
type packRange struct {
	Want  object.Hash   `json:"want"`
	Haves []object.Hash `json:"haves,omitempty"`
}

// packPrefix is the first bytes of a pack. Git makes the same ones again unless it has repacked meanwhile.
type packPrefix struct {
	packRange
	Size int64  `json:"size"`
	Sum  uint32 `json:"sum"`
}

const (
	packVersion = 2
	offsetSize  = 8
	maxChunk    = 768 << 10
	maxHaves    = 256
	// chunkPatience covers git's counting and compressing before the first byte.
	chunkPatience = 2 * time.Minute
)

// checksum only spares a transfer that could not end well: git checks the whole pack.
func checksum(in io.Reader) (size int64, sum uint32, err error) {
	hash := crc32.NewIEEE()
	size, err = io.Copy(hash, in)
	return size, hash.Sum32(), err
}

// inLittleMemory puts before git's arguments the settings with which it streams big files, and maps and caches
// little. One thread also makes a pack the same each time.
func inLittleMemory(args ...string) []string {
	return append([]string{"-c", "core.bigFileThreshold=8m", "-c", "core.packedGitWindowSize=4m",
		"-c", "core.packedGitLimit=16m", "-c", "core.deltaBaseCacheLimit=16m", "-c", "pack.windowMemory=24m",
		"-c", "pack.deltaCacheSize=8m", "-c", "pack.threads=1"}, args...)
}

// Packs sends and receives what is too big for an event, one transfer at a time each way for each peer.
type Packs struct {
	Git git.Runner
	// May says whether the commit is published, and so may leave.
	May func(object.Hash) bool
	// Size tells which commits are here.
	Sizer

	mu      sync.Mutex
	sending map[roster.Key]*sending
}

// sending is a running `git pack-objects`.
type sending struct {
	id   string
	stop func()
	idle *time.Timer

	mu     sync.Mutex
	out    io.Reader
	offset int64
	wait   func() error
	ended  bool
}

// Serve answers one of Pull's requests. The transfer that it may start ends with ctx at the latest.
func (p *Packs) Serve(ctx context.Context, from roster.Key, data []byte) ([]byte, error) {
	var request packRequest
	err := json.Unmarshal(data, &request)
	if err == nil && request.Version != packVersion {
		return nil, fmt.Errorf("%w %d", ErrVersion, request.Version)
	}
	if err != nil || request.Size < 1 || request.Size > maxChunk {
		return nil, errors.New("a malformed request for a pack")
	}
	var s *sending
	if request.Pack != nil {
		if s, err = p.begin(ctx, request); err != nil {
			return nil, err
		}
	}
	if s = p.current(from, s); s == nil || s.id != request.ID {
		return nil, errors.New("no such transfer")
	}
	return s.next(request.Size)
}

// current returns the transfer to a peer, after putting the new one, if there is one, in its place.
func (p *Packs) current(to roster.Key, replacement *sending) *sending {
	p.mu.Lock()
	defer p.mu.Unlock()
	if replacement != nil {
		if p.sending == nil {
			p.sending = map[roster.Key]*sending{}
		}
		if earlier := p.sending[to]; earlier != nil {
			go earlier.stop()
		}
		p.sending[to] = replacement
	}
	return p.sending[to]
}

func (p *Packs) begin(ctx context.Context, request packRequest) (*sending, error) {
	if prefix := request.Resume; prefix != nil {
		if s, err := p.start(ctx, request.ID, prefix.packRange); err == nil {
			size, sum, _ := checksum(io.LimitReader(s.out, prefix.Size))
			if size == prefix.Size && sum == prefix.Sum {
				s.offset = size
				return s, nil
			}
			s.stop()
		}
	}
	return p.start(ctx, request.ID, *request.Pack)
}

func (p *Packs) start(ctx context.Context, id string, pack packRange) (*sending, error) {
	if len(pack.Haves) > maxHaves {
		return nil, errors.New("a request for a pack with too many commits")
	}
	if !p.May(pack.Want) {
		return nil, errors.New("that commit is not published here")
	}
	revisions := []string{pack.Want.String()}
	for _, have := range pack.Haves {
		if _, err := p.Size(have); err == nil {
			revisions = append(revisions, "^"+have.String())
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	// Between a person's own machines, time spent compressing is seldom won back.
	cmd := p.Git.Command(ctx, inLittleMemory("pack-objects", "--revs", "--stdout", "--thin", "--delta-base-offset",
		"--compression=1", "--quiet")...)
	cmd.Stdin = strings.NewReader(strings.Join(revisions, "\n") + "\n")
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return nil, err
	}
	s := &sending{id: id, out: out, wait: sync.OnceValue(cmd.Wait)}
	s.stop = func() {
		cancel()
		_ = s.wait()
	}
	s.idle = time.AfterFunc(chunkPatience, s.stop)
	return s, nil
}

func (s *sending) next(size int) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reply := binary.BigEndian.AppendUint64(make([]byte, 0, offsetSize+size), uint64(s.offset))
	if s.ended {
		return reply, s.wait()
	}
	s.idle.Reset(chunkPatience)
	n, err := io.ReadFull(s.out, reply[offsetSize:offsetSize+size])
	s.offset += int64(n)
	if err != nil {
		s.ended, err = true, s.wait() // git's exit says whether that was the whole pack
		s.idle.Reset(0)
	}
	return reply[:offsetSize+n], err
}
