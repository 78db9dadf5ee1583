package object

import "errors"

// Contents is the one way in and the one way out for what files hold. A file's content is what the person
// sees in it; its blob is what the path's clean filter makes of that, such as cipher text. Which filter a
// path has is decided by the attributes in the given tree.
type Contents interface {
	// Read gives the content of a blob that stands at path.
	Read(tree Hash, path string, blob Hash) ([]byte, error)
	// Write stores content that is to stand at path, and returns its blob.
	Write(tree Hash, path string, content []byte) (Hash, error)
	// Filter names the path's filter, or is empty if content and blob are the same. A blob may be moved as
	// it is only between paths with the same filter.
	Filter(tree Hash, path string) (string, error)
}

// ErrFilter is wrapped by Contents for a file whose filter is not set up here, fails, or takes too long.
// That file is then neither read nor written, and the work goes on without it. Any other error ends the work.
var ErrFilter = errors.New("the file's filter cannot be run")

// Unfiltered is the Contents of a store in which no path has a filter.
type Unfiltered struct{ Store Store }

// Read implements Contents.
func (u Unfiltered) Read(_ Hash, _ string, blob Hash) ([]byte, error) { return ReadBlob(u.Store, blob) }

// Write implements Contents.
func (u Unfiltered) Write(_ Hash, _ string, content []byte) (Hash, error) {
	return u.Store.Write(KindBlob, content)
}

// Filter implements Contents.
func (Unfiltered) Filter(Hash, string) (string, error) { return "", nil }
