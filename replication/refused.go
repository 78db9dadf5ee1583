package replication

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cabecao-node/internal/object"
)

// How hosts turn down files, as opposed to a person or a branch.
var (
	tooLarge = anyOf(`GH001`, `(?:file|object|pack|push|blob)s?\b.*(?:exceed|too (?:large|big)|larger than|size limit)`,
		`max(?:imum)? (?:allowed )?(?:file|push) size`, `(?:HTTP|returned error:) 413\b`, `size must be less than`)
	forbidden = anyOf(`secret`, `push protection`, `GH008`, `file (?:name|path|extension)`, `prohibited`, `blacklisted`,
		`restricted`, `\bleaks?\b`)
	// overQuota is about the whole repository: no one file is to blame, and the person can make room.
	overQuota = anyOf(`quota`, `repository.{0,30}\b(?:size|storage|over)\b`, `storage limit`, `budget`)
	// aside is a line that may name a file which the host does take, or that holds only addresses and refs.
	aside = anyOf(`^(?:remote: *)?(?:warning|hint):.*`, `^To .*`, `^error: failed to push.*`,
		`\[remote rejected\].*? \(`, `\w+://\S+`)
)

// refusal returns the files for which the remote turned down a push, or nil if that is not what it did.
func (r *Remote) refusal(ctx context.Context, said string, head, lease object.Hash) *RefusedError {
	if !strings.Contains(said, "remote:") && !strings.Contains(said, "HTTP 413") {
		return nil
	}
	words := aside.ReplaceAllString(said, "")
	large := tooLarge.MatchString(words)
	if !large && !forbidden.MatchString(words) {
		return nil
	}
	files, err := r.addedFiles(ctx, head, lease)
	if err != nil {
		return nil
	}
	blamed := named(words, files)
	if len(blamed) == 0 && large && !overQuota.MatchString(words) {
		blamed = r.largest(ctx, files)
	}
	return newRefusedError(said, blamed, files)
}

// newRefusedError names the blobs by every path that they have. With none, it returns nil.
func newRefusedError(said string, blobs []object.Hash, files map[object.Hash][]string) *RefusedError {
	if len(blobs) == 0 {
		return nil
	}
	slices.SortFunc(blobs, func(a, b object.Hash) int { return slices.Compare(a[:], b[:]) })
	refused := &RefusedError{Reason: reason(said), Blobs: slices.Compact(blobs)}
	for _, blob := range refused.Blobs {
		refused.Paths = append(refused.Paths, files[blob]...)
	}
	refused.Paths = slices.Compact(slices.Sorted(slices.Values(refused.Paths)))
	return refused
}

// addedFiles returns each blob that the push would add, with every path that it has in the new commits.
func (r *Remote) addedFiles(ctx context.Context, head, lease object.Hash) (map[object.Hash][]string, error) {
	added, err := r.listBlobs(ctx, commits(head, lease))
	if err != nil {
		return nil, err
	}
	list, err := r.Repo.Git.Pipe(ctx, nil, "rev-list", commits(head, lease), "--")
	if err != nil {
		return nil, err
	}
	out, err := r.Repo.Git.Pipe(ctx, list, "diff-tree", "--stdin", "-r", "-c", "--root", "--raw", "-z",
		"--no-commit-id")
	files := map[object.Hash][]string{}
	// A change is ":MODES… IDS… STATUS", where the last id is the new one, and then its path.
	for fields := strings.Split(string(out), "\x00"); len(fields) > 1; fields = fields[2:] {
		change := strings.Fields(fields[0])
		if blob, _ := object.ParseHash(change[len(change)-2]); added[blob] != "" {
			files[blob] = append(files[blob], fields[1])
		}
	}
	return files, err
}

// named returns the blobs that the text names by id and, for a path that it gives no id for, all at that path.
func named(text string, files map[object.Hash][]string) (blobs []object.Hash) {
	versions := map[string][]object.Hash{}
	for blob, paths := range files {
		for _, path := range paths {
			versions[path] = append(versions[path], blob)
		}
		if strings.Contains(text, blob.String()) {
			blobs = append(blobs, blob)
		}
	}
	hasID := func(blob object.Hash) bool { return strings.Contains(text, blob.String()) }
	// The longest go first, so that "raw/a b.pdf" is not also taken for "b.pdf".
	for _, path := range slices.SortedFunc(maps.Keys(versions), func(a, b string) int { return len(b) - len(a) }) {
		if !strings.Contains(text, path) {
			continue
		}
		mention, err := regexp.Compile("(?m)(?:^|[\\s'\"`(])" + regexp.QuoteMeta(path) +
			"(?:$|[\\s'\"`):,]|\\.(?:\\s|$))")
		if err != nil || !mention.MatchString(text) {
			continue
		}
		text = mention.ReplaceAllString(text, " ")
		if !slices.ContainsFunc(versions[path], hasID) {
			blobs = append(blobs, versions[path]...)
		}
	}
	return blobs
}

// largest returns the largest blob, unless it is so small a part of the push that leaving it out cannot help.
func (r *Remote) largest(ctx context.Context, files map[object.Hash][]string) []object.Hash {
	reader := r.Repo.Reader(ctx)
	defer reader.Close()
	var total int64
	sizes := map[object.Hash]int64{}
	for blob := range files {
		sizes[blob], _ = reader.Size(blob)
		total += sizes[blob]
	}
	if total == 0 {
		return nil
	}
	largest := slices.MaxFunc(slices.Collect(maps.Keys(sizes)), func(a, b object.Hash) int {
		return cmp.Or(cmp.Compare(sizes[a], sizes[b]), slices.Compare(a[:], b[:]))
	})
	if sizes[largest] < total/20 {
		return nil
	}
	return []object.Hash{largest}
}
