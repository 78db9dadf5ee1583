package claims

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
)

// The file is from a node of commit 34264ee that elected itself and started a consolidation.
func TestAStoreOfTheReleasedVersionOpens(t *testing.T) {
	file, err := os.Open("testdata/raft-bbolt-1.3.db.gz")
	must(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	must(t, err)
	db, err := io.ReadAll(unzipped)
	must(t, err)
	s := newStore(t.TempDir(), "released", func() { t.Error("the store failed") })
	must(t, os.MkdirAll(s.dir, 0o700))
	must(t, os.WriteFile(filepath.Join(s.dir, "raft.db"), db, 0o600))
	must(t, s.open())
	defer s.close()

	var claim raft.Log
	last, _ := s.LastIndex()
	must(t, s.GetLog(4, &claim))
	term, _ := s.GetUint64([]byte("CurrentTerm"))
	if last != 5 || term != 2 || !strings.Contains(string(claim.Data), "consolidat") {
		t.Errorf("term %d, and %d entries, of which the claim is %+v", term, last, claim)
	}
	must(t, s.disk.StoreLog(&raft.Log{Index: last + 1, Term: term}))
}
