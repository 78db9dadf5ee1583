package repo

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/object"
)

// idIndex has a line for each commit under tip that carries ids: its hash, and then its id trailers in
// lower case. It is kept in a file, so that finding an old operation does not mean reading every commit.
type idIndex struct {
	sync.Mutex
	tip    object.Hash
	lines  [][]byte
	loaded bool
	stale  int // commits that the file lacks
	// found has the answers for this tip: one undo asks the same several times.
	found map[string][]object.Hash
}

const (
	idsHeader = "cabecao-node ids 1 "
	// idsStale is how many commits the file may lack before it is written again.
	idsStale = 200
)

// Search lists the commits under tip whose Cabecao-Op, -Session or -Reverts trailer, name included, holds
// the text in any letter case. It may list a few others.
func (r *Repo) Search(tip object.Hash, text string) ([]object.Hash, error) {
	x := &r.ids
	x.Lock()
	defer x.Unlock()
	if err := r.index(tip); err != nil {
		return nil, err
	}
	found, known := x.found[text]
	if known {
		return slices.Clone(found), nil
	}
	needle := []byte(strings.ToLower(text))
	for _, lines := range x.lines {
		for at := 0; at < len(lines); {
			hit := bytes.Index(lines[at:], needle)
			if hit < 0 {
				break
			}
			start := bytes.LastIndexByte(lines[:at+hit], '\n') + 1
			line, _, _ := bytes.Cut(lines[start:], []byte("\n"))
			id, _, _ := bytes.Cut(line, []byte(" "))
			h, err := object.ParseHash(string(id))
			if err != nil {
				_ = os.Remove(r.Scratch("ids"))
				return nil, fmt.Errorf("the index of ids was damaged, and is made again at the next start: %w", err)
			}
			found, at = append(found, h), start+len(line)+1
		}
	}
	x.found[text] = slices.Clone(found)
	return found, nil
}

func (r *Repo) index(tip object.Hash) error {
	x := &r.ids
	if !x.loaded {
		file, _ := os.ReadFile(r.Scratch("ids"))
		header, lines, _ := bytes.Cut(file, []byte("\n"))
		x.tip, _ = object.ParseHash(strings.TrimPrefix(string(header), idsHeader))
		x.lines, x.loaded, x.stale = [][]byte{lines}, true, 0
	}
	if x.tip != tip || x.found == nil {
		x.found = map[string][]object.Hash{}
	}
	if x.tip == tip {
		return nil
	}
	lines, count, err := r.readIDs(x.tip.String() + "..." + tip.String())
	if err != nil { // there is no index, or the branch has not just grown since
		lines, count, err = r.readIDs(tip.String())
		if err != nil {
			return err
		}
		x.lines, x.stale = nil, 0
	}
	x.tip, x.lines, x.stale = tip, append(x.lines, lines), x.stale+count
	if x.stale > idsStale && os.MkdirAll(r.Scratch(), 0o777) == nil {
		// Failing to write it only costs time.
		header := []byte(idsHeader + tip.String() + "\n")
		_ = durable.Replace(r.Scratch("ids"), append(header, slices.Concat(x.lines...)...))
		x.stale = 0
	}
	return nil
}

// readIDs gives the index's lines for a range of commits. It fails if the range's left side has any.
func (r *Repo) readIDs(commits string) (lines []byte, count int, err error) {
	if strings.HasPrefix(commits, object.Hash{}.String()) {
		return nil, 0, os.ErrNotExist
	}
	out, err := r.Git.Pipe(context.Background(), nil, "rev-list", "--left-right", "--no-commit-header",
		"--format=%x00%m%H%n%B", commits, "--")
	for record := range bytes.SplitSeq(out, []byte{0}) {
		first, message, _ := bytes.Cut(record, []byte("\n"))
		if len(first) == 0 {
			continue
		} else if first[0] == '<' {
			return nil, 0, os.ErrInvalid
		}
		count++
		lines = append(lines, first[1:]...)
		for line := range bytes.Lines(bytes.ToLower(message)) {
			key, _, _ := bytes.Cut(line, []byte(":"))
			if slices.Contains([]string{"cabecao-op", "cabecao-session", "cabecao-reverts"}, string(key)) {
				lines = append(append(lines, ' '), bytes.TrimSpace(line)...)
			}
		}
		lines = append(lines, '\n')
	}
	return lines, count, err
}

// Rest gives back the memory that searches took.
func (r *Repo) Rest() {
	r.ids.Lock()
	defer r.ids.Unlock()
	r.ids.lines, r.ids.found, r.ids.loaded = nil, nil, false
}
