package repo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"

	"cabecao-node/internal/object"
	"cabecao-node/internal/testbed/expect"
	"cabecao-node/internal/testbed/plain"
)

func (c clone) stream(h object.Hash) ([]byte, error) {
	stream, err := c.Open(h)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return io.ReadAll(stream)
}

func TestAnObjectReadsTheSameAsDraftLooseAndPacked(t *testing.T) {
	for _, lines := range []int{0, 1, 2000, cacheBytes / 4} {
		c, data := newClone(t), bytes.Repeat([]byte("line\n"), lines)
		h, _ := c.Write(object.KindBlob, data)
		check := func(where string) {
			_, read, readErr := c.Read(h)
			streamed, streamErr := c.stream(h)
			size, sizeErr := c.Size(h)
			expect.NoError(t, errors.Join(readErr, streamErr, sizeErr))
			if !bytes.Equal(read, data) || !bytes.Equal(streamed, data) || size != int64(len(data)) {
				t.Fatalf("%s: of %d bytes, read %d, streamed %d, size %d", where, len(data), len(read), len(streamed), size)
			}
			c.recent, c.older = object.Memory{}, nil
		}
		check("draft")
		expect.NoError(t, c.Keep(h))
		check("loose")
		info, err := os.Stat(c.loosePath(h))
		expect.NoError(t, err)
		if info.Size() > int64(max(diskBlock, len(data)/10)) {
			t.Errorf("%d bytes take %d on the disk", len(data), info.Size())
		}
		c.Run("tag", "kept", h.String())
		c.Run("repack", "-adq")
		check("packed")
	}
}

func TestAStreamFailsForAnObjectThatIsMissingOrCutShort(t *testing.T) {
	c := newClone(t)
	if _, err := c.stream(object.Hash{1}); !errors.Is(err, object.ErrMissing) {
		t.Errorf("missing: %v", err)
	}
	h, _ := c.Write(object.KindBlob, make([]byte, 2*cacheBytes))
	expect.NoError(t, errors.Join(c.Keep(h), os.Chmod(c.loosePath(h), 0o666), os.Truncate(c.loosePath(h), 2000)))
	if data, err := c.stream(h); err == nil {
		t.Errorf("cut short: %d bytes and no error", len(data))
	}
}

func TestReadingAheadPastAMissingObjectLeavesEveryAnswerRight(t *testing.T) {
	clone, want := plain.New(t), map[object.Hash]string{}
	var hashes []object.Hash
	for n := range 150 {
		text := fmt.Sprintln("note", n)
		h := object.Sum(object.KindBlob, []byte(text))
		if hashes = append(hashes, h); n != 70 {
			clone.Save(fmt.Sprint(n, ".md"), text)
			want[h] = text
		}
	}
	clone.Run("add", "-A")
	clone.Run("commit", "-qm", "notes")
	clone.Run("repack", "-adq")
	r, err := Open(t.Context(), clone.Dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if r.ReadAhead(hashes); len(r.recent) < 70 {
		t.Errorf("only %d objects were read ahead", len(r.recent))
	}
	for _, h := range hashes {
		if _, data, err := r.Read(h); string(data) != want[h] || (err == nil) != (want[h] != "") {
			t.Errorf("%s is %q, want %q: %v", h, data, want[h], err)
		}
	}
}
