package roster

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

func TestProcessesThatRaceGetOnePrivateIdentity(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "key")
	keys := make([]Key, 8)
	var loaders sync.WaitGroup
	for i := range keys {
		loaders.Go(func() {
			id, err := LoadIdentity(path)
			if err != nil {
				t.Error(err)
				return
			}
			keys[i] = id.Key()
		})
	}
	loaders.Wait()
	for _, key := range keys {
		if key != keys[0] || key.Public() == nil || !strings.HasPrefix(string(key), key.Short()) {
			t.Fatalf("keys %v", keys)
		}
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("drafts were left: %v", files)
	}
}

func TestAnUnusableIdentityIsAnErrorAndIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	id, err := LoadIdentity(path)
	must(t, err)
	good, _ := os.ReadFile(path)
	for name, data := range map[string][]byte{
		"empty":   {},
		"cut":     good[:len(good)/2],
		"altered": bytes.Replace(good, []byte(id.Key()), []byte(NewIdentity().Key()), 1),
		"newer":   []byte(`{"version":2,"seed":{}}`),
	} {
		must(t, os.WriteFile(path, data, 0o600))
		_, err := LoadIdentity(path)
		if err == nil || !strings.Contains(err.Error(), path) || errors.Is(err, ErrVersion) != (name == "newer") {
			t.Errorf("%s: %v", name, err)
		}
		if now, _ := os.ReadFile(path); !bytes.Equal(now, data) {
			t.Errorf("%s: the file was replaced", name)
		}
	}
}

func TestASignatureIsForOneKeyAndPurpose(t *testing.T) {
	id, text := NewIdentity(), []byte("text")
	signature := id.Sign("a", text)
	if !id.Key().Verify("a", text, signature) {
		t.Error("refused")
	}
	otherSpelling := Key(strings.ToUpper(string(id.Key())))
	if id.Key().Verify("b", text, signature) || NewIdentity().Key().Verify("a", text, signature) || otherSpelling.Verify("a", text, signature) {
		t.Error("accepted")
	}
}
