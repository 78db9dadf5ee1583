package replication

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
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

func TestAPackComesWholeOrNotAtAll(t *testing.T) {
	packs, published, held := newPacks(t, 3*chunkSize)
	for _, c := range []struct {
		name  string
		want  object.Hash
		spoil func(chunk []byte) ([]byte, error)
	}{
		{"whole", published, nil},
		{"not published", held, nil},
		{"cut off", published, func(chunk []byte) ([]byte, error) { return nil, errors.New("gone") }},
		{"short", published, func(chunk []byte) ([]byte, error) { return chunk[:100], nil }},
		{"changed", published, func(chunk []byte) ([]byte, error) { chunk[9] ^= 1; return chunk, nil }},
	} {
		into, requests := newRepository(t), 0
		err := Pull(t.Context(), into, func(_ context.Context, data []byte) ([]byte, error) {
			chunk, err := packs.Serve(t.Context(), "peer", data)
			if requests++; requests == 2 && c.spoil != nil {
				return c.spoil(chunk)
			}
			return chunk, err
		}, c.want, nil, func(int64) {})
		objects := len(strings.Fields(run(t, into, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")))
		if whole := c.name == "whole"; whole != (err == nil) || whole && (objects != 3 || requests != 4) || !whole && objects > 0 {
			t.Errorf("%s: %d objects after %d requests: %v", c.name, objects, requests, err)
		}
		for _, pattern := range []string{".git/objects/tmp_*", ".git/objects/pack/tmp_*"} {
			if left, _ := filepath.Glob(filepath.Join(into.Dir, pattern)); len(left) > 0 {
				t.Errorf("%s: it left %q", c.name, left)
			}
		}
	}
}

func TestAPackRequestPastTheLimitsIsRefused(t *testing.T) {
	packs, published, _ := newPacks(t, 10)
	for name, request := range map[string]packRequest{
		"too many haves":    {Version: packVersion, Want: published, Haves: slices.Repeat([]object.Hash{{1}}, maxHaves+1)},
		"a later version":   {Version: packVersion + 1, Want: published},
		"no such transfer":  {Version: packVersion, ID: "never begun"},
		"an unknown commit": {Version: packVersion, Want: object.Hash{1}},
	} {
		data, _ := json.Marshal(request)
		if chunk, err := packs.Serve(t.Context(), "peer", data); err == nil || len(chunk) > 0 {
			t.Errorf("%s: %d bytes, %v", name, len(chunk), err)
		}
	}
}

func FuzzPackRequest(f *testing.F) {
	packs, published, held := newPacks(f, 10)
	for _, request := range []packRequest{{packVersion, "a", published, []object.Hash{{1}}}, {packVersion, "b", held, []object.Hash{published}}, {Version: packVersion, ID: "a"}} {
		data, _ := json.Marshal(request)
		f.Add(data)
	}
	f.Add([]byte(`{"version":1,"want":"--all","haves":["HEAD"]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		chunk, err := packs.Serve(t.Context(), "peer", data)
		if len(chunk) == 0 {
			return
		}
		// The published commit has three objects, and a pack's header counts them.
		if err != nil || !bytes.HasPrefix(chunk, []byte("PACK\x00\x00\x00\x02\x00\x00\x00")) || chunk[11] > 3 {
			t.Fatalf("it served %q, %v", chunk, err)
		}
	})
}
