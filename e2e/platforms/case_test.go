//go:build platforms && linux

package platforms

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
	"cabecao-node/internal/testbed/expect"
)

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", program, err, out)
	}
	return strings.TrimSpace(string(out))
}

// mountExFAT gives a folder that, like a Mac's, keeps the case of names and ignores it.
func mountExFAT(t *testing.T) string {
	image, dir := filepath.Join(t.TempDir(), "disk"), t.TempDir()
	run(t, "truncate", "--size=64M", image)
	run(t, "mkfs.exfat", image)
	device := run(t, "losetup", "--find", "--show", image)
	t.Cleanup(func() { run(t, "losetup", "--detach", device) })
	run(t, "mount.exfat-fuse", device, dir)
	t.Cleanup(func() { run(t, "umount", "--lazy", dir) })
	return dir
}

// casePair starts a node on a disk that minds case, and one on a disk that ignores it.
func casePair(t *testing.T, files map[string]string) (w *testbed.World, linux, mac *testbed.Machine) {
	root := filepath.Join(mountExFAT(t), "brain")
	w = testbed.New(t, testbed.Options{Notes: 3, Files: files})
	linux, mac = w.Machine("linux"), w.Machine("mac")
	mac.Git("clone", "-q", "--no-local", mac.RemoteURL(), root)
	mac.Root = root
	if mac.Git("config", "core.ignorecase") != "true" {
		t.Fatal("the disk minds case")
	}
	linux.Start()
	mac.Start()
	w.AwaitConnected()
	return w, linux, mac
}

// onDisk lists the files under raw, spelled as their folders spell them, each with its text.
func onDisk(m *testbed.Machine) (files []string) {
	_ = fs.WalkDir(os.DirFS(m.Root), "raw", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, name+"="+m.Read(name))
		}
		return nil
	})
	return files
}

func awaitFiles(m *testbed.Machine, want ...string) {
	m.World.T.Helper()
	defer func() {
		if m.World.T.Failed() {
			m.World.T.Logf("%s has %q", m.Name, onDisk(m))
		}
	}()
	m.World.Until(m.Name+" has "+strings.Join(want, ", "), func() bool { return slices.Equal(onDisk(m), want) })
}

func TestCaseOnlyRenamesArrive(t *testing.T) {
	byHand := func(m *testbed.Machine, from, to string) {
		expect.NoError(m.World.T, os.Rename(m.Path(from), m.Path(to)))
	}
	withGit := func(m *testbed.Machine, from, to string) {
		m.Locked(func() { // git cannot change a folder's case in one step
			m.Git("mv", from, "raw/x")
			m.Git("mv", "raw/x", to)
		})
	}
	for name, test := range map[string]struct {
		onMac    bool
		rename   func(m *testbed.Machine, from, to string)
		from, to string
		want     string
	}{
		"a file on Linux":              {false, byHand, "raw/aws/sqs.txt", "raw/aws/SQS.txt", "raw/aws/SQS.txt=fila"},
		"a folder on Linux":            {false, byHand, "raw/aws", "raw/AWS", "raw/AWS/sqs.txt=fila"},
		"a file on the Mac":            {true, byHand, "raw/aws/sqs.txt", "raw/aws/SQS.txt", "raw/aws/SQS.txt=fila"},
		"a file on the Mac with git":   {true, withGit, "raw/aws/sqs.txt", "raw/aws/SQS.txt", "raw/aws/SQS.txt=fila"},
		"a folder on the Mac with git": {true, withGit, "raw/aws", "raw/AWS", "raw/AWS/sqs.txt=fila"},
	} {
		t.Run(name, func(t *testing.T) {
			w, linux, mac := casePair(t, map[string]string{"raw/aws/sqs.txt": "fila"})
			test.rename(map[bool]*testbed.Machine{false: linux, true: mac}[test.onMac], test.from, test.to)
			awaitFiles(linux, test.want)
			awaitFiles(mac, test.want)
			w.Settle()
		})
	}
}

func TestCaseTwinsStayInTheTreeUntilOneIsRenamed(t *testing.T) {
	w, linux, mac := casePair(t, map[string]string{"raw/sqs.txt": "minúscula"})
	linux.Save("raw/SQS.txt", "maiúscula")
	mac.AwaitProblem("bad_path")
	awaitFiles(mac, "raw/sqs.txt=minúscula")
	mac.Save("raw/sqs.txt", "editada")
	awaitFiles(linux, "raw/SQS.txt=maiúscula", "raw/sqs.txt=editada")
	expect.NoError(t, os.Rename(linux.Path("raw/SQS.txt"), linux.Path("raw/outra.txt")))
	awaitFiles(mac, "raw/outra.txt=maiúscula", "raw/sqs.txt=editada")
	w.Settle()
}

func TestCaseTwinTakesThePlaceOfOneThatIsDeleted(t *testing.T) {
	w, linux, mac := casePair(t, map[string]string{"raw/sqs.txt": "minúscula"})
	linux.Save("raw/SQS.txt", "maiúscula")
	mac.AwaitProblem("bad_path")
	linux.Remove("raw/sqs.txt")
	awaitFiles(mac, "raw/SQS.txt=maiúscula")
	w.Settle()
	awaitFiles(linux, "raw/SQS.txt=maiúscula")
}

func TestCaseTwinsMadeApartLoseNothing(t *testing.T) {
	w, linux, mac := casePair(t, nil)
	w.Converge()
	w.Apart()
	linux.Save("raw/SQS.txt", "do linux")
	mac.Save("raw/sqs.txt", "do mac")
	w.Until("both have committed", func() bool { return linux.Dirty()+mac.Dirty() == "" })
	w.Network(true, true)
	w.Until("Linux has both texts", func() bool {
		all := strings.Join(onDisk(linux), " ")
		return strings.Contains(all, "=do linux") && strings.Contains(all, "=do mac")
	})
	w.Converge()
	if !slices.Contains(onDisk(mac), "raw/sqs.txt=do mac") || len(onDisk(linux)) != 2 {
		t.Errorf("the Mac has %q, and Linux %q", onDisk(mac), onDisk(linux))
	}
}

func TestCaseOfAFolderDoesNotSplitIt(t *testing.T) {
	w, linux, mac := casePair(t, map[string]string{"raw/aws/a.txt": "a"})
	linux.Save("raw/AWS/b.txt", "b")
	w.Until("the commit has arrived", func() bool { return slices.Contains(mac.Files(), "raw/AWS/b.txt") })
	mac.Save("raw/aws/a.txt", "editada")
	awaitFiles(linux, "raw/AWS/b.txt=b", "raw/aws/a.txt=editada")
	w.Converge()
}

func TestCaseClashMakesOneCopy(t *testing.T) {
	w, linux, mac := casePair(t, map[string]string{"raw/Fila.txt": "antes\n"})
	w.Converge()
	w.Apart()
	linux.Save("raw/Fila.txt", "linux\n")
	mac.Save("raw/fila.txt", "mac\n") // the same file, there
	w.Until("both have committed", func() bool { return linux.Dirty()+mac.Dirty() == "" })
	w.Settle()
	if files := onDisk(mac); len(files) != 2 || !slices.Equal(files, onDisk(linux)) || len(mac.Copies()) != 1 {
		t.Errorf("the Mac has %q, and Linux %q", files, onDisk(linux))
	}
}

func TestCaseDiskRefusesSomeNames(t *testing.T) {
	w, linux, mac := casePair(t, nil)
	linux.Save("raw/Why?.txt", "porque")
	linux.Save("raw/a: b/in.txt", "dentro")
	linux.Save("raw/plain.txt", "simples")
	mac.AwaitProblem("bad_path")
	awaitFiles(mac, "raw/plain.txt=simples")
	mac.Save("raw/plain.txt", "editada")
	awaitFiles(linux, "raw/Why?.txt=porque", "raw/a: b/in.txt=dentro", "raw/plain.txt=editada")
	w.Converge()
}
