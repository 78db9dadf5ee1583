// Package secrets finds credentials in a file by Cabeção's rules. It says where, never what.
package secrets

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Finding is a secret on a line.
type Finding struct {
	Path string
	Line int
	Rule string
	// Value is the secret itself, without white space. It is for comparing, and is never shown or stored.
	Value string `json:"-"`
}

// String keeps the value out of whatever prints a finding.
func (f Finding) String() string { return fmt.Sprintf("%s:%d (%s)", f.Path, f.Line, f.Rule) }

// hit is a match in a text: it is reported at the offset at, and the secret is text[from:to].
type hit struct {
	rule         string
	at, from, to int
}

// value drops white space from the secret, since a key's lines may be indented or folded in any way.
func (h hit) value(text []byte) string {
	return string(bytes.Join(bytes.Fields(text[h.from:h.to]), nil))
}

// Scan lists what data holds that should not leave the machine, in order of line, once for each
// line, rule and value. known is the version of the file that is already published, or nil: its lines are
// not reported, and cost almost nothing to pass over.
func Scan(path string, data, known []byte) []Finding { return scan(path, data, known, true) }

// ScanUnmarked is Scan for text that an agent supplies, in which the allow marker counts for nothing.
func ScanUnmarked(path string, data, known []byte) []Finding { return scan(path, data, known, false) }

func scan(path string, data, known []byte, markers bool) []Finding {
	data = toUTF8(data)
	if isBinary(path, data) {
		return nil
	}
	known = toUTF8(known)
	findings := append(scanText(data, known, markers), scanFrontMatter(data, known, markers)...)
	precise := map[Finding]bool{}
	for i, f := range findings {
		findings[i].Path = path
		if f.Rule != genericRule {
			precise[Finding{path, f.Line, genericRule, f.Value}] = true
		}
	}
	// A value that a precise rule explains needs no generic one.
	findings = slices.DeleteFunc(findings, func(f Finding) bool { return precise[f] })
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(a.Line-b.Line, cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Value, b.Value))
	})
	return slices.Compact(findings)
}

// scanText finds the secrets that are spelled out in text, on lines that known lacks.
func scanText(text, known []byte, markers bool) []Finding {
	hits := search(text, unfamiliar(text, known))
	if len(hits) == 0 {
		return nil
	}
	slices.SortFunc(hits, func(a, b hit) int { return a.at - b.at })
	published := lineSet(known)
	var findings []Finding
	var allowed, old bool
	for at := (cursor{text: text}); len(hits) > 0; hits = hits[1:] {
		h := hits[0]
		if h.at >= at.end {
			for h.at >= at.end {
				at.next()
			}
			allowed, old = markers && at.allowed(), published.hasAll(at.line)
		}
		isOld := old
		if h.to > at.end {
			// Every key has the same header, so only its body says whether it is known.
			isOld = published.hasAll(wholeLines(text, h.from, h.to))
		}
		if !allowed && !isOld {
			findings = append(findings, Finding{Line: at.number, Rule: h.rule, Value: h.value(text)})
		}
	}
	return findings
}

// search applies every rule to those spans of text.
func search(text []byte, spans []span) []hit {
	var hits []hit
	searched := 0
	for _, s := range spans {
		part := text[:s.end]
		hits = findTokens(hits, part, s.start)
		hits = findURLCredentials(hits, part, s.start)
		hits = findAssignments(hits, part, s.start)
		// A key's body may be new under a header that is not.
		hits = findPrivateKeys(hits, text, span{max(searched, s.start-maxKeySize), s.end})
		searched = s.end
	}
	return hits
}

// toUTF8 decodes UTF-16 that has a BOM. Other text starts with neither of these bytes, and is not copied.
func toUTF8(data []byte) []byte {
	if len(data) > 0 && data[0] >= 0xFE {
		data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return data
}

const binaryExtensions = " .png .jpg .jpeg .gif .webp .avif .heic .bmp .ico .tif .tiff .psd .pdf" +
	" .zip .gz .tgz .bz2 .xz .zst .7z .rar .tar .jar .docx .xlsx .pptx .doc .xls .ppt .odt .ods .odp .epub" +
	" .mp3 .m4a .aac .wav .flac .ogg .opus .mp4 .m4v .mov .avi .mkv .webm .woff .woff2 .ttf .otf" +
	" .exe .dll .so .dylib .wasm .bin .sqlite .db "

// isBinary needs both the name and the first bytes to say so: neither alone may hide a secret.
func isBinary(name string, data []byte) bool {
	ext := strings.ToLower(path.Ext(name))
	if ext == "" || !strings.Contains(binaryExtensions, " "+ext+" ") {
		return false
	}
	first, size := utf8.DecodeRune(data)
	return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 ||
		bytes.HasPrefix(data, []byte("%PDF-")) || first == utf8.RuneError && size == 1
}
