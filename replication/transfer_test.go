package replication

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/testbed/expect"
)

func run(t testing.TB, r git.Runner, args ...string) string {
	t.Helper()
	out, err := r.Run(t.Context(), args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func newRepository(t testing.TB) git.Runner {
	r := git.Runner{Dir: t.TempDir()}.With("GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	run(t, r, "init", "-q", "--template=")
	return r
}

// newPacks serves a repository with a published commit of a file of that size, and a later one that is not.
func newPacks(t testing.TB, size int) (packs *Packs, published, held object.Hash) {
	r := newRepository(t)
	commit := func(data []byte) object.Hash {
		if err := os.WriteFile(filepath.Join(r.Dir, "file"), data, 0o644); err != nil {
			t.Fatal(err)
		}
		run(t, r, "add", "file")
		run(t, r, "-c", "user.name=a", "-c", "user.email=a@example.invalid", "commit", "-q", "-m", "file")
		h, _ := object.ParseHash(run(t, r, "rev-parse", "HEAD"))
		return h
	}
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	published, held = commit(data), commit([]byte("held"))
	clone, err := repo.Open(t.Context(), r.Dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(clone.Close)
	return &Packs{Git: r, Sizer: clone, May: func(h object.Hash) bool { return h == published }}, published, held
}

// receiver is an empty repository that pulls from packs.
type receiver struct {
	*Packs
	t     *testing.T
	from  *Packs
	bytes atomic.Int64 // in all replies
}

func newReceiver(t *testing.T, from *Packs) *receiver {
	r := newRepository(t)
	clone, err := repo.Open(t.Context(), r.Dir, nil)
	expect.NoError(t, err)
	t.Cleanup(clone.Close)
	return &receiver{Packs: &Packs{Git: r, Sizer: clone}, t: t, from: from}
}

// pull passes the replies from the middle of the pack on through spoil, if there is one.
func (r *receiver) pull(want object.Hash, spoil func(reply []byte) ([]byte, error)) error {
	return r.Pull(r.t.Context(), "peer", func(_ context.Context, data []byte) ([]byte, error) {
		reply, err := r.from.Serve(r.t.Context(), "peer", data)
		if err == nil && spoil != nil && len(reply) > 100 && binary.BigEndian.Uint64(reply) > fileSize/2 {
			reply, err = spoil(reply)
		}
		r.bytes.Add(int64(len(reply)))
		return reply, err
	}, want, nil, func(int64) {})
}

func (r *receiver) objects() int {
	return len(strings.Fields(run(r.t, r.Git, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")))
}

func (r *receiver) leftovers() []string {
	loose, _ := filepath.Glob(filepath.Join(r.Git.Dir, ".git/objects/tmp_*"))
	packs, _ := filepath.Glob(filepath.Join(r.Git.Dir, ".git/objects/pack/tmp_*"))
	return append(loose, packs...)
}

const fileSize = 3 * maxChunk

func cut([]byte) ([]byte, error) { return nil, errors.New("gone") }

func TestAPackComesWholeOrNotAtAll(t *testing.T) {
	packs, published, held := newPacks(t, fileSize)
	for _, c := range []struct {
		name  string
		want  object.Hash
		spoil func(reply []byte) ([]byte, error)
	}{
		{"whole", published, nil},
		{"not published", held, nil},
		{"short", published, func(reply []byte) ([]byte, error) { return reply[:100], nil }},
		{"changed", published, func(reply []byte) ([]byte, error) { reply[99] ^= 1; return reply, nil }},
	} {
		into := newReceiver(t, packs)
		err := into.pull(c.want, c.spoil)
		whole, objects := c.name == "whole", into.objects()
		if whole != (err == nil) || whole && objects != 3 || !whole && objects > 0 || len(into.leftovers()) > 0 {
			t.Errorf("%s: %d objects and %q: %v", c.name, objects, into.leftovers(), err)
		}
	}
}

func TestATransferThatIsCutResumes(t *testing.T) {
	packs, first, second := newPacks(t, fileSize)
	for _, c := range []struct {
		name      string
		want      object.Hash
		published []object.Hash
		damaged   bool
		objects   int
		resumes   bool
	}{
		{"the same commit", first, []object.Hash{first}, false, 3, true},
		{"a later commit", second, []object.Hash{first, second}, false, 6, true},
		{"the first may no longer leave", second, []object.Hash{second}, false, 6, false},
		{"what came was damaged by a power cut", first, []object.Hash{first}, true, 3, false},
	} {
		into := newReceiver(t, packs)
		if err := into.pull(first, cut); err == nil || into.objects() > 0 {
			t.Fatalf("%s: a cut transfer gave %d objects: %v", c.name, into.objects(), err)
		}
		if c.damaged {
			data, err := os.ReadFile(into.leftovers()[0])
			expect.NoError(t, err)
			data[len(data)-1]++
			expect.NoError(t, os.WriteFile(into.leftovers()[0], data, 0o600))
		}
		// The sender has restarted, too.
		into.from = &Packs{Git: packs.Git, Sizer: packs.Sizer,
			May: func(h object.Hash) bool { return slices.Contains(c.published, h) }}
		into.bytes.Store(0)
		err := into.pull(c.want, nil)
		again := into.bytes.Load()
		if err != nil || into.objects() != c.objects || c.resumes != (again < fileSize) || len(into.leftovers()) > 0 {
			t.Errorf("%s: %d objects in %d bytes, leaving %q: %v", c.name, into.objects(), again, into.leftovers(), err)
		}
	}
}

func TestChunksFitTheLine(t *testing.T) {
	for bytesASecond, want := range map[int]int{2_000: minChunk, 32_000: 8_000, 100_000_000: maxChunk} {
		size := firstChunk
		for range 10 {
			size = chunk{asked: size, took: time.Duration(inFlight*size) * time.Second / time.Duration(bytesASecond)}.nextSize(0)
		}
		if size < want-10 || size > want+10 {
			t.Errorf("at %d bytes a second, chunks of %d, want %d", bytesASecond, size, want)
		}
	}
}

func TestALongRoundTripDoesNotShrinkTheChunks(t *testing.T) {
	const trip = 2 * time.Second
	if size := (chunk{asked: firstChunk, took: trip}).nextSize(trip); size <= firstChunk {
		t.Errorf("chunks went from %d to %d bytes", firstChunk, size)
	}
}

func TestAPackRequestPastTheLimitsIsRefused(t *testing.T) {
	packs, published, _ := newPacks(t, 10)
	for name, request := range map[string]packRequest{
		"too many haves":    {Version: packVersion, Size: 9, Pack: &packRange{published, make([]object.Hash, maxHaves+1)}},
		"too large a chunk": {Version: packVersion, Size: maxChunk + 1, Pack: &packRange{Want: published}},
		"a later version":   {Version: packVersion + 1, Size: 9, Pack: &packRange{Want: published}},
		"no such transfer":  {Version: packVersion, Size: 9, ID: "never begun"},
		"an unknown commit": {Version: packVersion, Size: 9, Pack: &packRange{Want: object.Hash{1}}},
	} {
		data, _ := json.Marshal(request)
		if chunk, err := packs.Serve(t.Context(), "peer", data); err == nil || len(chunk) > 0 {
			t.Errorf("%s: %d bytes, %v", name, len(chunk), err)
		}
	}
}

func FuzzPackRequest(f *testing.F) {
	packs, published, held := newPacks(f, 10)
	for _, request := range []packRequest{
		{packVersion, "a", firstChunk, &packRange{published, []object.Hash{{1}}}, nil},
		{packVersion, "b", firstChunk, &packRange{held, []object.Hash{published}}, nil},
		{packVersion, "c", firstChunk, &packRange{Want: published}, &packPrefix{packRange: packRange{Want: held}}},
		{Version: packVersion, ID: "a", Size: 1},
	} {
		data, _ := json.Marshal(request)
		f.Add(data)
	}
	f.Add([]byte(`{"version":2,"size":99,"pack":{"want":"--all","haves":["HEAD"]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		chunk, err := packs.Serve(t.Context(), "peer", data)
		if len(chunk) < offsetSize+12 || binary.BigEndian.Uint64(chunk) > 0 {
			return
		}
		chunk = chunk[offsetSize:]
		// The published commit has three objects, and a pack's header counts them.
		if err != nil || !bytes.HasPrefix(chunk, []byte("PACK\x00\x00\x00\x02\x00\x00\x00")) || chunk[11] > 3 {
			t.Fatalf("it served %q, %v", chunk, err)
		}
	})
}
