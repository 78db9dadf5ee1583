//go:build unix

package hook

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// FuzzScript gives the hook any input, under any name of a branch and of a folder. It must pass each line on to
// the earlier hook, run none of it, and ask the program about the last move of the synced branch and nothing else.
func FuzzScript(f *testing.F) {
	dir := f.TempDir()
	for name, body := range map[string]string{"git": "exit 1", "earlier": "cat >passed", "program": `printf '%s\0' "$@" >asked; exit 75`} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+body+"\n"), 0o755); err != nil {
			f.Fatal(err)
		}
	}
	zero, one := strings.Repeat("0", 40), strings.Repeat("1", 40)
	f.Add("main", "/state", zero+" "+one+" refs/heads/main\n"+zero+" "+one+" HEAD\n")
	f.Add("main", "/state", one+" "+zero+" refs/heads/main\n")
	f.Add("ma*", "it's $(touch ran)", zero+" "+one+" refs/heads/main\n")
	f.Add("`>ran`", "@BRANCH@", "$(touch ran) ;touch${IFS}ran refs/heads/`>ran`\n%s%n \\c\n")
	f.Fuzz(func(t *testing.T, branch, state, input string) {
		// Git allows no space in a branch, and shells differ over the bytes that they use themselves.
		if strings.ContainsAny(branch, " \t\n") ||
			strings.ContainsFunc(branch+state+input, func(r rune) bool { return r < '\t' || r > '~' }) {
			t.Skip()
		}
		work := t.TempDir()
		text := Guard{Program: filepath.Join(dir, "program"), State: state, Branch: branch}.script(quote(filepath.Join(dir, "earlier")))
		if err := os.WriteFile(filepath.Join(work, "hook"), text, 0o644); err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command("sh", "hook", "prepared")
		cmd.Dir, cmd.Env, cmd.Stdin = work, []string{"PATH=" + dir + ":" + os.Getenv("PATH")}, strings.NewReader(input)
		out, err := cmd.CombinedOutput()

		words := func(text string) []string {
			return strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' })
		}
		whole, moved, want := input[:strings.LastIndexByte(input, '\n')+1], "", ""
		for line := range strings.Lines(whole) {
			if fields := words(line); len(fields) > 2 && strings.Join(fields[2:], " ") == "refs/heads/"+branch {
				moved = fields[1]
			}
		}
		if strings.Trim(moved, "0") != "" {
			want = strings.Join([]string{"guard", "hook", state, branch, moved, ""}, "\x00")
		}
		asked, _ := os.ReadFile(filepath.Join(work, "asked"))
		passed, _ := os.ReadFile(filepath.Join(work, "passed"))
		if _, missing := os.Stat(filepath.Join(work, "ran")); missing == nil || len(out) > 0 || string(asked) != want || (err != nil) != (want != "") ||
			!slices.Equal(words(string(passed)), words(whole)) {
			t.Fatalf("it printed %q, passed on %q and asked %q, want %q: %v", out, passed, asked, want, err)
		}
	})
}
