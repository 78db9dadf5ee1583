package roster

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"cabecao-node/internal/object"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func signedEntry(m Member) entry {
	id := NewIdentity()
	m.Key = id.Key()
	e := entry{Member: m, Serial: 1}
	e.Signature = id.Sign(entryPurpose, e.signed())
	return e
}

func TestAMalformedEntryHidesNoOther(t *testing.T) {
	good, forged, gone := signedEntry(Member{Machine: "célula 1"}), signedEntry(Member{Machine: "b"}), NewIdentity().Key()
	forged.Addresses = []string{"127.0.0.1:1"}
	data, _ := json.Marshal(map[string]any{
		"version": 1,
		"members": []any{nil, 7, map[string]any{"key": 3}, forged,
			signedEntry(Member{Machine: "red\x1b[31m"}), signedEntry(Member{Machine: "a\u202eb"}), signedEntry(Member{}),
			signedEntry(Member{Machine: "c", Addresses: []string{"$(id):1"}}), good},
		"removed": []any{"short", 1, gone},
		"drops":   []any{map[string]any{"id": "bad", "commits": []string{"zz"}}, Drop{ID: "ok", Commits: []object.Hash{{1}}}},
	})
	d, err := parse(data)
	must(t, err)
	want := Roster{[]Member{good.Member}, []Key{gone}, []Drop{{ID: "ok", Commits: []object.Hash{{1}}}}}
	if got := d.roster(); got.Digest() != want.Digest() {
		t.Errorf("got %+v", got)
	}
}

func TestARosterPastTheLimitsIsRefused(t *testing.T) {
	list := func(name string, n int) string {
		return fmt.Sprintf(`{"version":1,%q:[%s0]}`, name, strings.Repeat("0,", n))
	}
	for _, data := range []string{list("members", MaxMembers), list("removed", MaxRemoved), list("drops", MaxDrops), strings.Repeat(" ", MaxBytes+1)} {
		if _, err := parse([]byte(data)); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%.30s: %v", data, err)
		}
	}
	drop := Drop{ID: "all"}
	for n := range MaxDroppedCommits + 1 {
		drop.Commits = append(drop.Commits, object.Hash{1, byte(n), byte(n >> 8)})
	}
	if _, err := merge(content{}, content{Drops: []Drop{drop}}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("too many commits: %v", err)
	}
}

func TestAddresses(t *testing.T) {
	for address, valid := range map[string]bool{
		"192.168.1.2:7422": true, "[fd00::1]:1": true, "desk-top.example:65535": true,
		"": false, "host": false, ":1": false, "host:0": false, "host:65536": false, "host:+1": false, "0.0.0.0:1": false,
		"[fe80::1%\x1b]:1": false, "a b:1": false, "-o:1": false, "a\nb:1": false,
	} {
		if err := CheckAddress(address); (err == nil) != valid {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(document{content: content{
		Members: []entry{signedEntry(Member{Machine: "laptop", Addresses: []string{"127.0.0.1:1"}})},
		Removed: []Key{NewIdentity().Key()}, Drops: []Drop{{ID: "d", Commits: []object.Hash{{1}}}},
	}}.encode())
	f.Add([]byte(`{"version":2}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := parse(data)
		if err != nil {
			return
		}
		r := d.roster()
		for _, m := range r.Members {
			if m.check() != nil || r.IsRemoved(m.Key) {
				t.Errorf("accepted %+v", m)
			}
		}
		if again, err := parse(d.encode()); err != nil || !again.equal(d.content) {
			t.Errorf("did not survive being written: %v", err)
		}
	})
}
