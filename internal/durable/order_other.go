//go:build !darwin

package durable

import "os"

// Order makes what was written to the file reach the disk before anything that is written later. Only macOS
// has a cheaper way to do that than a flush.
func Order(file *os.File) error { return file.Sync() }
