//go:build unix

package service

import (
	"context"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"cabecao-node/internal/testbed"
)

var update = flag.Bool("update", false, "write the golden files")

const awkward = `/home/zé/meu "cérebro" 100%h %PATH% $HOME <a&b> it's\`

func sample(dir string) Definition {
	return Definition{Name: "cabecao-node-meu-cerebro-0a1b", Dir: dir, Brain: awkward,
		Command: []string{"/opt/my tools/cabecao-node", "run", "--brain=" + awkward},
		Env:     []string{"PATH=/usr/bin:" + awkward, "LINES=one\nExecStartPre=/two"}}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDefinitions(t *testing.T) {
	s := sample(awkward + "/state")
	for name, text := range map[string]string{"unit.service": unit(s), "agent.plist": plist(s), "task.xml": scheduler{user: "S-1-5-21-1"}.task(s)} {
		golden := filepath.Join("testdata", name)
		if *update {
			check(t, os.WriteFile(golden, []byte(text), 0o644))
		}
		if want, _ := os.ReadFile(golden); text != string(want) {
			t.Errorf("%s is now\n%s", name, text)
		}
	}
}

func TestThePlistReadsBackAsTheSameText(t *testing.T) {
	s := sample("/state")
	var read struct {
		Words  []string `xml:"dict>array>string"`
		Values []string `xml:"dict>dict>string"`
	}
	check(t, xml.Unmarshal([]byte(plist(s)), &read))
	if !slices.Equal(read.Words, s.Command) || !slices.Equal(read.Values, []string{"/usr/bin:" + awkward, "one\nExecStartPre=/two"}) {
		t.Errorf("read %q", read)
	}
}

func TestSystemdReadsTheUnitAsMeant(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("systemd-analyze is not installed")
	}
	for _, folder := range []string{"my tools 100%h é", `it's "$HOME"`} {
		dir := t.TempDir()
		s := sample(dir)
		s.Command[0] = filepath.Join(dir, folder, "cabecao-node")
		(&testbed.World{T: t}).WriteScript(s.Command[0], "")
		file := filepath.Join(dir, unitName(s))
		check(t, os.WriteFile(file, []byte(unit(s)), 0o644))
		verify := func(level string) string {
			cmd := exec.Command("systemd-analyze", "--user", "verify", file)
			cmd.Env = []string{"HOME=" + dir, "XDG_RUNTIME_DIR=" + dir, "SYSTEMD_LOG_LEVEL=" + level}
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			return string(out)
		}
		if complaints := verify("warning"); strings.Contains(complaints, s.Name) {
			t.Errorf("systemd complains:\n%s", complaints)
		}
		// Its dump quotes as a shell would, and still has the $$ that becomes $ at the start.
		dump := verify("debug")
		_, line, _ := strings.Cut(dump, "Command Line: ")
		line, _, _ = strings.Cut(line, "\n")
		out, err := exec.Command("sh", "-c", `printf '%s\n' `+line).Output()
		check(t, err)
		if want := strings.Join(s.Command, "\n") + "\n"; !strings.HasSuffix(strings.ReplaceAll(string(out), "$$", "$"), want) {
			t.Errorf("systemd would run\n%swant\n%s", out, want)
		}
		for _, entry := range s.Env {
			if !strings.Contains(dump, "Environment: "+entry+"\n") {
				t.Errorf("systemd did not read %q", entry)
			}
		}
	}
}

// standIn puts a script first on the PATH. It returns its folder, and a function that lists its calls but for queries.
func standIn(t *testing.T, name, script string) (dir string, calls func() string) {
	dir = t.TempDir()
	(&testbed.World{T: t}).WriteScript(filepath.Join(dir, name), `cd "${0%/*}"; case $1 in print | /Query) ;; *) echo "$1" >>calls ;; esac`+"\n"+script)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return dir, func() string {
		text, _ := os.ReadFile(filepath.Join(dir, "calls"))
		return strings.Join(strings.Fields(string(text)), " ")
	}
}

func TestALaunchdAgentComesAndGoes(t *testing.T) {
	dir, calls := standIn(t, "launchctl", `case $1 in bootstrap) cp "$3" loaded ;; bootout) rm loaded ;; print) test -e loaded && cat state ;; esac`)
	s, l := sample(t.TempDir()), launchd{dir: filepath.Join(t.TempDir(), "LaunchAgents"), domain: "gui/501"}
	check(t, l.Start(t.Context(), s))
	for printed, failing := range map[string]bool{
		"state = running\nlast exit code = (never exited)": false,
		"state = running\nlast exit code = 1":              false,
		"state = spawn scheduled\nlast exit code = 1":      true,
	} {
		check(t, os.WriteFile(filepath.Join(dir, "state"), []byte(printed), 0o600))
		if state := l.State(t.Context(), s); !state.Installed || state.Failing != failing {
			t.Errorf("%q gives %+v", printed, state)
		}
	}
	check(t, l.Remove(t.Context(), s))
	check(t, l.Remove(t.Context(), s))
	if l.State(t.Context(), s).Installed || calls() != "enable bootstrap bootout" {
		t.Errorf("after %q: %+v", calls(), l.State(t.Context(), s))
	}
}

func TestAWindowsTaskComesAndGoes(t *testing.T) {
	dir, calls := standIn(t, "schtasks", `case $1 in /Create) cp "$6" task ;; /Delete) rm task ;; /Query) test -e task ;; esac`)
	s, system := sample(t.TempDir()), scheduler{user: "S-1-5-21-1"}
	check(t, system.Start(t.Context(), s))
	given, _ := os.ReadFile(filepath.Join(dir, "task"))
	text, err := unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM).NewDecoder().Bytes(given)
	if err != nil || string(text) != system.task(s) || !system.State(t.Context(), s).Installed {
		t.Fatalf("the task is %q: %v", text, err)
	}
	check(t, system.Remove(t.Context(), s))
	check(t, system.Remove(t.Context(), s))
	if calls() != "/Create /Run /End /Delete" {
		t.Errorf("called %q", calls())
	}
	s.Command[0] = `C:\%TEMP%\cabecao-node.exe`
	if err := system.Start(t.Context(), s); err == nil {
		t.Error("a path that Task Scheduler would expand was taken")
	}
}

func TestTheHostRunsTheCommandAgainAfterAFailure(t *testing.T) {
	t.Parallel()
	s := sample(filepath.Join(t.TempDir(), "100% é"))
	s.Env = []string{"GIVEN=" + awkward}
	s.Command = []string{"sh", "-c", `printf '%s\n' "$GIVEN"; [ -e "$0/again" ] && exec sleep 600; : >"$0/again"; exit 3`, s.Dir}
	check(t, s.Save())
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- Host(ctx, base64.RawURLEncoding.EncodeToString([]byte(s.Dir))) }()

	if !until(ctx, func() bool { return exists(s.failedMark()) && s.hosted() }) {
		t.Error("the failure was never marked")
	}
	var lines []string
	check(t, logFile{}.Logs(ctx, s, 10, true, func(line string) {
		if lines = append(lines, line); len(lines) == 3 {
			stop()
		}
	}))
	check(t, <-ended)
	if want := []string{awkward, "exit status 3; starting again in 5s", awkward}; !slices.Equal(lines, want) || s.hosted() || exists(s.failedMark()) {
		t.Errorf("the log is %q, hosted: %v", lines, s.hosted())
	}
	lines = nil
	check(t, logFile{}.Logs(t.Context(), s, 1, false, func(line string) { lines = append(lines, line) }))
	if !slices.Equal(lines, []string{awkward}) {
		t.Errorf("the last line is %q", lines)
	}
}

func TestALongLogIsTrimmedUnderItsWriterAndItsReader(t *testing.T) {
	s := Definition{Dir: t.TempDir()}
	writer, err := os.OpenFile(s.log(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	check(t, err)
	defer writer.Close()
	long := strings.Repeat("an old line\n", longestLog/10)
	_, err = writer.WriteString(long)
	check(t, err)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	var lines []string
	check(t, logFile{}.Logs(ctx, s, 1, true, func(line string) {
		if lines = append(lines, line); len(lines) > 1 {
			stop()
			return
		}
		check(t, s.TrimLog())
		_, err = writer.WriteString("a new line\n")
		check(t, errors.Join(err, s.TrimLog()))
	}))
	now, _ := os.ReadFile(s.log())
	old, _ := os.ReadFile(s.log() + ".old")
	if !slices.Equal(lines, []string{"an old line", "a new line"}) || string(now) != "a new line\n" || string(old) != long {
		t.Errorf("read %q; the log holds %.50q, and the old one %d bytes", lines, now, len(old))
	}
}
