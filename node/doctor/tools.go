package doctor

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/config"
)

// otherTools finds what else syncs the folder, around the node.
func otherTools(ctx context.Context, root string) (findings []Finding) {
	if isDefaultBrain(root) && scheduled(ctx) {
		findings = append(findings, found("tools", Warning, "`cabecao schedule` syncs this brain too. That is safe, "+
			"but it sends what the node is holding or has paused.").
			fix("Once the node runs as a service, run `cabecao schedule off`."))
	}
	if obsidianGitIsAutomatic(root) {
		findings = append(findings, found("tools", Warning,
			"Obsidian's Git plugin commits, pulls or pushes by itself, without Cabeção's lock or the secret scan.").
			fix("In the plugin's settings, set the automatic intervals to 0 and turn off pulling at start-up."))
	}
	for dir := root; ; dir = filepath.Dir(dir) {
		if tool := fileSyncer(dir); tool != "" {
			findings = append(findings, found("tools", Error, "%s syncs %s. "+
				"Copying files or .git around the node brings undone notes back, "+
				"and can damage the repository.", tool, dir).
				fix("Move the brain out of that folder, or have %s ignore all of it. "+
					"Give each machine its own `git clone`.", tool))
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	if len(findings) == 0 {
		return []Finding{found("tools", OK, "No other tool was found syncing this folder.")}
	}
	return findings
}

func exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}

// fileSyncer names the tool whose top folder this is.
func fileSyncer(dir string) string {
	name := filepath.Base(dir)
	inCloud := filepath.Base(filepath.Dir(dir)) == "CloudStorage"
	// A home folder has a .dropbox too, but there it is a folder of settings.
	mark, err := os.Lstat(filepath.Join(dir, ".dropbox"))
	switch {
	case exists(dir, ".stfolder"):
		return "Syncthing"
	case err == nil && mark.Mode().IsRegular(), exists(dir, ".dropbox.cache"):
		return "Dropbox"
	case inCloud:
		provider, _, _ := strings.Cut(name, "-")
		return provider
	case name == "Mobile Documents", isDesktopOrDocumentsInICloud(dir):
		return "iCloud Drive"
	case dir == os.Getenv("OneDrive"):
		return "OneDrive"
	}
	return ""
}

func obsidianGitIsAutomatic(root string) bool {
	read := func(into any, path string) {
		data, _ := os.ReadFile(filepath.Join(root, ".obsidian", path))
		_ = json.Unmarshal(data, into) // what cannot be read, Obsidian does not act on either
	}
	var enabled []string
	var settings struct {
		AutoSaveInterval, AutoPushInterval, AutoPullInterval float64
		AutoPullOnBoot                                       bool
	}
	read(&enabled, "community-plugins.json")
	read(&settings, "plugins/obsidian-git/data.json")
	return slices.Contains(enabled, "obsidian-git") &&
		(settings.AutoPullOnBoot || max(settings.AutoSaveInterval, settings.AutoPushInterval,
			settings.AutoPullInterval) > 0)
}

// isDefaultBrain reports whether this is the only brain that Cabeção's schedule can sync.
func isDefaultBrain(root string) bool {
	machine, _ := config.LoadMachine()
	named := machine.DefaultBrain
	if rest, ok := strings.CutPrefix(named, "~/"); ok {
		home, _ := os.UserHomeDir()
		named = filepath.Join(home, rest)
	}
	named, err := filepath.EvalSymlinks(named)
	return err == nil && named == root
}

// scheduled looks where Cabeção's manual says that `cabecao schedule on` writes.
func scheduled(ctx context.Context) bool {
	home, _ := os.UserHomeDir()
	settings, _ := os.UserConfigDir()
	if exists(settings, "systemd", "user", "cabecao-sync.timer") ||
		exists(home, "Library", "LaunchAgents", "dev.cabecao.sync.plist") {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	list := exec.CommandContext(ctx, "crontab", "-l")
	if runtime.GOOS == "windows" {
		list = exec.CommandContext(ctx, "schtasks", "/Query", "/V", "/FO", "CSV")
	}
	jobs, _ := list.Output()
	return regexp.MustCompile(`(?m)^[^#\n]*cabecao(\.\w+)?['" ]+sync\b`).Match(jobs)
}
