// Package expect holds the checks that tests in one process share.
package expect

import (
	"fmt"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// NoError ends the test if there is an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Until waits for the condition, and ends the test if it never holds.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

// NoLeaks is a TestMain that fails if a goroutine outlives the tests. The NATS libraries end theirs after Close
// returns, which on a busy machine takes longer than goleak waits.
func NoLeaks(m *testing.M) {
	code := m.Run()
	for deadline := time.Now().Add(15 * time.Second); code == 0 && goleak.Find() != nil && time.Now().Before(deadline); {
	}
	if err := goleak.Find(); code == 0 && err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}
