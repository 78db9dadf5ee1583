package merge

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
)

// Renames finds the renames among the changes of one commit, which lead from one tree to another.
// A rename is a removal and an addition of a file with text of its own. The surer signs are tried first:
// the same bytes, the same id in the front matter, then most of the same text.
func Renames(s object.Store, contents object.Contents, from, to object.Hash, changes []object.Change) (Moves, error) {
	f := finder{store: s, contents: contents, from: from, moves: Moves{}}
	for _, c := range changes {
		_, isCopy := note.CopyOf(c.Path) // A conflict copy is where a note lost its path, not where it went.
		switch {
		case c.From.Mode.IsFile() && !c.To.Exists() && !blankBlobs[c.From.Hash]:
			f.gone = append(f.gone, &candidate{path: c.Path, tree: from, blob: c.From.Hash})
		case c.To.Mode.IsFile() && !c.From.Exists() && !isCopy && !inTrash(c.Path):
			f.added = append(f.added, &candidate{path: c.Path, tree: to, blob: c.To.Hash})
		}
	}
	// A folder's move is settled here, without reading a file.
	f.pair(func(c *candidate) string { return c.blob.String() + path.Base(c.path) }, nil)
	if len(f.gone) == 0 || len(f.added) == 0 {
		return f.moves, nil
	}
	for _, c := range slices.Concat(f.gone, f.added) {
		if err := f.describe(c); err != nil {
			return nil, err
		}
	}
	f.pair(func(c *candidate) string { return c.sum }, func(old, added *candidate) bool {
		return len(old.lines) > 0 || !otherDay(old.path, added.path)
	})
	f.pair(func(c *candidate) string { return c.id }, func(old, added *candidate) bool {
		return !otherDay(old.path, added.path)
	})
	if err := f.dropTemplates(); err != nil {
		return nil, err
	}
	f.pair(func(c *candidate) string { return path.Base(c.path) }, func(old, added *candidate) bool {
		if len(old.lines)+len(added.lines) == 0 { // Such as a list of tasks: its name vouches for it.
			return overlap(old.outline, added.outline) >= alike && !otherDay(old.path, added.path)
		}
		return likeness(old, added) >= alike && !otherDay(old.path, added.path)
	})
	f.pairByText()
	return f.moves, nil
}

const (
	// alike is how much of its text a file must keep to count as moved, as in git.
	alike = 0.5
	// mostTried bounds how many files one file is compared with, which keeps the search linear.
	mostTried = 8
	// paragraph is the length from which a line is compared by its sentences: one new word must not change all of it.
	paragraph = 80
)

var (
	blankBlobs = map[object.Hash]bool{
		object.Sum(object.KindBlob, nil):            true,
		object.Sum(object.KindBlob, []byte("\n")):   true,
		object.Sum(object.KindBlob, []byte("\r\n")): true,
		object.Sum(object.KindBlob, []byte(bom)):    true,
	}
	dayInName = regexp.MustCompile(`(\d{4}[-_./]?(?:\d\d[-_./]?\d\d|W\d\d))|(\d\d[-_.]\d\d[-_.]\d{4})`)
	// outline matches the lines that a template is made of: headings, unticked tasks and empty fields.
	outline     = regexp.MustCompile(`^(#+ .*|[-*+] \[ \].*|.*:[*_]*|[^\pL\pN]*)$`)
	sentenceEnd = regexp.MustCompile(`[.;!?] +|[。；！？]`)
	digits      = regexp.MustCompile(`\d+`)
)

func inTrash(name string) bool { return strings.Contains("/"+name, "/.trash/") }

// otherDay reports whether two paths are named for different dates, written in the same order.
func otherDay(a, b string) bool {
	x, y := dayInName.FindStringSubmatch(a), dayInName.FindStringSubmatch(b)
	if x == nil || y == nil || (x[1] == "") != (y[1] == "") {
		return false
	}
	return strings.Join(digits.FindAllString(x[0], -1), "") != strings.Join(digits.FindAllString(y[0], -1), "")
}

// candidate is a file that was removed or added.
type candidate struct {
	path       string
	tree, blob object.Hash
	sum, id    string          // Of its content, and from its front matter. Both are empty for a blank file.
	lines      map[string]bool // Its own text.
	outline    map[string]bool // Its other lines.
}

type finder struct {
	store       object.Store
	contents    object.Contents
	from        object.Hash
	gone, added []*candidate // Those not yet paired.
	moves       Moves
}

func (f *finder) describe(c *candidate) error {
	data, err := readContent(f.contents, c.tree, c.path, c.blob)
	if errors.Is(err, object.ErrFilter) {
		c.sum = c.blob.String()
		return nil
	}
	if err != nil {
		return err
	}
	if IsBinary(data) {
		c.sum = object.Sum(object.KindBlob, data).String()
		return nil
	}
	text := lf(strings.TrimPrefix(string(data), bom))
	if isBlank(text) {
		return nil
	}
	c.sum, c.id = object.Sum(object.KindBlob, []byte(text)).String(), note.Parse(data).ID
	c.lines, c.outline = map[string]bool{}, map[string]bool{}
	for line := range strings.Lines(splitNote(text).body) {
		line = strings.TrimSpace(line)
		switch {
		case outline.MatchString(line):
			c.outline[line] = true
		case len(line) < paragraph:
			c.lines[line] = true
		default:
			maps.Copy(c.lines, setOf(sentenceEnd.Split(line, -1)))
		}
	}
	delete(c.lines, "")
	return nil
}

// pair joins files that have the same key, unless it is empty or fits refuses them.
func (f *finder) pair(key func(*candidate) string, fits func(old, added *candidate) bool) {
	waiting := map[string][]*candidate{}
	for _, c := range f.added {
		waiting[key(c)] = append(waiting[key(c)], c)
	}
	delete(waiting, "")
	for _, old := range f.gone {
		queue := waiting[key(old)]
		i := slices.IndexFunc(queue[:min(len(queue), mostTried)], func(c *candidate) bool {
			return fits == nil || fits(old, c)
		})
		if i >= 0 {
			f.moves[old.path] = queue[i].path
			queue[i] = queue[0]
			waiting[key(old)] = queue[1:]
		}
	}
	taken := f.moves.Reversed()
	f.gone = slices.DeleteFunc(f.gone, func(c *candidate) bool { return f.moves[c.path] != "" })
	f.added = slices.DeleteFunc(f.added, func(c *candidate) bool { return taken[c.path] != "" })
}

// dropTemplates takes out of each file's own text the lines that a few notes beside the removed ones have too.
func (f *finder) dropTemplates() error {
	if len(f.added) == 0 {
		return nil
	}
	gone, folders := map[string]bool{}, map[string]bool{}
	for _, c := range f.gone {
		gone[c.path], folders[path.Dir(c.path)] = true, true
	}
	shared := map[string]bool{}
	for folder := range folders {
		entries, err := list(f.store, f.from, folder)
		if err != nil {
			return err
		}
		entries = slices.DeleteFunc(entries, func(e object.Named) bool {
			name := path.Join(folder, e.Name)
			_, isCopy := note.CopyOf(name)
			return !e.Mode.IsFile() || path.Ext(name) != ".md" || isCopy || gone[name] || f.moves[name] != ""
		})
		for _, e := range entries[max(0, len(entries)-mostTried):] {
			other := candidate{path: path.Join(folder, e.Name), tree: f.from, blob: e.Hash}
			if err := f.describe(&other); err != nil {
				return err
			}
			maps.Copy(shared, other.lines)
		}
	}
	for _, c := range slices.Concat(f.gone, f.added) {
		maps.DeleteFunc(c.lines, func(line string, _ bool) bool { return shared[line] })
	}
	return nil
}

// list reads a folder of a tree. It is empty if there is no such folder.
func list(s object.Store, tree object.Hash, folder string) ([]object.Named, error) {
	if folder == "." {
		return object.ReadTree(s, tree)
	}
	entry, err := object.Lookup(s, tree, folder)
	if err != nil || entry.Mode != object.Dir {
		return nil, err
	}
	return object.ReadTree(s, entry.Hash)
}

// pairByText joins the files that are most alike, finding them by the lines that few of them have.
func (f *finder) pairByText() {
	holders := map[string][]*candidate{}
	for _, c := range f.added {
		for line := range c.lines {
			holders[line] = append(holders[line], c)
		}
	}
	type match struct {
		from, to string
		score    float64
	}
	var matches []match
	for _, old := range f.gone {
		common := map[*candidate]int{}
		for line := range old.lines {
			if len(holders[line]) <= mostTried {
				for _, c := range holders[line] {
					common[c] += len(line)
				}
			}
		}
		likely := slices.SortedFunc(maps.Keys(common), func(a, b *candidate) int {
			return cmp.Or(common[b]-common[a], strings.Compare(a.path, b.path))
		})
		for _, c := range likely[:min(len(likely), mostTried)] {
			if !otherDay(old.path, c.path) {
				matches = append(matches, match{old.path, c.path, likeness(old, c)})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.score, a.score) })
	taken := map[string]bool{}
	for _, m := range matches {
		if m.score >= alike && f.moves[m.from] == "" && !taken[m.to] {
			f.moves[m.from], taken[m.to] = m.to, true
		}
	}
}

// likeness is the share of the larger file's own text that both have. Notes with two ids have none.
func likeness(a, b *candidate) float64 {
	if a.id != "" && b.id != "" && a.id != b.id {
		return 0
	}
	return overlap(a.lines, b.lines)
}

func overlap(a, b map[string]bool) float64 {
	sizeA, sizeB, common := 0, 0, 0
	for line := range a {
		sizeA += len(line)
		if b[line] {
			common += len(line)
		}
	}
	for line := range b {
		sizeB += len(line)
	}
	return float64(common) / float64(max(sizeA, sizeB, 1))
}
