package patch

import (
	"path"

	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
)

// alike is how much of its content a file must keep to count as moved, as in git.
const alike = 0.5

// renames gives, for each added file that is a removed one under a new name, that one's index. The surer
// signs are tried first: the same bytes, the same id in the front matter, the same name in another folder.
func (s Set) renames() map[int]int {
	var gone, added []int
	for i, p := range s {
		if !p.To.Exists() {
			gone = append(gone, i)
		} else if !p.From.Exists() {
			added = append(added, i)
		}
	}
	found, used := map[int]int{}, map[int]bool{}
	if len(gone) == 0 || len(added) == 0 {
		return found
	}
	for _, key := range []func(p pair, v Version) string{
		func(p pair, _ Version) string { return p.blob() + path.Base(p.Path) },
		func(p pair, _ Version) string { return p.blob() },
		func(_ pair, v Version) string { return note.Parse([]byte(v.Text)).ID },
		func(p pair, _ Version) string { return path.Base(p.Path) },
	} {
		waiting := map[string][]int{}
		for _, from := range gone {
			if k := key(s[from], s[from].before); k != "" && !used[from] {
				waiting[k] = append(waiting[k], from)
			}
		}
		for _, to := range added {
			k := key(s[to], s[to].after)
			if _, paired := found[to]; !paired && len(waiting[k]) > 0 {
				from := waiting[k][0]
				found[to], used[from], waiting[k] = from, true, waiting[k][1:]
			}
		}
	}
	for _, to := range added {
		if _, paired := found[to]; paired || s[to].after.Text == "" {
			continue
		}
		best, score := -1, alike
		for _, from := range gone {
			if used[from] || s[from].before.Text == "" {
				continue
			}
			if similarity := merge.Similarity([]byte(s[from].before.Text), []byte(s[to].after.Text)); similarity >= score {
				best, score = from, similarity
			}
		}
		if best >= 0 {
			found[to], used[best] = best, true
		}
	}
	return found
}

// blob names the content of a file that was added or removed.
func (p pair) blob() string {
	if p.To.Exists() {
		return p.To.Hash.String()
	}
	return p.From.Hash.String()
}
