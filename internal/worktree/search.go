package worktree

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"cabecao-node/internal/background"
	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
	"cabecao-node/internal/secrets"
)

// searches is what is known of the published history's content. A search of it all takes seconds in a big brain,
// so it runs in the background, and later ones read only what has been published since.
type searches struct {
	pool *background.Pool[bool]
	by   map[string]*search
}

type search struct {
	// under is the tips being searched, and past those under which nothing was found.
	under, past []object.Hash
	found       bool
}

func newSearches() searches { return searches{background.NewPool[bool](), map[string]*search{}} }

// HasSecret reports whether some file under the tips has that value where the scan takes it for a secret.
func (t *Tree) HasSecret(tips []object.Hash, value string) (bool, error) {
	return t.search("secret "+value, tips, func(ctx context.Context, revisions []string) (bool, error) {
		return t.findSecret(ctx, revisions, value)
	})
}

// HasBlob reports whether some commit under the tips has that blob.
func (t *Tree) HasBlob(tips []object.Hash, blob object.Hash) (bool, error) {
	return t.search("blob "+blob.String(), tips, func(ctx context.Context, revisions []string) (bool, error) {
		out, err := t.Git.Run(ctx, slices.Concat([]string{"log", "-1", "--format=%H", "--no-show-signature", "--no-patch", "-m",
			"--find-object=" + blob.String()}, revisions, []string{"--"})...)
		return out != "", err
	})
}

// ForgetSearches is for when published history has been dropped.
func (t *Tree) ForgetSearches() { clear(t.searches.by) }

// search gives a *background.Pending until it has an answer. It waits a moment for one that has only a little
// to read, so that a problem does not go and come back with each commit.
func (t *Tree) search(what string, tips []object.Hash, find func(context.Context, []string) (bool, error)) (bool, error) {
	tips = slices.DeleteFunc(slices.Clone(tips), object.Hash.IsZero)
	if t.searches.by[what] == nil {
		t.searches.by[what] = &search{}
	}
	s := t.searches.by[what]
	for !s.found && len(tips) > 0 && !slices.Equal(tips, s.past) {
		if s.under == nil {
			s.under = tips
		}
		var revisions []string
		for _, tip := range s.under {
			revisions = append(revisions, tip.String())
		}
		for _, tip := range s.past {
			revisions = append(revisions, "^"+tip.String())
		}
		patience, cancel := context.WithTimeout(context.Background(), time.Duration(min(len(s.past), 1))*time.Second)
		found, err := t.searches.pool.Get(patience.Done(), fmt.Sprint(what, revisions), func(ctx context.Context) (bool, error) {
			return find(ctx, revisions)
		})
		cancel()
		switch {
		case err != nil:
			return false, err
		case found:
			s.found = true
		default:
			s.past, s.under = s.under, nil
		}
	}
	return s.found, nil
}

func (t *Tree) findSecret(ctx context.Context, revisions []string, value string) (bool, error) {
	listing, err := t.Git.Pipe(ctx, nil, slices.Concat([]string{"rev-list", "--objects", "--filter=object:type=blob",
		"--filter=blob:limit=8m", "--filter-provided-objects"}, revisions, []string{"--"})...)
	if err != nil {
		return false, err
	}
	// The journal and the catalog are long, have a version for each commit, and only repeat titles.
	var wanted bytes.Buffer
	for line := range bytes.Lines(listing) {
		if _, name, _ := strings.Cut(strings.TrimSpace(string(line)), " "); name != config.Journal && path.Base(name) != "index.md" {
			wanted.Write(line)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	cmd := t.Git.Command(ctx, "cat-file", "--buffer", "--batch=%(objectsize) %(rest)")
	cmd.Stdin = &wanted
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	defer func() { cancel(); _ = cmd.Wait() }()
	for blobs := bufio.NewReader(out); err == nil; {
		var header string
		if header, err = blobs.ReadString('\n'); errors.Is(err, io.EOF) {
			return false, ctx.Err()
		}
		length, name, _ := strings.Cut(strings.TrimSuffix(header, "\n"), " ")
		size, _ := strconv.Atoi(length)
		data := make([]byte, size+1)
		_, err = io.ReadFull(blobs, data)
		if bytes.Contains(data, []byte(value)) &&
			slices.ContainsFunc(secrets.ScanUnmarked(name, data, nil), func(f secrets.Finding) bool { return f.Value == value }) {
			return true, nil
		}
	}
	return false, err
}
