package service

import (
	"context"
	"encoding/xml"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// launchd keeps its agents in dir, and runs them in the domain of the user's desktop session.
type launchd struct {
	logFile
	dir, domain string
}

func (l launchd) file(s Definition) string { return filepath.Join(l.dir, s.Name+".plist") }

func (l launchd) target(s Definition) string { return l.domain + "/" + s.Name }

func launchctl(ctx context.Context, args ...string) (string, error) {
	return tool(ctx, "Log in at the Mac's screen, and allow cabecao-node under System Settings > General > Login Items.", "launchctl", args...)
}

func (l launchd) Start(ctx context.Context, s Definition) error {
	if err := write(l.file(s), []byte(plist(s))); err != nil {
		return err
	}
	if _, err := launchctl(ctx, "enable", l.target(s)); err != nil {
		return err
	}
	_, err := launchctl(ctx, "bootstrap", l.domain, l.file(s))
	return err
}

func (l launchd) Remove(ctx context.Context, s Definition) error {
	loaded := func() bool { _, err := launchctl(ctx, "print", l.target(s)); return err == nil }
	if loaded() {
		// bootout returns, at times with an error, while the agent is still ending.
		_, err := launchctl(ctx, "bootout", l.target(s))
		if !until(ctx, func() bool { return !loaded() }) {
			return stillRunning(s, err)
		}
	}
	return remove(l.file(s))
}

func (l launchd) State(ctx context.Context, s Definition) State {
	state := State{Installed: exists(l.file(s)), Definition: l.file(s)}
	if state.Installed {
		out, _ := launchctl(ctx, "print", l.target(s))
		state.Failing = !strings.Contains(out, "state = running") && regexp.MustCompile(`last exit code = [1-9]`).MatchString(out)
		state.Caveat = "It runs while you are logged in."
	}
	return state
}

func plist(s Definition) string {
	var words, env strings.Builder
	for _, word := range s.Command {
		fmt.Fprintf(&words, "\t\t<string>%s</string>\n", xmlText(word))
	}
	for _, entry := range s.Env {
		name, value, _ := strings.Cut(entry, "=")
		fmt.Fprintf(&env, "\t\t<key>%s</key><string>%s</string>\n", xmlText(name), xmlText(value))
	}
	return fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>EnvironmentVariables</key>
	<dict>
%s	</dict>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ProcessType</key><string>Interactive</string>
	<key>StandardErrorPath</key><string>%s</string>
</dict>
</plist>
`, s.Name, &words, &env, xmlText(s.log()))
}

func xmlText(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text))
	return out.String()
}
