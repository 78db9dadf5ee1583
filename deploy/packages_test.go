//go:build deploy

package deploy

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestGoInstallRunsTheDemo(t *testing.T) {
	t.Parallel()
	if out := run(t, t.TempDir(), []string{"HOME=" + t.TempDir()}, need(t, installed), "demo", "--json"); !strings.Contains(out, `"ok":true`) {
		t.Errorf("the demo printed:\n%s", out)
	}
}

// release is the part of .goreleaser.yaml that makes packages.
type release struct {
	Builds []struct {
		Main    string
		Ldflags []string
	}
	Nfpms []struct {
		Name                                              string `yaml:"package_name"`
		Description, Maintainer, License, Section, Bindir string
		Formats                                           []string
		Overrides                                         map[string]struct{ Dependencies []string }
		Contents                                          []any
	}
}

// pack builds the release's packages with nfpm, which GoReleaser uses too, and returns their folder.
func pack(t *testing.T, version string) string {
	t.Helper()
	source, dist := filepath.Join(t.TempDir(), "source"), t.TempDir()
	run(t, "", nil, "git", "clone", "--quiet", need(t, clone), source)
	text, err := os.ReadFile(filepath.Join(source, ".goreleaser.yaml"))
	check(t, err)
	var r release
	check(t, yaml.Unmarshal(text, &r))
	build, p, program := r.Builds[0], r.Nfpms[0], filepath.Join(dist, "cabecao-node")

	run(t, source, nil, "sh", "deploy/generate.sh", need(t, installed))
	run(t, source, asReleased, "go", "build", "-ldflags", strings.ReplaceAll(strings.Join(build.Ldflags, " "), "{{ .Version }}", version), "-o", program, build.Main)
	for _, format := range p.Formats {
		text, err := yaml.Marshal(map[string]any{"name": p.Name, "version": version, "arch": runtime.GOARCH, "description": p.Description,
			"maintainer": p.Maintainer, "license": p.License, "section": p.Section, "depends": p.Overrides[format].Dependencies,
			"contents": append(p.Contents, map[string]string{"src": program, "dst": p.Bindir + "/cabecao-node"})})
		check(t, err)
		check(t, os.WriteFile(filepath.Join(source, "nfpm.yaml"), text, 0o600))
		run(t, source, nil, "nfpm", "package", "--packager", format, "--target", filepath.Join(dist, "cabecao-node."+format))
	}
	return dist
}

func TestTheDebInstallsSyncsNotesAndGoesAway(t *testing.T) {
	t.Parallel()
	dist := pack(t, "1.2.3")
	container := run(t, "", nil, "docker", "run", "--detach", "--init", "--network", "none", "--volume", dist+":/dist:ro", need(t, baseImage), "sleep", "1200")
	t.Cleanup(func() { run(t, "", nil, "docker", "rm", "--force", container) })
	as := func(user, script string) string {
		t.Helper()
		return run(t, "", nil, "docker", "exec", "--user", user, container, "bash", "-ec", script)
	}

	as("root", "apt install -y /dist/cabecao-node.deb && useradd --create-home person")
	for script, want := range map[string]string{
		"cabecao-node --version":         "1.2.3",
		"cd && cabecao-node demo --json": `"ok":true`,
		". /usr/share/bash-completion/completions/cabecao-node; complete -p cabecao-node":                   "__start_cabecao-node",
		"cat /usr/share/zsh/vendor-completions/_cabecao-node":                                               "#compdef cabecao-node",
		"cat /usr/share/fish/vendor_completions.d/cabecao-node.fish":                                        "complete -c cabecao-node",
		"cat /usr/share/doc/cabecao-node/copyright /usr/share/doc/cabecao-node/security.md | grep Security": "# Security",
	} {
		if out := as("person", script); !strings.Contains(out, want) {
			t.Errorf("%s printed no %q:\n%s", script, want, out)
		}
	}

	// Only the person may run init, so it gets a terminal.
	run(t, "", nil, "docker", "exec", "--tty", "--user", "person", container, "bash", "-ec", `cd
		git config --global user.name Person && git config --global user.email person@example.invalid
		git init --quiet --bare remote.git && mkdir laptop && echo first > laptop/note.md
		cabecao-node init laptop --remote remote.git --yes
		cabecao-node init desktop --remote remote.git --yes`)
	const edit = `cd && echo second >> desktop/note.md
		for brain in desktop laptop; do cabecao-node sync --brain $brain >/dev/null; done
		cat laptop/note.md`
	if note := as("person", edit); note != "first\nsecond" {
		t.Errorf("after init and sync, the note is %q", note)
	}

	page := filepath.Join(t.TempDir(), "cabecao-node.1")
	check(t, os.WriteFile(page, []byte(as("person", "zcat /usr/share/man/man1/cabecao-node.1.gz")+"\n"), 0o600))
	shown := run(t, "", []string{"LC_ALL=C.UTF-8", "MANWIDTH=200"}, "sh", "-c", `man --warnings -l "$0" 2>&1`, page)
	for _, want := range []string{"Cabeção", "cabecao-node machines remove NAME", "--nats-creds file", "EXIT STATUS"} {
		if !strings.Contains(shown, want) || strings.Contains(shown, "warning:") {
			t.Fatalf("the manual page lacks %q, or has a warning:\n%s", want, shown)
		}
	}

	if left := as("root", "apt remove -y cabecao-node >/dev/null && find /usr -name '*cabecao*'"); left != "" {
		t.Errorf("removing the package left:\n%s", left)
	}
}
