// Package e2e holds the tests that run the real program, with real git, on loopback.
package e2e
