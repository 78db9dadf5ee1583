//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func TestLineEndingsComeOutAsGitWouldWriteThem(t *testing.T) {
	w := newWorld(t)
	laptop, windows := solo(w), w.Machine("windows", "core.autocrlf=true")
	windows.Start()
	op := laptop.Write(note, wrong)
	windows.AwaitText(note, crlf(wrong))
	windows.Save(note, crlf(testbed.WithLine(wrong, 18, "Do Windows.")))
	laptop.AwaitText(note, testbed.WithLine(wrong, 18, "Do Windows."))
	windows.Person("undo", "--op", op).OK()
	equal(t, "the note", windows.Read(note), crlf(testbed.WithLine(right, 18, "Do Windows.")))
	w.Settle()
	equal(t, "the number of commits", laptop.Git("rev-list", "--count", "HEAD"), "4")
}

func TestAttributesAndFiltersThatArriveWithTheirFiles(t *testing.T) {
	w := newWorld(t)
	rot13 := []string{"filter.rot.clean=tr a-zA-Z n-za-mN-ZA-M", "filter.rot.smudge=tr a-zA-Z n-za-mN-ZA-M", "filter.rot.required=true"}
	laptop, desktop := w.Machine("laptop", rot13...), w.Machine("desktop", rot13...)
	laptop.Start()
	desktop.Start()
	laptop.Locked(func() {
		laptop.Save("raw/.gitattributes", "*.txt filter=rot\n*.bat text eol=crlf\n")
		laptop.Save("raw/diario.txt", "Privado\n")
		laptop.Save("raw/abrir.bat", crlf("echo\n"))
	})
	desktop.AwaitText("raw/diario.txt", "Privado\n")
	w.Settle()
	equal(t, "the file with an eol attribute", desktop.Read("raw/abrir.bat"), crlf("echo\n"))
	equal(t, "its blob", w.Remote.Git("show", "HEAD:raw/abrir.bat"), "echo")
	desktop.Save("raw/diario.txt", "Privado\nMuito\n")
	laptop.AwaitText("raw/diario.txt", "Privado\nMuito\n")
	w.Settle()
	equal(t, "whether the text left unfiltered", strings.Contains(w.Remote.Git("log", "-p"), "Privado"), false)
	equal(t, "the number of commits", laptop.Git("rev-list", "--count", "HEAD"), "3")

	desktop.Git("config", "filter.rot.smudge", "false")
	laptop.Save("raw/diario.txt", "Outro\n")
	laptop.Write(note, wrong)
	desktop.AwaitText(note, wrong)
	w.Until("the commit of the filtered file comes in", func() bool { return laptop.Dirty() == "" && desktop.Head() == laptop.Head() })
	equal(t, "what git sees while its filter fails", desktop.Dirty(), "")
	equal(t, "the file while its filter fails", desktop.Read("raw/diario.txt"), "Privado\nMuito\n")
	desktop.Git("config", "filter.rot.smudge", "tr a-zA-Z n-za-mN-ZA-M")
	desktop.AwaitText("raw/diario.txt", "Outro\n")
}

func TestModesLinksAndFoldersThatBecomeFiles(t *testing.T) {
	w := newWorld(t, testbed.Options{Files: map[string]string{"raw/run.sh": "true\n", "raw/a/inside.txt": "dentro\n", "raw/b": "ficheiro\n"}})
	laptop, desktop := w.Pair()
	plain := w.Machine("plain", "core.symlinks=false")
	plain.Git("config", "core.filemode", "false")
	plain.Start()
	laptop.Locked(func() {
		check(t, os.Chmod(laptop.Path("raw/run.sh"), 0o755))
		check(t, os.Symlink("run.sh", laptop.Path("raw/link")))
		laptop.Remove("raw/a")
		laptop.Remove("raw/b")
		laptop.Save("raw/a", "agora ficheiro\n")
		laptop.Save("raw/b/inside.txt", "agora dentro\n")
	})
	w.Settle()
	info, err := os.Stat(desktop.Path("raw/run.sh"))
	check(t, err)
	equal(t, "whether the script can be run", info.Mode()&0o100 != 0, true)
	target, err := os.Readlink(desktop.Path("raw/link"))
	check(t, err)
	equal(t, "the link", target, "run.sh")
	equal(t, "the link where there are none", plain.Read("raw/link"), "run.sh")
	equal(t, "the swapped paths", desktop.Read("raw/a")+desktop.Read("raw/b/inside.txt"), "agora ficheiro\nagora dentro\n")
	equal(t, "the number of commits", laptop.Git("rev-list", "--count", "HEAD"), "2")
}

// pushEntry pushes a commit with one more entry in its root, by plumbing, which takes names that `git add` refuses.
func pushEntry(m *testbed.Machine, names ...string) {
	m.Git("fetch", "-q")
	entry := "100644 blob " + m.GitInput("de fora\n", "hash-object", "-w", "--stdin")
	for i := len(names) - 1; i > 0; i-- {
		entry = "040000 tree " + m.GitInput(entry+"\t"+names[i]+"\n", "mktree")
	}
	root := m.GitInput(m.Git("ls-tree", "HEAD")+"\n"+entry+"\t"+names[0]+"\n", "mktree")
	m.Git("push", "-q", "origin", m.Git("commit-tree", "-m", "Add", "-p", "@{upstream}", root)+":"+testbed.Branch)
}

func TestNoIncomingPathLeavesTheWorkTreeOrEntersGit(t *testing.T) {
	w := newWorld(t)
	laptop, plain := solo(w), w.Machine("plain")
	head := laptop.Head()
	for _, names := range [][]string{{"..", "escaped"}, {".git", "escaped"}, {"deep", ".GIT", "escaped"}, {"git~1", "escaped"}} {
		pushEntry(plain, names...)
		w.Until("the commit is refused", func() bool {
			s := laptop.Status()
			return len(s.Problems) > 0 && s.Remote.Head == w.Remote.Head()
		})
		equal(t, fmt.Sprint("whether ", names, " was written"), laptop.Exists(filepath.Join(names...)), false)
		equal(t, "the head", laptop.Head(), head)
	}
	laptop.AwaitProblem("bad_path")
	pushEntry(plain, "fine.txt")
	w.Settle()
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair(neverQuiet...)
	outside := filepath.Join(w.Dir, "outside")
	check(t, os.Mkdir(outside, 0o755))
	check(t, os.Symlink(outside, desktop.Path("raw")))
	laptop.Write("raw/Fonte.md", testbed.Note("Fonte"))
	w.Settle()
	entries, err := os.ReadDir(outside)
	check(t, err)
	equal(t, "the number of files outside", len(entries), 0)
	mentions(t, strings.Join(laptop.Files(), "\n"), "Fonte.md")
}

func TestANameThatIsTooLongStaysInTheTree(t *testing.T) {
	w := newWorld(t)
	laptop, plain := solo(w), w.Machine("plain")
	long := strings.Repeat("n", 300) + ".txt"
	pushEntry(plain, long)
	equal(t, "the paths", fmt.Sprint(laptop.AwaitProblem("bad_path").Paths), "["+long+"]")
	laptop.Stop()
	laptop.Start()
	laptop.Save(note, wrong)
	committed(laptop)
	pushFirst(laptop)
	mentions(t, strings.Join(w.Remote.Files(), "\n"), long)
	pushEntry(plain, "short.txt")
	w.Settle()
}

func TestAConflictCopyOfALongNameFits(t *testing.T) {
	name := "wiki/" + strings.Repeat("é", 125) + ".md"
	w := newWorld(t, testbed.Options{Files: map[string]string{name: right}})
	laptop, desktop := w.Pair()
	w.Apart()
	laptop.Write(name, wrong)
	desktop.Write(name, testbed.WithLine(right, 3, "Outra."))
	pushFirst(laptop)
	w.Settle()
	copiesHold(laptop, testbed.WithLine(right, 3, "Outra."))
}

func TestNamesThatDifferOnlyInCase(t *testing.T) {
	w := newWorld(t)
	laptop, mac := solo(w), w.Machine("mac")
	mac.Git("config", "core.ignorecase", "true")
	mac.Start()
	laptop.Write("wiki/sqs.md", testbed.Note("minúsculas"))
	w.Converge()
	laptop.Write("wiki/SQS.md", testbed.Note("MAIÚSCULAS"))
	equal(t, "the paths", fmt.Sprint(mac.AwaitProblem("bad_path").Paths), "[wiki/SQS.md]")
	equal(t, "the file that was there", mac.Read("wiki/sqs.md"), testbed.Note("minúsculas"))
	mac.Save(note, wrong)
	laptop.AwaitText(note, wrong)
	equal(t, "the namesake where it fits", laptop.Read("wiki/SQS.md"), testbed.Note("MAIÚSCULAS"))
	laptop.Remove("wiki/sqs.md")
	mac.AwaitText("wiki/SQS.md", testbed.Note("MAIÚSCULAS"))
	w.Settle()
}

func TestAnIgnoredFileIsNeverOverwritten(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	desktop.Save("ajustes.local", "só daqui\n")
	laptop.Save("ajustes.local", "de todos\n")
	laptop.Locked(func() {
		laptop.Git("add", "--force", "ajustes.local")
		laptop.Commit("Ajustes")
	})
	equal(t, "the paths", fmt.Sprint(desktop.AwaitProblem("local_file").Paths), "[ajustes.local]")
	equal(t, "the file", desktop.Read("ajustes.local"), "só daqui\n")
	desktop.Remove("ajustes.local")
	w.Settle()
}
