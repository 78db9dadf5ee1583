// Package filter is the one way in and the one way out for what files hold. Between a file and its blob stand
// the path's clean and smudge filter (git-crypt, Git LFS) and the conversion of line endings.
//
// Filters are other people's programs, and may be slow or go to the network. They run in the background, and
// until one has ended the answer is a *background.Pending.
package filter

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cabecao-node/internal/background"
	"cabecao-node/internal/git"
	"cabecao-node/internal/gitrules"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
)

// LFS is the name of Git LFS's filter.
const LFS = "lfs"

// Filters converts the files of one clone. It implements object.Contents, and is for one goroutine.
type Filters struct {
	repo  *repo.Repo
	store object.Store
	// Downloads have a pool of their own, so that no note waits behind them.
	local, downloads *background.Pool[output]
	// patience is closed when the caller gives up. It is nil for the node's loop, which never waits.
	patience <-chan struct{}
	// inTrees keeps the rules of the trees that were asked about last.
	inTrees map[object.Hash]*gitrules.Rules
	// own and settings are as of the last Refresh.
	own      gitrules.Local
	settings repo.Settings
}

// New returns the clone's filters, to be closed.
func New(r *repo.Repo) *Filters {
	return &Filters{repo: r, store: r, local: background.NewPool[output](), downloads: background.NewPool[output]()}
}

// Waiting returns the same filters for another goroutine, which reads from its own store and waits for each
// filter until done is closed. It may be called from any goroutine.
func (f *Filters) Waiting(done <-chan struct{}, store object.Store) *Filters {
	return &Filters{repo: f.repo, store: store, local: f.local, downloads: f.downloads, patience: done}
}

// Rest forgets what filters gave a while ago. It may be called from any goroutine.
func (f *Filters) Rest() { discard(f.local.Forget(2*time.Second), f.downloads.Forget(2*time.Second)) }

// Close ends the filters that are running.
func (f *Filters) Close() { discard(f.local.Close(), f.downloads.Close()) }

// Refresh reads git's settings and this machine's own rules again, which are otherwise read once.
func (f *Filters) Refresh() error {
	settings, err := f.repo.Settings()
	text := func(files ...string) (all string) {
		for _, file := range files {
			data, _ := os.ReadFile(file)
			all += string(data) + "\n"
		}
		return all
	}
	user := func(key, name string) string { return f.repo.Path(cmp.Or(settings[key], repo.UserFile(name))) }
	own := gitrules.Local{
		UserAttributes:  text("/etc/gitattributes", user("core.attributesfile", "attributes")),
		CloneAttributes: text(filepath.Join(f.repo.CommonDir, "info", "attributes")),
		Excludes:        text(user("core.excludesfile", "ignore"), filepath.Join(f.repo.CommonDir, "info", "exclude")),
		IgnoreCase:      settings.Bool("core.ignorecase", false),
	}
	f.settings = settings
	if own != f.own || f.inTrees == nil {
		f.own, f.inTrees = own, map[object.Hash]*gitrules.Rules{}
	}
	return err
}

// InTree gives the rules as they are in a tree.
func (f *Filters) InTree(tree object.Hash) *gitrules.Rules {
	const mostTrees = 16
	f.refreshOnce()
	if f.inTrees[tree] == nil {
		if len(f.inTrees) == mostTrees {
			clear(f.inTrees)
		}
		f.inTrees[tree] = gitrules.New(f.own, func(name string) ([]byte, error) { return object.ReadFile(f.store, tree, name) })
	}
	return f.inTrees[tree]
}

// OnDisk gives the rules as they are in the work tree now.
func (f *Filters) OnDisk() *gitrules.Rules {
	f.refreshOnce()
	return onDisk(f.repo, f.own)
}

// SharedOnDisk is OnDisk without this machine's own rules.
func (f *Filters) SharedOnDisk() *gitrules.Rules { return onDisk(f.repo, gitrules.Local{}) }

func (f *Filters) refreshOnce() {
	if f.inTrees == nil {
		_ = f.Refresh() // without settings no filter is set up, so none is passed over
	}
}

// Off returns a runner of git that runs no filter. To it, a filtered file whose dates have changed has changed.
func (f *Filters) Off() git.Runner {
	f.refreshOnce()
	var env []string
	for key := range f.settings {
		if strings.HasPrefix(key, "filter.") {
			env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", len(env)/2, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=", len(env)/2))
		}
	}
	if len(env) == 0 {
		return f.repo.Git
	}
	return f.repo.Git.With(append(env, fmt.Sprint("GIT_CONFIG_COUNT=", len(env)/2))...)
}

func onDisk(r *repo.Repo, own gitrules.Local) *gitrules.Rules {
	return gitrules.New(own, func(name string) ([]byte, error) {
		data, _ := os.ReadFile(filepath.Join(r.Root, filepath.FromSlash(name))) // as for git, unreadable is absent
		return data, nil
	})
}

// For gives the conversion that the rules choose for a path.
func (f *Filters) For(rules *gitrules.Rules, path string) (Conversion, error) {
	attributes, err := rules.Attributes(path)
	settings := f.settings
	c := Conversion{filters: f, path: path, attributes: converting(attributes), endings: endingsOf(attributes, settings)}
	if name := attributes["filter"]; name != gitrules.Set && name != gitrules.Unset {
		c.Filter = name
		c.SetUp = cmp.Or(settings["filter."+name+".clean"], settings["filter."+name+".process"]) != ""
	}
	encoding := attributes["working-tree-encoding"]
	c.byGit = c.SetUp || attributes["ident"] == gitrules.Set || encoding != "" && encoding != gitrules.Unset
	return c, err
}

// Filter implements object.Contents.
func (f *Filters) Filter(tree object.Hash, path string) (string, error) {
	attributes, err := f.InTree(tree).Attributes(path)
	if name := attributes["filter"]; name != gitrules.Set && name != gitrules.Unset {
		return name, err
	}
	return "", err
}

// Read implements object.Contents.
func (f *Filters) Read(tree object.Hash, path string, blob object.Hash) ([]byte, error) {
	name, err := f.Filter(tree, path)
	if err != nil || name == "" || blob.IsZero() {
		data, readErr := object.ReadBlob(f.store, blob)
		return data, cmp.Or(err, readErr)
	}
	c, err := f.For(f.InTree(tree), path)
	if err != nil {
		return nil, err
	}
	if !c.SetUp {
		return nil, c.notSetUp()
	}
	// What is read for its meaning must be the same on every machine, whatever line endings its files have.
	c.portable = true
	out, err := c.smudge(blob)
	if out.file != "" {
		return os.ReadFile(out.file)
	}
	return out.data, impatient(err)
}

// Write implements object.Contents.
func (f *Filters) Write(tree object.Hash, path string, content []byte) (object.Hash, error) {
	c, err := f.For(f.InTree(tree), path)
	if err != nil {
		return object.Hash{}, err
	}
	attributes, _ := f.InTree(tree).Attributes(path)
	c.portable, c.byGit, c.endings = true, c.SetUp, endingsOf(attributes, nil)
	earlier, err := object.Lookup(f.store, tree, path)
	if err != nil {
		return object.Hash{}, err
	}
	blob, err := c.Clean(content, earlier.Hash)
	return blob, impatient(err)
}

// longestRead is how long a merge or a catalog waits for one file's filter before it goes on without that file.
const longestRead = 5 * time.Second

func impatient(err error) error {
	if pending, ok := errors.AsType[*background.Pending](err); ok && pending.Running > longestRead {
		return fmt.Errorf("%w: it has not answered in %s", object.ErrFilter, longestRead)
	}
	return err
}
