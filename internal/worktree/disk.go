package worktree

import (
	"crypto/sha1"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
	"unicode/utf16"

	"cabecao-node/internal/disk"
	"cabecao-node/internal/durable"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
)

// Scratch is the Disk's name for the node's own folder in .git. No path of a note starts so.
const Scratch = ".git/cabecao-node"

// Disk is the file system as a Mover uses it. Names are relative to the work tree, with slashes. Nothing that it
// writes is certain to outlast a power cut until it is flushed: a file's bytes with the file, and its name with
// its folder.
type Disk interface {
	Now() time.Time
	Lstat(name string) (fs.FileInfo, error)
	// Open reads a file, or the target of a link.
	Open(name string) (io.ReadCloser, error)
	// List names what a folder holds, in order.
	List(dir string) ([]string, error)
	// Supports reports whether a file can have that name here.
	Supports(name string) bool
	// InUse reports whether a program has the file open for writing, if the system can tell.
	InUse(name string) (open, known bool)

	// Create makes a file or a link. It fails with fs.ErrExist, and never overwrites.
	Create(name string, mode object.Mode, content io.Reader) error
	// Inherit gives a new file the permissions of the one that it will replace.
	Inherit(from, to string) error
	// Touch gives a file the present time.
	Touch(name string) (fs.FileInfo, error)
	MkdirAll(dir string) error
	// Rename overwrites; RenameNew fails with fs.ErrExist instead. Exchange swaps two files, or else leaves
	// the second under the first's name and disk.DisplacedSuffix. ExchangeAtOnce fails instead.
	Rename(from, to string) error
	RenameNew(from, to string) error
	Exchange(a, b string) error
	ExchangeAtOnce(a, b string) error
	RemoveEmpty(dir string) error
	RemoveAll(name string) error
	// Flush puts those of the files and folders that exist on the disk, all at once.
	Flush(names map[string]bool) error
	// Order is Flush, but promises only that they get there before any later change does.
	Order(names map[string]bool) error
}

// systemDisk is the real Disk.
type systemDisk struct{ repo *repo.Repo }

func (d systemDisk) abs(name string) string {
	if rest, ok := strings.CutPrefix(name, Scratch); ok {
		return d.repo.Scratch(filepath.FromSlash(rest))
	}
	return filepath.Join(d.repo.Root, filepath.FromSlash(name))
}

func (systemDisk) Now() time.Time                           { return time.Now() }
func (d systemDisk) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(d.abs(name)) }
func (d systemDisk) InUse(name string) (open, known bool)   { return disk.InUse(d.abs(name)) }
func (d systemDisk) Inherit(from, to string) error          { return disk.Inherit(d.abs(from), d.abs(to)) }
func (d systemDisk) MkdirAll(dir string) error              { return disk.MkdirAll(d.abs(dir)) }
func (d systemDisk) Rename(from, to string) error           { return disk.Rename(d.abs(from), d.abs(to)) }
func (d systemDisk) RenameNew(from, to string) error        { return disk.RenameNew(d.abs(from), d.abs(to)) }
func (d systemDisk) Exchange(a, b string) error             { return disk.Exchange(d.abs(a), d.abs(b)) }
func (d systemDisk) RemoveEmpty(dir string) error           { return disk.RemoveEmpty(d.abs(dir)) }
func (d systemDisk) RemoveAll(name string) error            { return os.RemoveAll(d.abs(name)) }

func (d systemDisk) ExchangeAtOnce(a, b string) error { return disk.ExchangeAtOnce(d.abs(a), d.abs(b)) }

func (d systemDisk) Touch(name string) (fs.FileInfo, error) {
	if err := os.Chtimes(d.abs(name), time.Time{}, time.Now()); err != nil {
		return nil, err
	}
	return d.Lstat(name)
}

func (d systemDisk) Open(name string) (io.ReadCloser, error) {
	if info, err := d.Lstat(name); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(d.abs(name))
		return io.NopCloser(strings.NewReader(filepath.ToSlash(target))), err
	}
	return os.Open(d.abs(name))
}

func (d systemDisk) List(dir string) (names []string, err error) {
	entries, err := os.ReadDir(d.abs(dir))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (d systemDisk) Supports(name string) bool {
	const longestName = 255
	for part := range strings.SplitSeq(name, "/") {
		if runtime.GOOS == "linux" && len(part) > longestName || runtime.GOOS == "windows" &&
			(len(utf16.Encode([]rune(part))) > longestName || strings.ContainsAny(part, `<>:"|?*\`) ||
				strings.TrimRight(part, ". ") != part || !filepath.IsLocal(part)) {
			return false
		}
	}
	_, err := d.Lstat(name)
	return !isBadName(err)
}

// isBadName reports whether the file system refused a name as such. Some do so only when a file is to get it.
func isBadName(err error) bool {
	return errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EILSEQ)
}

func (d systemDisk) Create(name string, mode object.Mode, content io.Reader) error {
	if mode == object.Symlink {
		target, err := io.ReadAll(content)
		return errors.Join(err, os.Symlink(filepath.FromSlash(string(target)), d.abs(name)))
	}
	permissions := fs.FileMode(0o666)
	if mode == object.Executable {
		permissions = 0o777
	}
	file, err := os.OpenFile(d.abs(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

func (d systemDisk) Flush(names map[string]bool) error { return durable.SyncAll(d.absAll(names)) }
func (d systemDisk) Order(names map[string]bool) error { return durable.OrderAll(d.absAll(names)) }

func (d systemDisk) absAll(names map[string]bool) map[string]bool {
	files := make(map[string]bool, len(names))
	for name := range names {
		files[d.abs(name)] = true
	}
	return files
}

// absent reports whether the error says for certain that nothing is there.
func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// errFolder is a folder, or anything else that git cannot track, where a file was expected.
var errFolder = errors.New("not a file")

// sameStat reports whether a file looks as it did. Nil is a file that is not there.
func sameStat(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// sum is the name that a file's bytes would have as a blob, with no conversion.
func sum(d Disk, name string) (object.Hash, fs.FileInfo, error) {
	info, err := d.Lstat(name)
	if err != nil {
		return object.Hash{}, nil, err
	}
	if !info.Mode().IsRegular() && info.Mode()&fs.ModeSymlink == 0 {
		return object.Hash{}, info, errFolder
	}
	file, err := d.Open(name)
	if err != nil {
		return object.Hash{}, nil, err
	}
	defer file.Close()
	if info.Size() <= bigFile {
		data, err := io.ReadAll(file)
		return object.Sum(object.KindBlob, data), info, err
	}
	hash := sha1.New()
	hash.Write(object.Header(object.KindBlob, int(info.Size())))
	_, err = io.Copy(hash, file)
	return object.Hash(hash.Sum(nil)), info, err
}
