package replication

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cabecao-node/internal/git"
	"cabecao-node/internal/repo"
)

// target is how to reach the remote, by the settings of the moment.
type target struct {
	git      git.Runner // never prompts
	settings repo.Settings
	remote   string
	branch   string // its name on the remote
	folder   string // where the remote is, if it is no server
}

func (r *Remote) target() (target, error) {
	settings, err := r.Repo.Settings()
	if err != nil {
		return target{}, err
	}
	t := target{git: r.Repo.Git.With("SSH_ASKPASS_REQUIRE=never"), settings: settings}
	t.git.Detached = true
	t.remote, t.branch = settings.Upstream(r.Branch)
	ssh := cmp.Or(os.Getenv("GIT_SSH_COMMAND"), settings["core.sshcommand"], "ssh")
	program, _, _ := strings.Cut(ssh, " ")
	if os.Getenv("GIT_SSH") == "" && strings.HasSuffix(strings.TrimSuffix(program, ".exe"), "ssh") {
		t.git = t.git.With("GIT_SSH_COMMAND=" + ssh + " -o BatchMode=yes")
	}
	if folder := folderOf(settings, t.remote); folder != "" {
		t.folder = r.Repo.Path(folder)
	}
	return t, nil
}

// folderOf returns the remote's path, or nothing if git reaches it, or may reach it, through a server.
func folderOf(settings repo.Settings, remote string) string {
	address := cmp.Or(settings["remote."+remote+".url"], remote)
	for key, value := range settings {
		rewritten := strings.HasSuffix(key, "insteadof") && strings.HasPrefix(address, value)
		if rewritten || key == "remote."+remote+".pushurl" {
			return ""
		}
	}
	if path, isURL := strings.CutPrefix(address, "file://"); isURL {
		path, _ = url.PathUnescape(path)
		if onDrive := strings.TrimPrefix(path, "/"); filepath.IsAbs(onDrive) {
			return onDrive
		}
		return path
	}
	if first, _, _ := strings.Cut(address, "/"); strings.Contains(first, ":") && !filepath.IsAbs(address) {
		return ""
	}
	return address
}

// farEnd is the option that bounds the memory of git's upload-pack or receive-pack, if they run on this machine.
// Git does not hand its own settings on to them.
func (t target) farEnd(verb string, settings ...string) []string {
	if t.folder == "" || t.settings["remote."+t.remote+"."+verb+"pack"] != "" {
		return nil
	}
	return []string{"--" + verb + "-pack=git " + strings.Join(inLittleMemory(append(settings, verb+"-pack")...), " ")}
}

// classify also knows a folder that is not there, or is an empty mount point, whatever git made of that.
func (t target) classify(err error) error {
	err = classify(err)
	denied, isDenied := errors.AsType[*DeniedError](err)
	if !isDenied || t.folder == "" {
		return err
	}
	for _, folder := range []string{t.folder, t.folder + ".git"} {
		if entries, err := os.ReadDir(folder); len(entries) > 0 || errors.Is(err, os.ErrPermission) {
			if strings.Contains(denied.Reason, "does not appear to be a git repository") && isRepository(folder) {
				break // it has come back since git looked
			}
			return denied
		}
	}
	return offline(denied.Reason)
}

func isRepository(folder string) bool {
	return !slices.ContainsFunc([]string{"HEAD", "objects", "refs"}, func(name string) bool {
		_, bare := os.Stat(filepath.Join(folder, name))
		_, withFiles := os.Stat(filepath.Join(folder, ".git", name))
		return bare != nil && withFiles != nil
	})
}
