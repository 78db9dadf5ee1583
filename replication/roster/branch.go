package roster

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
)

const (
	// Branch is where the remote keeps the roster.
	Branch = "cabecao/node-roster"

	remoteRef = "refs/heads/" + Branch
	localRef  = "refs/cabecao-node/roster"
	fileName  = "roster.json"
	maxDepth  = 50
	maxTries  = 40
)

// Sync merges the remote's roster into the store, and pushes if the store holds more. A failed push leaves
// what was fetched merged. An error from git wraps its *git.Error.
func (b *Store) Sync(ctx context.Context, r git.Runner, remote string) error {
	select {
	case b.syncing <- struct{}{}:
		defer func() { <-b.syncing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	r.Hooks = false
	err := b.exchange(ctx, r, remote)
	b.mu.Lock()
	defer b.mu.Unlock()
	return cmp.Or(err, b.save())
}

// exchange tells a lost race from a refusal by whether the branch has moved, since every host words
// them differently.
func (b *Store) exchange(ctx context.Context, r git.Runner, remote string) error {
	var previous object.Hash
	refusals := 0 // pushes in a row that failed with the branch at previous
	for try := 1; ; try++ {
		start := time.Now()
		tip, theirs, err := fetch(ctx, r, remote)
		if err == nil {
			err = b.learn(tip, theirs.content)
		}
		if err != nil {
			return fmt.Errorf("fetching the roster: %w", err)
		}
		held := b.current()
		if !held.Pending {
			return nil
		}
		if tip != previous {
			previous, refusals = tip, 0
		}

		next, parent := document{header{Depth: max(theirs.Depth, 0) + 1}, held.content}, tip
		if theirs.Depth >= maxDepth {
			// A remote that refuses forced updates keeps its history, and is asked again as much later.
			if next.Depth = 1; refusals == 0 {
				parent = object.Hash{}
			}
		}
		commit, err := writeCommit(ctx, r, parent, next)
		if err != nil {
			return fmt.Errorf("committing the roster: %w", err)
		}
		if err = push(ctx, r, remote, tip, commit); err == nil {
			return b.learn(commit, next.content)
		}
		if refusals++; refusals == 3 || try == maxTries || git.ExitCode(err) != 1 {
			return fmt.Errorf("pushing the roster: %w", err)
		}

		// A try takes longer the more machines are racing, which spreads them out accordingly.
		window := min(5*time.Since(start), 3*time.Second)
		select {
		case <-time.After(rand.N(window + time.Millisecond)):
		case <-ctx.Done():
			return fmt.Errorf("pushing the roster: %w", ctx.Err())
		}
	}
}

// fetch returns the remote's roster. One that is absent or unreadable is empty, so a push repairs it.
func fetch(ctx context.Context, r git.Runner, remote string) (object.Hash, document, error) {
	_, err := r.Run(ctx, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head",
		"--no-auto-maintenance", "--no-write-commit-graph", "--refmap=", "--", remote, "+"+remoteRef+":"+localRef)
	if failed, ok := errors.AsType[*git.Error](err); ok && strings.Contains(failed.Stderr, "couldn't find remote ref") {
		return object.Hash{}, document{}, nil
	} else if err != nil {
		return object.Hash{}, document{}, err
	}
	tip, data, err := readTip(ctx, r)
	if err != nil {
		return object.Hash{}, document{}, err
	}
	theirs, err := parse(data)
	if errors.Is(err, errMalformed) {
		err = nil
	}
	return tip, theirs, err
}

// readTip returns the fetched commit and its file, in one process and without reading past MaxBytes.
func readTip(ctx context.Context, r git.Runner) (object.Hash, []byte, error) {
	cmd := r.Command(ctx, "cat-file", "--batch-command")
	cmd.Stdin = strings.NewReader("info " + localRef + "\ncontents " + localRef + ":" + fileName + "\n")
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return object.Hash{}, nil, fmt.Errorf("running git cat-file: %w", err)
	}
	defer func() { _, _ = stdout.Close(), cmd.Wait() }()

	out := bufio.NewReader(stdout)
	first, _ := out.ReadString('\n')
	second, err := out.ReadString('\n')
	name, _, _ := strings.Cut(first, " ")
	tip, badName := object.ParseHash(name)
	if err = cmp.Or(err, badName); err != nil {
		return tip, nil, fmt.Errorf("reading %s: %w", localRef, cmp.Or(ctx.Err(), err))
	}
	file := strings.Fields(second)
	if len(file) != 3 || file[1] != "blob" {
		return tip, nil, nil
	}
	size, err := strconv.Atoi(file[2])
	if err != nil || size > MaxBytes {
		return tip, nil, errTooManyBytes()
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(out, data); err != nil {
		return tip, nil, fmt.Errorf("reading %s: %w", localRef, cmp.Or(ctx.Err(), err))
	}
	return tip, data, nil
}

// writeCommit uses fast-import, which needs no identity, signs nothing and makes all three objects at
// once. The closing reset keeps it from writing a ref.
func writeCommit(ctx context.Context, r git.Runner, parent object.Hash, d document) (object.Hash, error) {
	const draft, message = localRef + "-draft", "Update the roster of machines\n"
	var script bytes.Buffer
	fmt.Fprintf(&script, "commit %s\nmark :1\ncommitter cabecao-node <node@cabecao.invalid> %d +0000\ndata %d\n%s",
		draft, time.Now().Unix(), len(message), message)
	if !parent.IsZero() {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	data := d.encode()
	fmt.Fprintf(&script, "deleteall\nM 100644 inline %s\ndata %d\n%s\nget-mark :1\nreset %s\n\n", fileName, len(data), data, draft)
	out, err := r.Pipe(ctx, script.Bytes(), "fast-import", "--quiet")
	if err != nil {
		return object.Hash{}, err
	}
	return object.ParseHash(strings.TrimSpace(string(out)))
}

func push(ctx context.Context, r git.Runner, remote string, seen, commit object.Hash) error {
	lease, _ := seen.MarshalText()
	_, err := r.Run(ctx, "push", "--quiet", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no",
		"--force-with-lease="+remoteRef+":"+string(lease), "--", remote, commit.String()+":"+remoteRef)
	return err
}
