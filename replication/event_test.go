package replication

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"cabecao-node/internal/object"
)

var earlier = bytes.Repeat([]byte("an earlier version\n"), 40)

func storeWith(t testing.TB, data []byte) (object.Memory, object.Hash) {
	store := object.Memory{}
	base, err := store.Write(object.KindBlob, data)
	if err != nil {
		t.Fatal(err)
	}
	return store, base
}

func blob(base object.Hash, head, tail int, middle string) Delta {
	return Delta{Kind: object.KindBlob, Base: base, Head: head, Tail: tail, Size: len(middle), middle: []byte(middle)}
}

func TestAnEventOfVersion2IsRead(t *testing.T) {
	store, base := storeWith(t, earlier)
	event, err := DecodeEvent(fmt.Appendf(nil, "\x02"+`{"head":"%s","remote":"","branch":"main","later":true,`+
		`"objects":[{"kind":3,"base":"%[1]s","head":3,"tail":8,"size":6}]}`+"\nundone", base))
	if err != nil || event.Head != base || event.Branch != "main" {
		t.Fatalf("got %+v, %v", event, err)
	}
	if err := Unbundle(store, event.Objects); err != nil {
		t.Fatal(err)
	}
	if _, err := object.ReadBlob(store, object.Sum(object.KindBlob, []byte("an undoneversion\n"))); err != nil {
		t.Error(err)
	}
}

func TestAnEventPastTheLimitsIsRefusedInBoundedMemory(t *testing.T) {
	store, base := storeWith(t, make([]byte, maxObject))
	header := func(json string) []byte { return []byte("\x02" + json + "\n") }
	objects := func(deltas ...Delta) []byte { return Event{Objects: deltas}.Encode() }
	for name, data := range map[string][]byte{
		"empty":                    nil,
		"too long":                 objects(blob(object.Hash{}, 0, 0, strings.Repeat("x", MaxEvent))),
		"a long header":            Event{Branch: strings.Repeat("x", maxHeader)}.Encode(),
		"a header with no end":     []byte("\x02{}"),
		"deep nesting":             header(`{"x":` + strings.Repeat("[", maxHeader/2)),
		"too many objects":         objects(slices.Repeat([]Delta{blob(object.Hash{}, 0, 0, "")}, maxObjects+1)...),
		"a header full of objects": header(`{"objects":[` + strings.Repeat("{},", maxHeader/3-10) + `{}]}`),
		"a size that lies":         header(`{"objects":[{"kind":3,"size":1000000000000}]}`),
		"a negative size":          header(`{"objects":[{"kind":3,"size":-1}]}`),
		"a tag":                    header(`{"objects":[{"kind":4,"size":0}]}`),
		"bytes left over":          append(objects(), 'x'),
		"more than its base":       objects(blob(base, maxObject, 1, "")),
		"a sum that overflows":     objects(blob(base, 1<<62, 1<<62, "")),
		"16 GB once unpacked":      objects(slices.Repeat([]Delta{blob(base, maxObject, 0, "")}, maxObjects)...),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		event, err := DecodeEvent(data)
		if err == nil {
			err = Unbundle(store, event.Objects)
		}
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 3*maxUnpacked {
			t.Errorf("%s: %v, after allocating %d MiB", name, err, used>>20)
		}
	}
	if _, err := DecodeEvent([]byte("\x03{}\n")); !errors.Is(err, ErrVersion) {
		t.Errorf("a later version: %v", err)
	}
}

func FuzzDecodeEvent(f *testing.F) {
	_, base := storeWith(f, earlier)
	f.Add(Event{Head: base, Branch: "main", Halted: true}.Encode())
	f.Add(Event{Objects: []Delta{blob(base, 64, 128, "new"), blob(object.Hash{}, 0, 0, "whole\n")}}.Encode())
	f.Add([]byte("\x02{\"objects\":[{\"kind\":1,\"size\":2,\"head\":9}],\"problems\":[{}]}\nab"))
	f.Fuzz(func(t *testing.T, data []byte) {
		event, err := DecodeEvent(data)
		if err != nil {
			return
		}
		// Escaping can make a header longer than the limit, which is the only way for this to fail.
		if encoded := event.Encode(); len(encoded) <= maxHeader {
			if again, err := DecodeEvent(encoded); err != nil || !bytes.Equal(again.Encode(), encoded) {
				t.Fatalf("it does not survive encoding: %v", err)
			}
		}
		store, _ := storeWith(t, earlier)
		if Unbundle(store, event.Objects) != nil {
			return
		}
		for _, delta := range event.Objects {
			want := delta.middle
			if !delta.Base.IsZero() {
				from := store[delta.Base].Data
				want = slices.Concat(from[:delta.Head], want, from[len(from)-delta.Tail:])
			}
			if _, err := object.Read(store, delta.Kind, object.Sum(delta.Kind, want)); err != nil {
				t.Fatalf("an object was not stored: %v", err)
			}
		}
	})
}
