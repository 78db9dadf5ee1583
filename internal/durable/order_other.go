//go:build !darwin

package durable

// order is a flush: only macOS has a cheaper way to put some writes before others.
func order(path string) error { return Sync(path) }
