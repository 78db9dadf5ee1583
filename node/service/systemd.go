package service

import (
	"bufio"
	"context"
	"fmt"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"cabecao-node/internal/refusal"
)

// systemd is the user's own instance, whose units are in dir.
type systemd struct{ dir string }

func unitName(s Definition) string { return s.Name + ".service" }

func (d systemd) file(s Definition) string { return filepath.Join(d.dir, unitName(s)) }

func systemctl(ctx context.Context, args ...string) (string, error) {
	return tool(ctx, "The service needs your own systemd: log in directly, not through su or sudo. Without systemd, have your init system start `cabecao-node run`.",
		"systemctl", append([]string{"--user"}, args...)...)
}

func (d systemd) Start(ctx context.Context, s Definition) error {
	if _, err := systemctl(ctx, "show-environment"); err != nil { // with no systemd to ask, no unit is left behind
		return err
	}
	if err := write(d.file(s), []byte(unit(s))); err != nil {
		return err
	}
	if _, err := systemctl(ctx, "daemon-reload"); err != nil {
		return err
	}
	_, err := systemctl(ctx, "enable", "--now", unitName(s))
	return err
}

func (d systemd) Remove(ctx context.Context, s Definition) error {
	if !exists(d.file(s)) {
		return nil
	}
	if _, err := systemctl(ctx, "disable", "--now", unitName(s)); err != nil {
		return err
	}
	if err := remove(d.file(s)); err != nil {
		return err
	}
	_, err := systemctl(ctx, "daemon-reload")
	return err
}

func (d systemd) State(ctx context.Context, s Definition) State {
	state := State{Installed: exists(d.file(s)), Definition: d.file(s)}
	if !state.Installed {
		return state
	}
	sub, _ := systemctl(ctx, "show", "--property=SubState", "--value", unitName(s))
	state.Failing = strings.HasPrefix(sub, "auto-restart") || strings.HasPrefix(sub, "failed")
	if me, err := user.Current(); err == nil && !exists("/var/lib/systemd/linger/"+me.Username) {
		state.Caveat = "It runs while you are logged in. To have it run from boot: loginctl enable-linger"
	}
	return state
}

func (systemd) Logs(ctx context.Context, s Definition, last int, follow bool, each func(string)) error {
	args := []string{"--user-unit=" + unitName(s), "--output=cat", "--no-pager", "--quiet", "--lines=" + strconv.Itoa(last)}
	if follow {
		args = append(args, "--follow")
	}
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, "journalctl", args...)
	cmd.Stderr = &complaint
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		for lines := bufio.NewReader(out); err == nil; {
			var line string
			if line, err = lines.ReadString('\n'); line != "" {
				each(strings.TrimSuffix(line, "\n"))
			}
		}
		err = cmd.Wait()
	}
	if err != nil && ctx.Err() == nil {
		return refusal.New(Unavailable, "journalctl: %v\n%s", err, strings.TrimSpace(complaint.String())).
			Try("Where the journal is not kept on disk, only members of the group systemd-journal can read it.")
	}
	return nil
}

func unit(s Definition) string {
	var words []string
	if strings.ContainsAny(s.Command[0], `"'\$`) || strings.ContainsFunc(s.Command[0], unicode.IsControl) {
		// systemd takes these in an argument, and not in the program's own path.
		words = []string{"/bin/sh", "-c", `'exec "$$0" "$$@"'`}
	}
	for _, word := range s.Command {
		words = append(words, unitQuote(strings.ReplaceAll(word, "$", "$$")))
	}
	var env strings.Builder
	for _, entry := range s.Env {
		fmt.Fprintf(&env, "Environment=%s\n", unitQuote(entry))
	}
	return fmt.Sprintf(`# Written by "cabecao-node service install", which replaces any change.
[Unit]
Description=cabecao-node for %s
StartLimitIntervalSec=0

[Service]
ExecStart=%s
%sRestart=on-failure
RestartSec=5
KillMode=mixed

[Install]
WantedBy=default.target
`, unitQuote(s.Brain), strings.Join(words, " "), &env)
}

// unitQuote relies on systemd reading C's escapes, of which Go's are a part.
func unitQuote(text string) string { return strings.ReplaceAll(strconv.Quote(text), "%", "%%") }
