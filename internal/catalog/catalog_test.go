package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
)

// store counts the blobs that are read.
type store struct {
	object.Memory
	reads int
}

func newStore() *store { return &store{Memory: object.Memory{}} }

func (s *store) Read(h object.Hash) (object.Kind, []byte, error) {
	if s.Memory[h].Kind == object.KindBlob {
		s.reads++
	}
	return s.Memory.Read(h)
}

// with returns the tree with those files, less the ones that are empty.
func (s *store) with(t rapid.TB, tree object.Hash, files map[string]string) object.Hash {
	edits := map[string]object.Entry{}
	for path, text := range files {
		if edits[path] = (object.Entry{}); text != "" {
			blob, _ := s.Write(object.KindBlob, []byte(text))
			edits[path] = object.Entry{Mode: object.Regular, Hash: blob}
		}
	}
	tree, err := object.Edit(s, tree, edits)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func rebuild(t rapid.TB, b *Builder, tree object.Hash, cfg config.Brain) object.Hash {
	tree, err := b.Rebuild(tree, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func typed(kind string) string { return "---\ntype: " + kind + "\n---\n" }

func expect(t *testing.T, cfg config.Brain, files map[string]string, rows string) {
	t.Helper()
	s := newStore()
	tree := rebuild(t, New(s, object.Unfiltered{Store: s}), s.with(t, object.Hash{}, files), cfg)
	if got, _ := object.ReadFile(s, tree, cfg.IndexMd); string(got) != "# Índice\n\nCatálogo gerado. Não edite à mão.\n"+rows {
		t.Errorf("got:\n%s", got)
	}
	if again := rebuild(t, New(s, object.Unfiltered{Store: s}), tree, cfg); again != tree {
		t.Error("a right catalog was changed")
	}
}

func TestWhatIsListedAndHow(t *testing.T) {
	fact := typed("fact")
	expect(t, config.Default(), nil, "")
	expect(t, config.Default(), map[string]string{
		"raw/Y.MD": typed("source"), "wiki/b/Same.md": typed("entity"), "memory/same.md": fact,
		"wiki/B.md": typed("concept"), "wiki/a.md": typed("concept"), "wiki/z.md": typed("source"),
		"wiki/Ac\u0327a\u0303o.md": "\ufeff---\r\ntype: decision\r\nvalid_until: 2999-01-01\r\n---",
		"memory/old.md":            typed("fact\nvalid_until: 2020-01-01T10:00:00Z"),

		"top.md": fact, "wikis/a.md": fact, "wiki/.a.md": fact, "wiki/.trash/a.md": fact, "wiki/a.txt": fact, "memory/_archive/x/a.md": fact,
		"wiki/a.conflict-pc-20260101-101010-2.md": fact, "wiki/plain.md": "text", "wiki/odd.md": typed("odd"), "wiki/bad.md": typed("fact\n["),
	}, `
## wiki
- [[z]] · source
- [[a]] · concept
- [[B]] · concept
- [[wiki/b/Same]] · entity
- [[Ação]] · decision (vencida)

## memory
- [[old]] · fact (vencido)
- [[memory/same]] · fact

## raw
- [[Y]] · source
`)
}

func TestTheWholeBrainAsNotes(t *testing.T) {
	fact := typed("fact")
	expect(t, config.Brain{NoteDirs: []string{".", "z/deep"}, IndexMd: "a/Index.md"}, map[string]string{
		"top.md": fact, "LOG.md": fact, "a/index.md": fact, "a/log.md": fact, "B/b.md": fact, "z/z.md": fact,
	}, "\n## z\n- [[z]] · fact\n\n## (raiz)\n- [[top]] · fact\n\n## B\n- [[b]] · fact\n\n## a\n- [[log]] · fact\n")
}

func TestNamesCompareAsInJavaScript(t *testing.T) {
	fact := typed("fact")
	expect(t, config.Default(), map[string]string{
		"wiki/ｚ.md": fact, "wiki/😀.md": fact, "wiki/İ.md": fact, "wiki/i.md": fact, "wiki/ΟΣ.md": fact, "wiki/ος.md": fact,
	}, "\n## wiki\n- [[i]] · fact\n- [[İ]] · fact\n- [[wiki/ΟΣ]] · fact\n- [[wiki/ος]] · fact\n- [[😀]] · fact\n- [[ｚ]] · fact\n")
}

func TestTwoSpellingsOfANameAreOneRow(t *testing.T) {
	fact := typed("fact")
	expect(t, config.Default(), map[string]string{
		"wiki/ç.md": fact, "wiki/c\u0327.md": typed("episode"), "wiki/é/a.md": fact, "wiki/e\u0301/a.md": fact, "raw/a.md": fact,
	}, "\n## wiki\n- [[wiki/é/a]] · fact\n- [[ç]] · fact\n\n## raw\n- [[raw/a]] · fact\n")
}

func TestNothingInTheWayIsReplaced(t *testing.T) {
	for catalog, file := range map[string]string{"index.md": "index.md/kept", "docs/index.md": "docs", "home.md": "home.md"} {
		s := newStore()
		tree := s.with(t, object.Hash{}, map[string]string{file: "mine"})
		if rebuild(t, New(s, object.Unfiltered{Store: s}), tree, config.Brain{IndexMd: catalog}) != tree {
			t.Errorf("%s was replaced", file)
		}
	}
}

func TestAWarmBuilderAgreesWithANewOne(t *testing.T) {
	paths := rapid.StringMatching(`(wiki/|wiki/a/|raw/|memory/_archive/|)[abB]\.md|index\.md`)
	texts := rapid.SampledFrom([]string{"", "text", typed("fact"), typed("fact") + "more", typed("rule"), typed("rule\nvalid_until: 2020-01-01")})
	configs := rapid.SampledFrom([]config.Brain{config.Default(), config.Default(), {NoteDirs: []string{"raw", "."}, IndexMd: "wiki/a.md"}})
	rapid.Check(t, func(t *rapid.T) {
		s, cfg := newStore(), config.Default()
		b, trees := New(s, object.Unfiltered{Store: s}), []object.Hash{{}}
		t.Repeat(map[string]func(*rapid.T){
			"edit": func(t *rapid.T) {
				tree := s.with(t, rapid.SampledFrom(trees).Draw(t, "from"), rapid.MapOfN(paths, texts, 0, 4).Draw(t, "files"))
				got := rebuild(t, b, tree, cfg)
				if got != rebuild(t, New(s, object.Unfiltered{Store: s}), tree, cfg) {
					t.Fatal("the catalogs differ")
				}
				trees = append(trees, got)
			},
			"configure": func(t *rapid.T) { cfg = configs.Draw(t, "config") },
			"restart": func(*rapid.T) {
				b.unsaved = worthSaving
				saved := b.Save()
				b = New(s, object.Unfiltered{Store: s})
				b.Load(saved)
			},
		})
	})
}

// brain has n notes in folders of 500, and a right catalog.
func brain(t rapid.TB, n int) (*store, *Builder, object.Hash) {
	s, files := newStore(), map[string]string{}
	for i := range n {
		files[fmt.Sprintf("wiki/f%d/Nota número %d.md", i/500, i*7919%n)] = typed("fact") + fmt.Sprint(i)
	}
	b := New(s, object.Unfiltered{Store: s})
	return s, b, rebuild(t, b, s.with(t, object.Hash{}, files), config.Default())
}

func TestACacheSparesUnchangedNotes(t *testing.T) {
	s, b, tree := brain(t, 100)
	saved := b.Save()
	if saved == nil || b.Save() != nil {
		t.Fatal("Save should have something once")
	}
	tree = s.with(t, tree, map[string]string{"wiki/f0/new.md": typed("rule")})
	want := rebuild(t, b, tree, config.Default())
	flipped := slices.Clone(saved)
	flipped[len(flipped)/2] ^= 1
	for name, c := range map[string]struct {
		cache []byte
		reads int // Without a cache: every note, and the catalog.
	}{"whole": {saved, 1}, "none": {nil, 102}, "cut": {saved[:len(saved)-1], 102}, "flipped": {flipped, 102}, "foreign": {[]byte(strings.Repeat("{}", 50)), 102}} {
		b, s.reads = New(s, object.Unfiltered{Store: s}), 0
		b.Load(c.cache)
		if got := rebuild(t, b, tree, config.Default()); got != want || s.reads != c.reads {
			t.Errorf("%s: tree %s after %d reads", name, got, s.reads)
		}
	}
}

func TestAPrunedCatalogIsWrittenAgain(t *testing.T) {
	s, b, tree := brain(t, 3)
	catalog, _ := object.Lookup(s, tree, "index.md")
	delete(s.Memory, catalog.Hash)
	got := rebuild(t, b, s.with(t, tree, map[string]string{"index.md": header + "wrong"}), config.Default())
	if _, err := object.ReadFile(s, got, "index.md"); err != nil || got != tree {
		t.Fatalf("tree %s, %v", got, err)
	}
}

func TestAFailedRebuildLeavesTheBuilderRight(t *testing.T) {
	s, b, tree := brain(t, 3)
	tree = s.with(t, tree, map[string]string{"wiki/new.md": typed("rule")})
	whole := maps.Clone(s.Memory)
	delete(s.Memory, object.Sum(object.KindBlob, []byte(typed("rule"))))
	if _, err := b.Rebuild(tree, config.Default()); err == nil {
		t.Fatal("a missing note went unnoticed")
	}
	s.Memory = whole
	if rebuild(t, b, tree, config.Default()) != rebuild(t, New(s, object.Unfiltered{Store: s}), tree, config.Default()) {
		t.Fatal("the catalogs differ")
	}
}

func TestMemoryDoesNotGrowWithHistory(t *testing.T) {
	s, b, tree := brain(t, 3)
	for i := range 2 * maxRendered {
		rebuild(t, b, s.with(t, tree, map[string]string{fmt.Sprintf("wiki/%d/a%[1]d.md", i): typed("rule")}), config.Default())
	}
	if folders := b.memo.Root.Folders["wiki"].Folders; len(b.memo.Rendered) != maxRendered || len(folders) != 2 {
		t.Fatalf("%d catalogs and %d folders are remembered", len(b.memo.Rendered), len(folders))
	}
}

func BenchmarkRebuild(b *testing.B) {
	s, warm, tree := brain(b, 10_000)
	saved, cfg, n := warm.Save(), config.Default(), 0
	run := func(name string, path func() string, builder func() *Builder) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				n++
				edited := s.with(b, tree, map[string]string{path(): typed("fact") + fmt.Sprint("edit ", n)})
				b.StartTimer()
				rebuild(b, builder(), edited, cfg)
			}
			b.ReportMetric(float64(len(saved)), "cache-bytes")
		})
	}
	same, added := func() string { return "wiki/f0/Nota número 0.md" }, func() string { return fmt.Sprintf("wiki/f0/%d.md", n) }
	loaded := func() *Builder {
		fresh := New(s, object.Unfiltered{Store: s})
		fresh.Load(saved)
		return fresh
	}
	run("warm, same rows", same, func() *Builder { return warm })
	run("warm, new note", added, func() *Builder { return warm })
	run("loaded, same rows", same, loaded)
	run("loaded, new note", added, loaded)
	run("cold", same, func() *Builder { return New(s, object.Unfiltered{Store: s}) })
}
