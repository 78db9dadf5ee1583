//go:build linux || darwin

package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"cabecao-node/internal/testbed/expect"
)

func fileWith(t testing.TB, mode fs.FileMode) string {
	file := filepath.Join(t.TempDir(), "note.md")
	expect.NoError(t, errors.Join(os.WriteFile(file, nil, 0o600), os.Chmod(file, mode)))
	return file
}

func TestInheritKeepsAllPermissionsButWhetherAFileIsExecutable(t *testing.T) {
	for _, test := range []struct{ old, fresh, want fs.FileMode }{
		{0o600, 0o644, 0o600}, {0o664, 0o644, 0o664}, {0o444, 0o644, 0o444},
		{0o750, 0o644, 0o640}, {0o640, 0o755, 0o750}, {0o744, 0o755, 0o744},
	} {
		to := fileWith(t, test.fresh)
		expect.NoError(t, Inherit(fileWith(t, test.old), to))
		if info, _ := os.Stat(to); info.Mode() != test.want {
			t.Errorf("%v in place of %v became %v, want %v", test.fresh, test.old, info.Mode(), test.want)
		}
	}
}

func TestInheritFollowsNoLinkAndNeedsNoOldFile(t *testing.T) {
	private, public, link := fileWith(t, 0o600), fileWith(t, 0o644), filepath.Join(t.TempDir(), "link")
	expect.NoError(t, os.Symlink(public, link))
	expect.NoError(t, errors.Join(Inherit(private, link), Inherit(link, public), Inherit(link+".gone", public)))
	if info, _ := os.Stat(public); info.Mode() != 0o644 {
		t.Errorf("the mode became %v", info.Mode())
	}
}

func TestInheritKeepsAttributes(t *testing.T) {
	from, to := fileWith(t, 0o644), fileWith(t, 0o644)
	if err := unix.Setxattr(from, "user.tags", []byte("red"), 0); err != nil {
		t.Skip("this file system has no extended attributes: ", err)
	}
	expect.NoError(t, errors.Join(os.Chmod(from, 0o444), Inherit(from, to)))
	if got := sized(func(buffer []byte) (int, error) { return unix.Getxattr(to, "user.tags", buffer) }); string(got) != "red" {
		t.Errorf("the attribute is %q", got)
	}
}

func TestInheritKeepsOwnerAndGroup(t *testing.T) {
	from, to := fileWith(t, 0o640), fileWith(t, 0o644)
	if err := os.Chown(from, 1234, 5678); err != nil {
		t.Skip("needs root")
	}
	expect.NoError(t, Inherit(from, to))
	info, _ := os.Stat(to)
	if stat := info.Sys().(*syscall.Stat_t); stat.Uid != 1234 || stat.Gid != 5678 {
		t.Errorf("it belongs to %d:%d", stat.Uid, stat.Gid)
	}
}

func BenchmarkInherit(b *testing.B) {
	from, to := fileWith(b, 0o644), fileWith(b, 0o644)
	for b.Loop() {
		expect.NoError(b, Inherit(from, to))
	}
}
