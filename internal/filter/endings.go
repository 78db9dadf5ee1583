package filter

import (
	"bytes"
	"cmp"
	"runtime"
	"strings"

	"cabecao-node/internal/gitrules"
	"cabecao-node/internal/repo"
)

// endings is what git does to a path's line endings. It is done in process, by the rules of git's convert.c,
// since with core.autocrlf it applies to every note.
type endings struct {
	// text means that blobs have LF, and crlf that files have CRLF. With auto, only what looks like text is touched.
	text, auto, crlf bool
}

func endingsOf(attributes map[string]string, settings repo.Settings) endings {
	text, eol := cmp.Or(attributes["text"], attributes["crlf"]), attributes["eol"]
	always, input := settings.Bool("core.autocrlf", false), strings.EqualFold(settings["core.autocrlf"], "input")
	switch {
	case text == gitrules.Unset:
		return endings{}
	case eol == "lf" || eol == "crlf":
		return endings{text: true, auto: text == "auto", crlf: eol == "crlf"}
	case text == "input":
		return endings{text: true}
	case text != gitrules.Set && text != "auto":
		return endings{text: always || input, auto: true, crlf: always}
	}
	native := settings["core.eol"] == "crlf" || settings["core.eol"] != "lf" && runtime.GOOS == "windows"
	return endings{text: true, auto: text == "auto", crlf: always || !input && native}
}

var crlf, lf = []byte("\r\n"), []byte("\n")

// toBlob converts a file. Earlier reads the blob that it replaces: auto leaves alone what was committed with CRLF.
func (e endings) toBlob(data []byte, earlier func() []byte) []byte {
	if !e.text || !bytes.Contains(data, crlf) || e.auto && looksBinary(data) {
		return data
	}
	if e.auto {
		if old := earlier(); bytes.Contains(old, crlf) && !looksBinary(old) {
			return data
		}
	}
	return bytes.ReplaceAll(data, crlf, lf)
}

func (e endings) toFile(data []byte) []byte {
	if !e.crlf || e.auto && (bytes.IndexByte(data, '\r') >= 0 || looksBinary(data)) {
		return data
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(data, crlf, lf), lf, crlf)
}

// looksBinary is true of a NUL, a CR without its LF, or more than one control character in 128.
func looksBinary(data []byte) bool {
	printable, control := 0, 0
	for i, c := range data {
		switch {
		case c == 0, c == '\r' && !bytes.HasPrefix(data[i:], crlf):
			return true
		case c == '\r', c == '\n', c == 0x1a && i == len(data)-1:
		case c == 0x7f, c < ' ' && !strings.ContainsRune("\b\t\x1b\f", rune(c)):
			control++
		default:
			printable++
		}
	}
	return printable>>7 < control
}
