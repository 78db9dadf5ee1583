package lock

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func lockPath(t *testing.T) string { return filepath.Join(t.TempDir(), "locks", "worktree.lock") }

func plant(t *testing.T, path, content string, age time.Duration) {
	t.Helper()
	then := time.Now().Add(-age)
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600), os.Chtimes(path, then, then))
	if err != nil {
		t.Fatal(err)
	}
}

func ownedBy(pid int) string {
	host, _ := os.Hostname()
	return fmt.Sprintf("{\"pid\":%d,\n\"host\":%q,\"at\":1,\"token\":\"ab\"}", pid, host)
}

// startChild runs a process that exits at once.
func startChild(t *testing.T) *exec.Cmd {
	child := exec.Command(os.Args[0], "-test.run=^$")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	return child
}

// liveProcess starts a process that lasts as long as the test.
func liveProcess(t *testing.T) (pid int) {
	child := exec.Command("git", "stripspace")
	input, err := child.StdinPipe()
	if err := errors.Join(err, child.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(input.Close(), child.Wait()) })
	return child.Process.Pid
}

func TestTakeAndRelease(t *testing.T) {
	path := lockPath(t)
	if Held(path) {
		t.Fatal("held before it exists")
	}
	l, err := Try(path)
	if err != nil {
		t.Fatal(err)
	}
	var content map[string]any
	data, _ := os.ReadFile(path)
	if json.Unmarshal(data, &content) != nil || len(content) != 4 || content["pid"] != float64(os.Getpid()) ||
		content["host"] == nil || content["at"] == nil || content["token"] == nil {
		t.Errorf("the file holds %s", data)
	}
	if _, err := Try(path); !errors.Is(err, ErrBusy) || !Held(path) {
		t.Errorf("a second Try gave %v", err)
	}
	if err := errors.Join(l.Release(), l.Release()); err != nil || inspect(path) != absent {
		t.Errorf("Release gave %v", err)
	}
}

func TestOnlyAnAbandonedLockIsTakenOver(t *testing.T) {
	child := startChild(t)
	_ = child.Wait()
	gone, alive := ownedBy(child.Process.Pid), ownedBy(liveProcess(t))
	const elsewhere = `{"pid":2147483000,"host":"else where","at":1,"token":"ab"}`
	for name, c := range map[string]struct {
		content string
		age     time.Duration
		held    bool
	}{
		"live":                  {alive, 9 * time.Minute, true},
		"live, BOM and CRLF":    {"\ufeff" + alive + "\r\n", time.Minute, true},
		"untouched":             {alive, 11 * time.Minute, false},
		"process gone":          {gone, 0, false},
		"our id, before us":     {ownedBy(os.Getpid()), time.Since(processStart) + time.Minute, false},
		"other host":            {elsewhere, time.Minute, true},
		"other host, untouched": {elsewhere, 11 * time.Minute, false},
		"being written":         {"", -time.Minute, true},
		"unreadable":            {`{"pid":`, 3 * time.Second, false},
		"no process id":         {ownedBy(-1), 3 * time.Second, false},
	} {
		t.Run(name, func(t *testing.T) {
			path := lockPath(t)
			plant(t, path, c.content, c.age)
			if Held(path) != c.held {
				t.Errorf("Held is %v", !c.held)
			}
			l, err := Try(path)
			if errors.Is(err, ErrBusy) != c.held || !c.held && (err != nil || l.Release() != nil) {
				t.Errorf("Try gave %v", err)
			}
			if inspect(path+".steal") != absent {
				t.Error("left the .steal file")
			}
		})
	}
}

func TestAZombieHoldsNothing(t *testing.T) {
	path, child := lockPath(t), startChild(t)
	defer func() { _ = child.Wait() }()
	plant(t, path, ownedBy(child.Process.Pid), 0)
	for deadline := time.Now().Add(time.Minute); Held(path); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still held")
		}
	}
}

func TestOneThiefAtATime(t *testing.T) {
	path := lockPath(t)
	plant(t, path, "", time.Hour)
	plant(t, path+".steal", "", -time.Minute)
	if _, err := Try(path); !errors.Is(err, ErrBusy) {
		t.Fatalf("beside another thief: %v", err)
	}
	plant(t, path+".steal", "", 6*time.Second)
	if l, err := Try(path); err != nil || l.Release() != nil {
		t.Fatalf("after a dead thief: %v", err)
	}
}

func TestReleaseLeavesTheLockOfWhoeverTookOver(t *testing.T) {
	path := lockPath(t)
	l, err := Try(path)
	if err != nil {
		t.Fatal(err)
	}
	plant(t, path, ownedBy(liveProcess(t)), 0)
	if err := l.Release(); err != nil || !Held(path) {
		t.Fatalf("Release gave %v", err)
	}
}

func TestTheOwnerKeepsTouchingIt(t *testing.T) {
	path := lockPath(t)
	synctest.Test(t, func(t *testing.T) {
		l, err := Try(path)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = l.Release() }()
		time.Sleep(3 * touchEvery)
		synctest.Wait()
		if info, err := os.Stat(path); err != nil || !info.ModTime().Equal(time.Now()) {
			t.Fatalf("%+v, %v", info, err)
		}
	})
}

func TestContendersNeverOverlap(t *testing.T) {
	path := lockPath(t)
	plant(t, path, "", time.Hour)
	var inside atomic.Int32
	var group sync.WaitGroup
	for range 6 {
		group.Go(func() {
			for turns := 0; turns < 30; time.Sleep(50 * time.Microsecond) {
				l, err := Try(path)
				if errors.Is(err, ErrBusy) {
					continue
				}
				if err != nil {
					t.Error(err)
					return
				}
				if turns++; inside.Add(1) != 1 || !l.owned() {
					t.Error("two owners")
				}
				inside.Add(-1)
				if err := l.Release(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
}

func FuzzParseOwner(f *testing.F) {
	for _, seed := range []string{ownedBy(1), ownedBy(0), "", `{"pid":1e99}`, "\ufeff{}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		// To the kernel, an id that is not positive means a group of processes.
		if o, ok := parseOwner(data); ok && (int32(o.PID) <= 0 || o.Token == "") {
			t.Fatalf("accepted %+v", o)
		}
	})
}

func BenchmarkTryAndRelease(b *testing.B) {
	path := filepath.Join(b.TempDir(), "lock")
	for b.Loop() {
		if l, err := Try(path); err != nil || l.Release() != nil {
			b.Fatal(err)
		}
	}
}
