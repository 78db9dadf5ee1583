package replication

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cabecao-node/internal/disk"
	"cabecao-node/internal/durable"
	"cabecao-node/internal/object"
	"cabecao-node/replication/roster"
)

const (
	inFlight   = 4
	minChunk   = 4 << 10
	firstChunk = 32 << 10
	// queueTime is how long the chunks in flight should take to come, and so how long an event waits behind them.
	queueTime = time.Second
)

// Requester sends a request to one peer.
type Requester func(ctx context.Context, data []byte) ([]byte, error)

// Pull fetches into the repository every object under want that is not under the haves. It calls progress
// with the bytes so far. What has come is kept if it fails, and the next Pull from that peer goes on from
// there, even for another commit. One runs at a time for each peer.
func (p *Packs) Pull(ctx context.Context, from roster.Key, request Requester, want object.Hash, haves []object.Hash,
	progress func(int64)) error {
	objects, err := p.Git.Run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return err
	}
	// Git's own cleaning removes a file so named once it is two weeks old.
	name := filepath.Join(objects, "tmp_peer_"+from.Short())
	for {
		file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o666)
		if err != nil {
			return &StoreError{err.Error()}
		}
		d := download{file: file, request: request, progress: progress}
		err = d.run(ctx, packRange{want, haves[:min(len(haves), maxHaves)]}, p.unfinished(file))
		_, diskFailed := errors.AsType[*StoreError](err)
		resumable := err != nil && d.size > 0 && !diskFailed
		if err == nil {
			err = p.index(ctx, name, io.NewSectionReader(file, d.start, d.size))
		}
		_ = file.Close()
		if !resumable {
			err = errors.Join(err, disk.Remove(name))
		}
		if err != nil || d.pack.Want == want {
			return err
		}
		haves = append([]object.Hash{d.pack.Want}, haves...)
	}
}

// unfinished reads what an earlier Pull left: a line that says which pack it is, and the pack's first bytes.
// It returns nil if there is nothing to go on from.
func (p *Packs) unfinished(file *os.File) *packPrefix {
	var prefix packPrefix
	in := bufio.NewReader(file)
	line, err := in.ReadBytes('\n')
	if err != nil || json.Unmarshal(line, &prefix.packRange) != nil || len(prefix.Haves) > maxHaves {
		return nil
	}
	if _, err := p.Size(prefix.Want); err == nil {
		return nil // it has come another way
	}
	if prefix.Size, prefix.Sum, err = checksum(in); err != nil || prefix.Size == 0 {
		return nil
	}
	return &prefix
}

// download is one pack on its way into a file.
type download struct {
	file     *os.File
	request  Requester
	progress func(int64)

	id          string
	pack        packRange
	start, size int64 // where the pack begins in the file, and how much of it is there
}

// chunk is the outcome of one request.
type chunk struct {
	offset int64
	data   []byte
	asked  int
	took   time.Duration
	err    error
}

func (c chunk) isLast() bool { return len(c.data) < c.asked }

// nextSize fits the chunks to the line, by how long this one took behind the others in flight. The quickest reply so
// far stands for the round trip, which smaller chunks would not shorten.
func (c chunk) nextSize(quickest time.Duration) int {
	factor := min(2, (quickest+queueTime).Seconds()/c.took.Seconds())
	return max(minChunk, min(maxChunk, int(float64(c.asked)*factor)))
}

func (d *download) ask(ctx context.Context, request packRequest) chunk {
	ctx, cancel := context.WithTimeout(ctx, chunkPatience)
	defer cancel()
	request.Version, request.ID = packVersion, d.id
	data, _ := json.Marshal(request)
	began := time.Now()
	reply, err := d.request(ctx, data)
	if err != nil {
		return chunk{err: err}
	}
	if len(reply) < offsetSize {
		return chunk{err: errors.New("a malformed part of a pack")}
	}
	offset := int64(binary.BigEndian.Uint64(reply))
	return chunk{offset: offset, data: reply[offsetSize:], asked: request.Size, took: time.Since(began)}
}

// run gets the rest of the earlier pack if the peer still makes the same one, and otherwise the wanted one.
func (d *download) run(ctx context.Context, wanted packRange, earlier *packPrefix) error {
	d.id = rand.Text()
	if earlier != nil {
		d.pack, d.size = earlier.packRange, earlier.Size
	}
	first := d.ask(ctx, packRequest{Size: firstChunk, Pack: &wanted, Resume: earlier})
	if first.err != nil {
		return first.err
	}
	if first.offset == 0 {
		d.pack, d.size = wanted, 0
	}
	line, _ := json.Marshal(d.pack)
	d.start = int64(len(line)) + 1
	_, err := d.file.WriteAt(append(line, '\n'), 0)
	if err = errors.Join(err, d.file.Truncate(d.start+d.size)); err != nil {
		return &StoreError{err.Error()}
	}
	return d.receive(ctx, first)
}

// receive keeps several requests in flight, and writes their replies in the pack's order.
func (d *download) receive(ctx context.Context, first chunk) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	replies, early := make(chan chunk, inFlight), map[int64][]byte{}
	size, more := max(minChunk, first.nextSize(0)/inFlight), true
	quickest := first.took
	replies <- first
	for waiting := 1; waiting > 0; {
		c := <-replies
		waiting--
		if len(c.data) > 0 {
			early[c.offset] = c.data
		}
		if failure := cmp.Or(c.err, d.write(early)); failure != nil && err == nil {
			err = failure
			cancel()
		}
		more = more && err == nil && !c.isLast()
		if more && c.offset != first.offset { // the first had the line to itself
			quickest = min(quickest, c.took)
			size = c.nextSize(quickest)
		}
		for ; more && waiting < inFlight; waiting++ {
			request := packRequest{Size: size}
			go func() { replies <- d.ask(ctx, request) }()
		}
	}
	return err
}

// write moves to the file the chunks that are next.
func (d *download) write(early map[int64][]byte) error {
	for early[d.size] != nil {
		data := early[d.size]
		delete(early, d.size)
		if _, err := d.file.WriteAt(data, d.start+d.size); err != nil {
			return &StoreError{err.Error()}
		}
		d.size += int64(len(data))
		d.progress(d.size)
	}
	return nil
}

// index has git check a pack and complete it beside the download, and then puts it among the repository's.
func (p *Packs) index(ctx context.Context, download string, pack io.Reader) error {
	clean := func() {
		_ = os.Remove(download + ".pack")
		_ = os.Remove(download + ".idx")
	}
	clean() // git would not write over those of a run that was killed
	defer clean()
	cmd := p.Git.Command(ctx, inLittleMemory("-c", "pack.writeReverseIndex=false",
		"-c", "core.fsync=pack,pack-metadata", "index-pack", "--stdin", "--fix-thin", download+".pack")...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = pack, &stderr
	out, err := cmd.Output()
	if blame := ownDisk.FindString(stderr.String()); err != nil && blame != "" {
		return &StoreError{blame}
	} else if err != nil {
		return fmt.Errorf("storing a peer's commits: %s (%w)", reason(stderr.String()), err)
	}
	id := strings.TrimSpace(strings.TrimPrefix(string(out), "pack"))
	if err := install(download, filepath.Join(filepath.Dir(download), "pack", "pack-"+id)); err != nil {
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
		if err := disk.Rename(from+ending, to+ending); err != nil {
			// Windows does not replace the same pack while git reads it.
			if _, missing := os.Stat(to + ending); missing != nil {
				return err
			}
		}
	}
	return durable.Sync(filepath.Dir(to))
}
