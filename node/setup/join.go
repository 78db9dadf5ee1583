package setup

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/note"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
)

// comparison is how the folder's files stand to those of a commit.
type comparison struct{ there, missing, different, onlyHere, ignored []string }

// compare reads the commit into the index, and compares the files with it.
func (s *setup) compare(ctx context.Context, tip string) (c comparison, err error) {
	if err := s.run(ctx, "read-tree", tip); err != nil {
		return c, err
	}
	for list, options := range map[*[]string][]string{
		&c.there: {"--cached"}, &c.missing: {"--deleted"}, &c.different: {"--modified"},
		&c.onlyHere: {"--others"}, &c.ignored: {"--cached", "--ignored"},
	} {
		args := append([]string{"-c", "core.fileMode=false", "ls-files", "-z", "--exclude-standard"}, options...)
		if *list, err = s.list(ctx, args...); err != nil {
			return c, err
		}
	}
	c.different = slices.DeleteFunc(c.different, func(name string) bool {
		_, missing := slices.BinarySearch(c.missing, name)
		return missing
	})
	return c, nil
}

func countNotes(paths []string) (n int) {
	for _, name := range paths {
		if !strings.HasPrefix(name, ".") {
			n++
		}
	}
	return n
}

// isRules reports whether the file says what is kept out of git or encrypted. Such lines must go on counting.
func isRules(name string) bool {
	return path.Base(name) == ignoreFile || path.Base(name) == ".gitattributes"
}

// planJoin has a folder with no history take the remote's. It may be empty, or hold a copy of the notes.
func (s *setup) planJoin(ctx context.Context, tip string) error {
	trial := *s
	index := filepath.Join(s.repo.GitDir, "index.init")
	defer os.Remove(index)
	trial.git = s.git.With("GIT_INDEX_FILE=" + index)
	c, err := trial.compare(ctx, tip)
	if err != nil {
		return err
	}
	if s.isBrain && countNotes(c.onlyHere) > countNotes(c.there)-countNotes(c.missing) {
		return refusal.New(refusal.Code(problem.UnrelatedHistory),
			"%s holds another brain: most of this folder's files are not in it", s.Remote).Try(otherBrain)
	}
	copies := slices.DeleteFunc(c.different, isRules)
	for _, name := range copies {
		if slices.Contains(c.ignored, name) { // its copy would not be ignored
			return refusal.New(refusal.Conflict,
				"%s is ignored here, and the remote has another file of that name", name).
				Try("Nothing was changed. Move it out of the folder, and run this again.")
		}
	}
	s.add(func() error { return s.join(ctx, tip) },
		"take the remote's history, and the files that are missing here (%d)", len(c.missing))
	if len(copies) > 0 {
		s.tell("keep as a conflict copy each file that differs from the remote's: %s", problem.Some(copies))
	}
	if s.isBrain && len(c.onlyHere) > 0 {
		s.tell("add what is only here, even if it was deleted elsewhere: %s", problem.Some(c.onlyHere))
	}
	return nil
}

// join writes over no file, and moves the branch last, so that it can be repeated.
func (s *setup) join(ctx context.Context, tip string) error {
	c, err := s.compare(ctx, tip)
	if err != nil {
		return err
	}
	for _, name := range c.different {
		if isRules(name) {
			err = s.joinRules(ctx, tip, name)
		} else {
			err = s.setAside(name)
			c.missing = append(c.missing, name)
		}
		if err != nil {
			return err
		}
	}
	if len(c.missing) > 0 {
		names := []byte(strings.Join(c.missing, "\x00") + "\x00")
		if _, err := s.git.Pipe(ctx, names, "checkout-index", "--index", "-z", "--stdin"); err != nil {
			return err
		}
	}
	_ = s.run(ctx, "update-index", "-q", "--refresh") // it only saves reading the files again
	return s.run(ctx, "update-ref", "HEAD", tip, "")
}

func (s *setup) joinRules(ctx context.Context, tip, name string) error {
	theirs, err := s.git.Run(ctx, "cat-file", "blob", tip+":"+name)
	if err != nil {
		return err
	}
	return addLines(filepath.Join(s.Brain, name), theirs)
}

func (s *setup) setAside(name string) error {
	for n := 1; ; n++ {
		aside := filepath.Join(s.Brain, note.CopyPath(name, s.Machine, time.Now(), n))
		if _, err := os.Lstat(aside); err != nil {
			return os.Rename(filepath.Join(s.Brain, name), aside)
		}
	}
}
