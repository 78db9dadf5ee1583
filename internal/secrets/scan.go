// Package secrets finds credentials in a file by Cabeção's rules. It says where, never what.
package secrets

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Finding is a secret on a line.
type Finding struct {
	Path string
	Line int
	Rule string
	// Value is the secret itself. It is for comparing, and is never shown or stored.
	Value string `json:"-"`
}

// String keeps the value out of whatever prints a finding.
func (f Finding) String() string { return fmt.Sprintf("%s:%d (%s)", f.Path, f.Line, f.Rule) }

const (
	keyRule     = "private-key"
	urlRule     = "url-credentials"
	genericRule = "generic-assignment"
)

// hit is a secret in a text, between the offsets from and to.
type hit struct {
	rule     string
	from, to int
	value    string
}

func newHit(rule string, text []byte, from, to int) hit {
	return hit{rule, from, to, string(text[from:to])}
}

// rank is lower for a rule that says more about what it matches.
func (h hit) rank() int { return slices.Index([]string{urlRule, genericRule}, h.rule) }

// Scan lists what data holds that should not leave the machine, in order of line, once for each
// line, rule and value. known is the version of the file that is already published, or nil: its lines are
// not reported, and cost almost nothing to pass over.
func Scan(path string, data, known []byte) []Finding { return scan(path, data, known, true) }

// ScanUnmarked is Scan for text that an agent supplies, in which the allow marker counts for nothing.
func ScanUnmarked(path string, data, known []byte) []Finding { return scan(path, data, known, false) }

func scan(path string, data, known []byte, markers bool) []Finding {
	data, known = toUTF8(data), toUTF8(known)
	if isBinary(path, data) {
		return nil
	}
	data, known = toLines(data), toLines(known)
	findings := append(scanText(data, known, markers), scanFrontMatter(data, known, markers)...)
	for i := range findings {
		findings[i].Path = path
	}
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
	published := lineSet(known)
	var findings []Finding
	var allowed, old bool
	for at := (cursor{text: text}); len(hits) > 0; hits = hits[1:] {
		h := hits[0]
		if h.from >= at.end {
			for h.from >= at.end {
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
			findings = append(findings, Finding{Line: at.number, Rule: h.rule, Value: h.value})
		}
	}
	return findings
}

// search applies every rule to those spans of text. It returns hits in order, and of two that overlap the more precise.
func search(text []byte, spans []span) []hit {
	var hits []hit
	searched := 0
	for _, s := range spans {
		part := text[:s.end]
		hits = findTokens(hits, part, s.start)
		hits = findJWTs(hits, part, s.start)
		hits = findURLCredentials(hits, part, s.start)
		hits = findAssignments(hits, part, s.start)
		// A key's body may be new under a header that is not.
		hits = findPrivateKeys(hits, text, span{max(searched, s.start-maxKeySize), s.end})
		searched = s.end
	}
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Or(a.from-b.from, a.rank()-b.rank()) })
	kept := hits[:0]
	for _, h := range hits {
		last := len(kept) - 1
		switch {
		// A key's body can run on into another secret, which the marker on the key's header must not hide.
		case last < 0 || h.from >= kept[last].to || kept[last].rule == keyRule:
			kept = append(kept, h)
		case h.rank() < kept[last].rank():
			kept[last] = h
		}
	}
	return kept
}

// toLines gives a text whose lines end in a bare CR the usual ends, or one allow marker would cover it all.
func toLines(data []byte) []byte {
	if bytes.IndexByte(data, '\n') < 0 {
		return bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	return data
}

// toUTF8 decodes UTF-16 that has a BOM. Other text starts with neither of these bytes, and is not copied.
func toUTF8(data []byte) []byte {
	if len(data) > 0 && data[0] >= 0xFE {
		data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return data
}

// binaryExtensions leaves out formats that hold files as they are, such as tar.
var binaryExtensions = strings.Fields(`
	apng avif bmp cur gif heic heif ico jfif jpe jpeg jpg png psd tif tiff webp
	3gp avi flac m4a m4b m4v mka mkv mov mp3 mp4 oga ogg ogv opus qt wav webm
	doc docx epub key msg numbers odp ods odt pages pdf ppt pptx xls xlsx xmind
	7z apk bz2 gz jar rar tgz xz zip zst
	class db dll exe otf sqlite sqlite3 ttf wasm woff woff2`)

// isBinary needs both the name and the first bytes to say so: neither alone may hide a secret.
func isBinary(name string, data []byte) bool {
	_, ext, _ := strings.Cut(path.Ext(strings.TrimPrefix(path.Base(name), ".")), ".")
	if !slices.Contains(binaryExtensions, strings.ToLower(ext)) {
		return false
	}
	return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 || !strings.HasPrefix(http.DetectContentType(data), "text/")
}
