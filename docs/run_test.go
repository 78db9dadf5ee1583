//go:build unix

package docs

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"cabecao-node/internal/testbed"
)

// recipe is how to run the commands that match a pattern.
type recipe struct {
	// match is a regular expression for the start of the command, without "--brain ~/brain".
	match string
	// prepare makes what the command needs, and swaps real values in for the samples.
	prepare func(*scene)
	// want is a regular expression for what the command prints, and exit its exit code.
	want string
	exit int
	// until is set for a command that does not end by itself. It is called until the command has printed
	// what is wanted, and then the command is stopped.
	until func(*scene)
}

// scene is a page's two machines. Its commands run one after another on the laptop, as the person, who
// answers yes.
type scene struct {
	*testbed.World
	laptop, desktop *testbed.Machine
	// line is the command about to run, and output what the one before printed.
	line, output string
	// session is the consolidation that the page has started, if any.
	session string
}

// neverQuiet keeps the nodes from committing an edit before the command that is to find it.
var neverQuiet = []string{"--edit-quiet", "1h"}

func newScene(t *testing.T) *scene {
	s := &scene{World: testbed.New(t, testbed.Options{Notes: 25, Files: map[string]string{raft: testbed.Note("Raft")}})}
	s.laptop, s.desktop = s.Pair(neverQuiet...)
	home := s.laptop.Home
	s.laptop.Env = append(s.laptop.Env, "GIT_PAGER=cat", "NO_COLOR=1", "CABECAO_NODE_LISTEN="+s.laptop.Address())
	for link, target := range map[string]string{"brain": s.laptop.Root, "bin/" + program: s.Binary} {
		if err := os.Symlink(target, filepath.Join(home, link)); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

// swap replaces what the pattern matches in the command.
func (s *scene) swap(pattern, with string) {
	s.line = regexp.MustCompile(pattern).ReplaceAllLiteralString(s.line, with)
}

func (s *scene) run(c shown, r recipe) {
	if !s.laptop.Alive() {
		s.laptop.Start(neverQuiet...)
		s.AwaitConnected()
	}
	if s.line = c.text; r.prepare != nil {
		r.prepare(s)
	}
	if r.until != nil {
		s.line = "exec " + s.line
	}
	cmd := s.laptop.Command("sh", "-ec", s.line)
	terminal, err := pty.Start(cmd)
	if err != nil {
		s.T.Fatal(err)
	}
	defer terminal.Close()
	screen, err := os.CreateTemp(s.Dir, "screen-")
	if err != nil {
		s.T.Fatal(err)
	}
	defer screen.Close()
	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(screen, terminal) // ends with an error, when the terminal closes
		_ = cmd.Wait()
		close(ended)
	}()
	defer func() {
		select {
		case <-ended:
		default:
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			<-ended
		}
	}()
	_, _ = terminal.WriteString("y\n")
	printed := func() bool {
		data, _ := os.ReadFile(screen.Name())
		s.output = strings.ReplaceAll(string(data), "\r", "")
		return regexp.MustCompile(r.want).MatchString(s.output)
	}
	stopped := false
	s.Until(c.where+": `"+s.line+"` ends", func() bool {
		select {
		case <-ended:
			return true
		default:
		}
		if r.until != nil && !stopped {
			if stopped = printed(); stopped {
				_ = cmd.Process.Signal(syscall.SIGTERM)
			} else {
				r.until(s)
			}
		}
		return false
	})
	if code := cmd.ProcessState.ExitCode(); !printed() || code != r.exit {
		s.T.Errorf("%s: `%s` exited with %d, want %d and /%s/:\n%s", c.where, s.line, code, r.exit, r.want, s.output)
	}
}

func TestShellBlocksRun(t *testing.T) {
	t.Parallel()
	for name, page := range pages(t) {
		if page = slices.DeleteFunc(page, func(c shown) bool { return c.kind != "sh" }); len(page) == 0 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			for _, c := range page {
				bare := strings.ReplaceAll(c.text, " --brain ~/brain", "")
				if i := slices.IndexFunc(recipes, func(r recipe) bool { return regexp.MustCompile(`^(?:` + r.match + `)`).MatchString(bare) }); i >= 0 {
					s.run(c, recipes[i])
				} else {
					t.Errorf("%s: no recipe runs `%s`. Add one to recipes_test.go, or show it after `$ ` in a console block.", c.where, c.text)
				}
			}
		})
	}
}
