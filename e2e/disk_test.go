//go:build linux

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"cabecao-node/internal/testbed"
)

// onSmallDisks makes a first machine whose clone and state are each on a file system of a few megabytes.
func onSmallDisks(t *testing.T, w *testbed.World) (m *testbed.Machine, disks []string) {
	t.Helper()
	for _, name := range []string{"meu cérebro", "node"} {
		dir := filepath.Join(w.Dir, "laptop-0", name)
		check(t, os.MkdirAll(dir, 0o755))
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=4m"); err != nil {
			t.Skipf("mounting a tmpfs needs root: %v", err)
		}
		t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
		disks = append(disks, dir)
	}
	return w.Machine("laptop"), disks
}

// wrap has the node run under a command, or skips the test where that command cannot work.
func wrap(t *testing.T, m *testbed.Machine, command ...string) {
	t.Helper()
	if out, err := exec.Command(command[0], append(slices.Clone(command[1:]), "true")...).CombinedOutput(); err != nil {
		t.Skipf("%s does not work here: %v %s", command[0], err, out)
	}
	m.Wrap = command
}

// obeyPermissions holds the node to the files' modes, even as root.
func obeyPermissions(t *testing.T, m *testbed.Machine) {
	t.Helper()
	if os.Getuid() == 0 {
		wrap(t, m, "setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-dac_override,-dac_read_search")
	}
}

func TestADiskThatIsReallyFull(t *testing.T) {
	w := newWorld(t)
	laptop, disks := onSmallDisks(t, w)
	laptop.Start(neverQuiet...)
	desktop := w.Machine("desktop")
	desktop.Start()
	op := laptop.Write(note, wrong)
	w.Settle()
	laptop.Save(other, otherEdited)
	for _, disk := range disks {
		if err := os.WriteFile(filepath.Join(disk, "filler.local"), make([]byte, 5<<20), 0o644); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
	}
	desktop.Undo(op)
	// What the node frees of its own, such as files that it replaced, is filled again.
	w.Until("the full disk is a problem, or there was room after all", func() bool {
		_, full := laptop.Status().Problem("disk_full")
		return full || laptop.Head() == desktop.Head()
	})
	if text := laptop.Read(note); text != wrong && text != right {
		t.Fatalf("the note is half written: %q", text)
	}
	desktop.Write("raw/long.txt", string(slices.Repeat([]byte("uma linha\n"), 100_000)))
	laptop.AwaitProblem("disk_full")
	for _, disk := range disks {
		check(t, os.Remove(filepath.Join(disk, "filler.local")))
	}
	laptop.AwaitText(note, right)
	laptop.Person("sync").OK()
	w.Settle()
	equal(t, "the edit", desktop.Read(other), otherEdited)
	copiesHold(desktop)
}

func TestADiskThatTurnsReadOnly(t *testing.T) {
	t.Parallel()
	for route, c := range map[string]struct {
		peers bool
		size  int
		doing string
	}{
		"in an event":      {true, 1, "taking the lock"},
		"in a peer's pack": {true, 20_000, "storing what others sent"},
		"from the remote":  {false, 1, "storing what others sent"},
	} {
		t.Run(route, func(t *testing.T) {
			wrong := wrong + strings.Repeat("Mais uma linha.\n", c.size)
			w := newWorld(t)
			laptop, disks := onSmallDisks(t, w)
			laptop.Start()
			desktop := w.Machine("desktop")
			desktop.Start()
			w.AwaitConnected()
			w.Settle()
			w.Network(c.peers, !c.peers)
			w.Until("no file is open for writing", func() bool { return syscall.Mount("", disks[0], "", syscall.MS_REMOUNT|syscall.MS_RDONLY, "") == nil })
			desktop.Write(note, wrong)
			w.Until("the transfer is blamed on this disk", func() bool {
				p, _ := laptop.Status().Problem("local_error")
				return strings.Contains(p.Message, c.doing) && strings.Contains(p.Message, "ead-only")
			})
			equal(t, "whether the remote was blamed", strings.Contains(laptop.Log(), "remote_denied"), false)
			check(t, syscall.Mount("", disks[0], "", syscall.MS_REMOUNT, ""))
			w.Network(true, true)
			w.Settle()
			equal(t, "the note", laptop.Read(note), wrong)
		})
	}
}

func TestAFolderThatCannotBeWrittenAndFilesThatCannotBeRead(t *testing.T) {
	w := newWorld(t, testbed.Options{Files: map[string]string{"memory/private/Senha.md": testbed.Note("Privada")}})
	laptop, desktop := w.Machine("laptop"), w.Machine("desktop")
	obeyPermissions(t, laptop)
	laptop.Start()
	desktop.Start()
	chmod := func(name string, mode os.FileMode) { check(t, os.Chmod(laptop.Path(name), mode)) }

	chmod(filepath.Dir(note), 0o555)
	desktop.Write(note, wrong)
	mentions(t, laptop.AwaitProblem("local_error").Message, note, "permission denied")
	chmod(filepath.Dir(note), 0o755)
	w.Settle()
	equal(t, "the head", laptop.History()[0].Client, testbed.AgentClient)

	laptop.Locked(func() {
		laptop.Save(other, otherEdited)
		chmod(other, 0)
		chmod("memory/private", 0)
	})
	mentions(t, laptop.AwaitProblem("unreadable_file").Message, other)
	laptop.Save(note, right)
	desktop.AwaitText(note, right)
	equal(t, "the file that cannot be read", desktop.Read(other), otherText)
	equal(t, "the note in the folder that cannot be read", desktop.Exists("memory/private/Senha.md"), true)
	chmod(other, 0o644)
	chmod("memory/private", 0o755)
	w.Settle()
	equal(t, "the edit", desktop.Read(other), otherEdited)
}

func TestAtTheWatchLimitTheNodePolls(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"watches", "instances"} {
		t.Run(limit, func(t *testing.T) {
			w := newWorld(t)
			laptop := w.Machine("laptop")
			// Inside a user namespace, this file holds that namespace's own limit.
			wrap(t, laptop, "unshare", "--map-root-user", "sh", "-c", `echo 0 >/proc/sys/user/max_inotify_`+limit+` && exec "$@"`, "sh")
			laptop.Start("--remote-poll", "1h")
			w.Until("the node says that it polls", func() bool { return laptop.Status().Polling != "" })
			laptop.Write(note, wrong)
			pushFirst(laptop)
			laptop.Save(other, otherEdited)
			committed(laptop)
			w.Settle()
		})
	}
}
