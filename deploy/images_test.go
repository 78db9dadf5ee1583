//go:build deploy

package deploy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// The tests pull no image. They make stand-ins for the public ones, from this machine's Debian mirror and
// its Go.

const packages = "git,git-lfs,openssh-client,openssh-server,ca-certificates,nats-server"

// debian is a tar of a small Debian of this machine's release. It is kept in the user's cache folder.
var debian = sync.OnceValues(func() (string, error) {
	suite, err := try("", nil, "sh", "-c", `. /etc/os-release && echo "$VERSION_CODENAME"`)
	cache, cacheErr := os.UserCacheDir()
	if err := errors.Join(err, cacheErr); err != nil {
		return "", err
	}
	archive := filepath.Join(cache, "cabecao-node-test", fmt.Sprintf("%s-%.4x.tar", suite, sha256.Sum256([]byte(packages))))
	if _, err := os.Stat(archive); err == nil {
		return archive, nil
	}
	mirrors, err := try("", nil, "apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Codename: "+suite)
	if err != nil || mirrors == "" {
		return "", errors.Join(err, fmt.Errorf("apt knows no mirror of Debian %s: run apt-get update", suite))
	}
	_, err = try(scratch, nil, "sh", "-ec", `
		mkdir -p root/etc/dpkg/dpkg.cfg.d "${4%/*}"
		printf 'force-unsafe-io\npath-exclude=/usr/share/locale/*\n' >root/etc/dpkg/dpkg.cfg.d/quick
		debootstrap --variant=minbase --include="$3" "$1" root "$2"
		tar -C root --one-file-system --exclude='*.deb' --exclude=./var/lib/apt/lists/* --exclude=./usr/share/doc/* -cf "$4.$$" .
		mv "$4.$$" "$4"`, "sh", suite, strings.Fields(mirrors)[0], packages, archive)
	return archive, err
})

// baseImage stands in for Debian's image and for NATS's.
var baseImage = sync.OnceValues(func() (string, error) {
	archive, err := debian()
	if err == nil {
		_, err = try("", nil, "docker", "import", "-c", "LABEL "+id+"=1", archive, id+"-base")
	}
	return id + "-base", err
})

// goImage stands in for Go's image. It has this machine's Go, the program's modules and their compiled
// packages, so the Dockerfile's build needs no network and is quick.
var goImage = sync.OnceValues(func() (string, error) {
	_, installErr := installed()
	dir, _ := clone()
	archive, err := debian()
	if err := errors.Join(installErr, err); err != nil {
		return "", err
	}
	settings, settingsErr := try(dir, nil, "go", "env", "GOROOT", "GOMODCACHE", "GOCACHE")
	used, err := try(dir, asReleased, "go", "list", "-deps", "-export", "-f",
		"{{.Export}}\n{{with .Module}}{{if not .Main}}{{.Dir}}{{end}}{{end}}", "./cmd/cabecao-node")
	if err := errors.Join(settingsErr, err); err != nil {
		return "", err
	}
	folders := strings.Split(settings, "\n")
	root, modules, cache := folders[0], folders[1], folders[2]
	files := slices.DeleteFunc(strings.Split(used, "\n"), func(line string) bool { return line == "" })
	files = append(files, cacheEntries(cache, files)...)
	for _, name := range []string{"bin", "pkg", "src", "go.env", "VERSION"} {
		files = append(files, filepath.Join(root, name))
	}
	err = filepath.WalkDir(filepath.Join(modules, "cache", "download"), func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && slices.Contains([]string{".mod", ".info", ".ziphash"}, filepath.Ext(file)) {
			files = append(files, file)
		}
		return err
	})
	slices.Sort(files)
	if err := errors.Join(err, os.WriteFile(filepath.Join(scratch, "files"), []byte(strings.Join(slices.Compact(files), "\n")), 0o600)); err != nil {
		return "", err
	}
	_, err = try(scratch, nil, "sh", "-ec", `
		cp "$1" go.tar
		tar -rhf go.tar --exclude=testdata --exclude='*_test.go' --exclude="$2/src/cmd" -T files
		docker import -c "LABEL $5=1" -c "ENV PATH=$2/bin:/usr/bin:/bin GOMODCACHE=$3 GOCACHE=$4 GOPROXY=off" go.tar "$5-go"
		rm go.tar`, "sh", archive, root, modules, cache, id)
	return id + "-go", err
})

// buildArguments builds the Dockerfile once, so that every compose file finds its layers made.
var buildArguments = sync.OnceValues(func() ([]string, error) {
	golang, goErr := goImage()
	base, err := baseImage()
	if err := errors.Join(goErr, err); err != nil {
		return nil, err
	}
	dir, _ := clone()
	arguments := []string{"GO_IMAGE=" + golang, "BASE_IMAGE=" + base}
	_, err = try(dir, nil, "docker", "build", "--force-rm", "--build-arg", arguments[0], "--build-arg", arguments[1], "--file", "deploy/Dockerfile", "--tag", id, ".")
	return arguments, err
})

// cacheEntries finds the entries of Go's build cache that lead to these compiled packages. One that is
// missed only means that its package is compiled again.
func cacheEntries(cache string, compiled []string) []string {
	wanted := map[string]bool{}
	for _, file := range compiled {
		wanted[strings.TrimSuffix(filepath.Base(file), "-d")] = true
	}
	entries, _ := filepath.Glob(filepath.Join(cache, "*", "*-a"))
	return slices.DeleteFunc(entries, func(entry string) bool {
		text, _ := os.ReadFile(entry)
		fields := strings.Fields(string(text))
		return len(fields) < 3 || !wanted[fields[2]]
	})
}
