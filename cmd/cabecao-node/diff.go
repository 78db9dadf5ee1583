package main

import (
	"fmt"
	"strings"
	"sync"

	"cabecao-node/internal/patch"
	"cabecao-node/oplog"
)

var omissions = map[patch.Omission]string{
	patch.Binary: "not text", patch.Huge: "too big to show", patch.TooMany: "too many files to show",
	patch.Filtered: "its filter cannot be run here", patch.LFS: "kept in Git LFS",
}

// sayFiles prints each file's diff under its name.
func sayFiles(files []patch.File) {
	for _, file := range files {
		name := file.Path
		if file.From != "" {
			name = file.From + " → " + name
		}
		if file.Omitted != "" {
			name += " (" + omissions[file.Omitted] + ")"
		}
		say("\n%s", bold.paint(string(file.Status)+" "+strings.ReplaceAll(name, "\n", " ")))
		sayHunks(file.Hunks)
	}
}

// sayHunks prints changed lines. On a terminal, the words that differ within a line stand out.
func sayHunks(hunks []patch.Hunk) {
	signs := map[patch.Kind]string{patch.SameLine: " ", patch.RemovedLine: "-", patch.AddedLine: "+"}
	tints := map[patch.Kind]colour{patch.RemovedLine: red, patch.AddedLine: green}
	for _, hunk := range hunks {
		say("%s", cyan.paint(fmt.Sprintf("@@ -%d +%d @@", hunk.OldLine, hunk.NewLine)))
		for _, line := range hunk.Lines {
			text, tint := signs[line.Kind], tints[line.Kind]
			for _, span := range line.Spans {
				words := inLine(span.Text)
				if span.Changed && coloured() {
					words = "\x1b[7m" + words + "\x1b[27m"
				}
				text += words
			}
			if tint != "" && coloured() {
				text = "\x1b[" + string(tint) + "m" + text + "\x1b[0m"
			}
			say("%s", painted(text))
		}
	}
}

// inLine is part of a line with its spaces kept, and with nothing that could steer a terminal.
func inLine(text string) string {
	guarded := oplog.OneLine("|" + strings.ReplaceAll(text, "\t", "    ") + "|")
	return guarded[1 : len(guarded)-1]
}

// coloured reports whether the output takes colours.
var coloured = sync.OnceValue(func() bool { return bold.paint("") != "" })

// sayDiff prints a unified diff's hunks. Tabs become spaces, and nothing in a note can steer the terminal.
func sayDiff(diff string) {
	_, hunks, found := strings.Cut(diff, "\n@@")
	if !found {
		return
	}
	for line := range strings.Lines("@@" + hunks) {
		text := strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")
		if tint, tinted := map[byte]colour{'+': green, '-': red, '@': cyan, '\\': faint}[line[0]]; tinted {
			say("%s", tint.paint(text))
		} else {
			say("%s", painted(plain(text)))
		}
	}
}
