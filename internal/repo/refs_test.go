package repo

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/internal/testbed/expect"
	"cabecao-node/internal/testbed/plain"
)

func (c clone) wantRef(t *testing.T, name string, want object.Hash) {
	t.Helper()
	if got, err := c.Ref(name); got != want || err != nil {
		t.Errorf("%s is %s, want %s: %v", name, got, want, err)
	}
}

func TestRefsReadAsGitReadsThem(t *testing.T) {
	plain.EachRefFormat(t, func(t *testing.T, options ...string) {
		c := newClone(t, options...)
		for _, step := range []struct {
			git        []string
			checkedOut string
			tags       []string
		}{
			{[]string{"tag", "a/1"}, "main", []string{"refs/tags/a/1"}},
			{[]string{"pack-refs", "--all"}, "main", []string{"refs/tags/a/1"}},
			{[]string{"commit", "--allow-empty", "-m", "past the packed ref"}, "main", []string{"refs/tags/a/1"}},
			{[]string{"tag", "a/2"}, "main", []string{"refs/tags/a/1", "refs/tags/a/2"}},
			{[]string{"tag", "-d", "a/1", "a/2"}, "main", nil},
			{[]string{"switch", "-c", "some/other"}, "some/other", nil},
			{[]string{"switch", "--detach"}, "", nil},
			{[]string{"switch", "--orphan", "unborn"}, "unborn", nil},
		} {
			c.Run(step.git...)
			c.wantRef(t, branch, c.hash(branch))
			for _, absent := range []string{"refs/heads/none", "refs/heads/some", branch + "/below"} {
				c.wantRef(t, absent, object.Hash{})
			}
			checkedOut, branchErr := c.Branch()
			tags, tagsErr := c.Refs("refs/tags/a/")
			expect.NoError(t, errors.Join(branchErr, tagsErr))
			if checkedOut != step.checkedOut || !slices.Equal(slices.Sorted(maps.Keys(tags)), step.tags) {
				t.Errorf("after %q: on %q, with tags %v", step.git, checkedOut, tags)
			}
		}
	})
}

func TestALinkedWorkTreeHasItsOwnHead(t *testing.T) {
	plain.EachRefFormat(t, func(t *testing.T, options ...string) {
		c, dir := newClone(t, options...), filepath.Join(t.TempDir(), "linked")
		c.Run("worktree", "add", "-b", "linked", dir)
		linked, err := Open(t.Context(), dir, nil)
		expect.NoError(t, err)
		for _, name := range []string{"one", "two"} {
			c.Run("-C", dir, "switch", "-c", name)
			if got, err := linked.Branch(); got != name {
				t.Errorf("on %q, want %q: %v", got, name, err)
			}
		}
	})
}

func TestMarksMovePastALockThatAKilledNodeLeft(t *testing.T) {
	plain.EachRefFormat(t, func(t *testing.T, options ...string) {
		c, mark := newClone(t, options...), Published.Of("main")
		expect.NoError(t, c.SetOwnRef(mark, c.hash("HEAD")))
		c.Commit("second")
		lock := c.refs.file(mark) + ".lock"
		expect.NoError(t, errors.Join(os.WriteFile(lock, nil, 0o666), os.Chtimes(lock, time.Time{}, time.Now().Add(-time.Minute))))
		expect.NoError(t, c.SetOwnRef(mark, c.hash("HEAD")))
		if c.hash(mark) != c.hash("HEAD") {
			t.Error("git does not see the mark's move")
		}
		expect.NoError(t, c.SetOwnRef(mark, object.Hash{}))
		c.wantRef(t, mark, object.Hash{})
	})
}

func TestARefToALostCommitIsReadAndCanBeRemoved(t *testing.T) {
	plain.EachRefFormat(t, func(t *testing.T, options ...string) {
		c, mark := newClone(t, options...), Fetched.Of("main")
		lost := c.hash(c.Run("commit-tree", "-m", "lost", "HEAD^{tree}"))
		expect.NoError(t, errors.Join(c.SetOwnRef(mark, lost), os.Remove(c.loosePath(lost))))
		c.wantRef(t, mark, lost)
		expect.NoError(t, c.RemoveBrokenRef(mark))
		c.wantRef(t, mark, object.Hash{})
	})
}

func TestUnfinishedOperationsAreNamed(t *testing.T) {
	plain.EachRefFormat(t, func(t *testing.T, options ...string) {
		c := newClone(t, options...)
		c.Run("switch", "-c", "side")
		c.Commit("theirs")
		c.Run("switch", "main")
		c.Commit("ours")
		for _, operation := range []string{"merge", "rebase", "cherry-pick", "revert"} {
			if _, err := c.Try(operation, "side"); err == nil || c.Operation() != operation {
				t.Errorf("in a %s, got %q: %v", operation, c.Operation(), err)
			}
			c.Run(operation, "--abort")
			if c.Operation() != "" {
				t.Errorf("after a %s, got %q", operation, c.Operation())
			}
		}
	})
}

func TestGitIsAtWorkInTheGapOfAReset(t *testing.T) {
	plain.EachRefFormat(t, func(t *testing.T, options ...string) {
		c := newClone(t, options...)
		c.Commit("second")
		for _, step := range []struct {
			git  []string
			busy bool
		}{
			{[]string{"read-tree", "-u", "--reset", "HEAD^"}, false},
			{[]string{"update-ref", "ORIG_HEAD", "HEAD"}, true},
			{[]string{"update-ref", "HEAD", "HEAD^"}, false},
		} {
			c.Run(step.git...)
			if _, busy := c.AtWork(branch); busy != step.busy {
				t.Errorf("after %q, busy is %v", step.git, busy)
			}
		}
	})
}

func TestRescueRefsLastNinetyDays(t *testing.T) {
	plain.EachRefFormat(t, func(t *testing.T, options ...string) {
		c := newClone(t, options...)
		name, err := c.Rescue(c.hash("HEAD"))
		expect.NoError(t, errors.Join(err, c.ExpireRescues(time.Now().AddDate(0, 0, 89))))
		c.wantRef(t, name, c.hash("HEAD"))
		expect.NoError(t, c.ExpireRescues(time.Now().AddDate(0, 0, 91)))
		c.wantRef(t, name, object.Hash{})
	})
}
