package history

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
)

// TextSearch finds the commits after which a file holds some text more times, or fewer, than before. It reads
// a version at most once, and leaves out the catalog and the journal. It is to be closed.
type TextSearch struct {
	Close func()

	reader   *Reader
	text     []byte
	only     Versions
	commits  []*indexed // newest first, and the brain's first commit last
	filtered map[string]bool
	counts   map[object.Hash]int // by blob; or unreadable, or awaited
	trigrams map[object.Hash]trigrams
	learnt   int // how many of the trigrams are new
	unread   map[string]bool
	blobs    *bufio.Reader // git sends the unfiltered versions in the order that they are needed
	raw, out []byte
	original *Original
}

// In place of a count: the filter cannot be run, or git has yet to send the version.
const (
	unreadable = -1
	awaited    = -2
)

// SearchText starts a search of all the notes or, if only is not nil, of one. The reader must be indexed.
func (r *Reader) SearchText(ctx context.Context, text string, only Versions) *TextSearch {
	s := &TextSearch{reader: r, text: []byte(strings.TrimSpace(Searchable(text))), only: only,
		commits:  append(r.index.newestFirst(), &r.index.commits[0]),
		filtered: r.everFiltered(), counts: make(map[object.Hash]int, len(r.index.commits)), unread: map[string]bool{}}
	file := filepath.Join(r.folder, "text.cache")
	s.trigrams, s.counts[object.Hash{}] = readTrigrams(file, len(r.index.commits)), 0
	var wanted bytes.Buffer
	for _, commit := range s.commits {
		for _, c := range commit.changes {
			if !s.searches(commit, c) || !s.streams(c.path) {
				continue
			}
			for _, blob := range [2]object.Hash{c.from, c.to} {
				_, seen := s.counts[blob]
				switch t := s.trigrams[blob]; {
				case seen:
				case t != nil && !t.mayHold(s.text):
					s.counts[blob] = 0
				default:
					s.counts[blob] = awaited
					wanted.WriteString(blob.String() + "\n")
				}
			}
		}
	}
	ctx, stop := context.WithCancel(ctx)
	cmd := r.git.With("GIT_NO_LAZY_FETCH=1").Command(ctx, "cat-file", "--batch=%(objectname) %(objectsize)", "--buffer")
	cmd.Stdin = &wanted
	s.Close = func() {
		stop()
		_ = cmd.Wait()
		if s.learnt > savedAfter {
			writeTrigrams(file, s.trigrams, r.index)
		}
	}
	s.blobs = bufio.NewReaderSize(abort.Must(cmd.StdoutPipe()), 1<<16)
	abort.If(cmd.Start())
	return s
}

// everFiltered has the paths that have a filter under any of the attributes that the brain has had.
func (r *Reader) everFiltered() map[string]bool {
	trees := []object.Hash{r.Graph.Get(r.Head).Tree}
	for _, commit := range r.index.commits {
		if slices.ContainsFunc(commit.changes, func(c change) bool { return path.Base(c.path) == ".gitattributes" }) {
			trees = append(trees, r.Graph.Get(commit.hash).Tree)
		}
	}
	filtered, paths := map[string]bool{}, r.PastPaths()
	for _, tree := range trees {
		for _, name := range paths {
			if !filtered[name] && abort.Must(r.Graph.Contents.Filter(tree, name)) != "" {
				filtered[name] = true
			}
		}
	}
	return filtered
}

func (s *TextSearch) searches(commit *indexed, c change) bool {
	if s.only != nil {
		return slices.Contains(s.only[commit.hash], c.path)
	}
	return !s.reader.brain().Generated(c.path) && !strings.HasPrefix(c.path, ".obsidian/")
}

// streams reports whether the path's blobs are its text. Any other file may be a film, so its size is asked first.
func (s *TextSearch) streams(name string) bool {
	return !s.filtered[name] && (note.IsMarkdown(name) || path.Ext(name) == ".txt")
}

// Commits is the Selection of the commits that added or removed the text. It can be gone through once.
func (s *TextSearch) Commits(yield func(object.Hash, []string) bool) {
	for _, commit := range s.commits {
		paths := s.changedIn(commit)
		switch {
		case len(paths) == 0:
		case len(commit.parents) == 0:
			s.original = &Original{commit.hash, s.reader.Graph.Get(commit.hash).Author.When, paths}
		case !yield(commit.hash, paths):
			return
		}
	}
}

// Original is where the brain's first commit has the text, once Commits has ended. It is nil if nowhere.
func (s *TextSearch) Original() *Original { return s.original }

// Unread lists the files that could not be searched, because their filter cannot be run here.
func (s *TextSearch) Unread() []string { return slices.Sorted(maps.Keys(s.unread)) }

// changedIn lists the files in which the commit added or removed the text. A rename does neither.
func (s *TextSearch) changedIn(commit *indexed) []string {
	var gains map[string]int
	for _, c := range commit.changes {
		if !s.searches(commit, c) {
			continue
		}
		before := s.count(commit, c.path, c.from, true)
		after := s.count(commit, c.path, c.to, false)
		if before != after && before != unreadable && after != unreadable {
			if gains == nil {
				gains = map[string]int{}
			}
			gains[c.path] = after - before
		}
	}
	if len(gains) > 1 && len(commit.parents) > 0 {
		for from, to := range s.reader.moves(s.reader.Graph.Get(commit.hash)) {
			if gains[from]+gains[to] == 0 {
				delete(gains, from)
				delete(gains, to)
			}
		}
	}
	if len(gains) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(gains))
}

// count is how many times the text is in the version that stood at the path before the commit, or after it.
func (s *TextSearch) count(commit *indexed, name string, blob object.Hash, before bool) int {
	if s.streams(name) {
		for s.counts[blob] == awaited {
			s.readBlob()
		}
		return s.counts[blob]
	}
	if blob.IsZero() {
		return 0
	}
	// The same blob says something else through a filter, so it is counted under another key.
	key := object.Sum(object.KindBlob, append(blob[:], name...))
	n, known := s.counts[key]
	if !known {
		tree := s.reader.Graph.Get(commit.hash).Tree
		if before {
			tree = s.reader.Graph.Get(commit.parents[0]).Tree
		}
		n = s.countThroughFilter(tree, name, blob)
		s.counts[key] = n
	}
	return n
}

func (s *TextSearch) countThroughFilter(tree object.Hash, name string, blob object.Hash) int {
	source := s.reader.source
	if abort.Must(source.Contents.Filter(tree, name)) == merge.LFS || abort.Must(source.Store.Size(blob)) > largestText {
		return 0
	}
	content, err := source.Contents.Read(tree, name, blob)
	if errors.Is(err, object.ErrFilter) {
		s.unread[name] = true
		return unreadable
	}
	return s.countIn(abort.Must(content, err))
}

// readBlob counts in the next version that git sends.
func (s *TextSearch) readBlob() {
	header, err := s.blobs.ReadString('\n')
	name, length, _ := strings.Cut(strings.TrimSpace(header), " ")
	size, sizeErr := strconv.Atoi(length)
	if err != nil || sizeErr != nil {
		abort.If(fmt.Errorf("git cannot read a note's version (%q): %w", header, errors.Join(err, sizeErr)))
	}
	blob := abort.Must(object.ParseHash(name))
	if size > largestText {
		abort.Must(s.blobs.Discard(size + 1))
		s.counts[blob] = 0
		return
	}
	s.raw = slices.Grow(s.raw[:0], size+1)[:size+1]
	abort.Must(io.ReadFull(s.blobs, s.raw))
	s.counts[blob] = s.countIn(s.raw[:size])
	if s.trigrams[blob] == nil {
		s.trigrams[blob] = trigramsOf(s.out)
		s.learnt++
	}
}

// countIn leaves the searchable text in s.out.
func (s *TextSearch) countIn(content []byte) int {
	s.out = s.out[:0]
	if !merge.IsBinary(content) {
		s.out = appendSearchable(s.out, content)
	}
	return bytes.Count(s.out, s.text)
}
