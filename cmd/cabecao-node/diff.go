package main

import (
	"strings"

	"cabecao-node/internal/patch"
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
		sayDiff(file.Diff)
	}
}

// sayDiff prints a unified diff's hunks. Tabs become spaces, and nothing in a note can steer the terminal.
func sayDiff(diff string) {
	_, hunks, found := strings.Cut(diff, "\n@@")
	if !found {
		return
	}
	for line := range strings.Lines("@@" + hunks) {
		text := strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")
		if tint, coloured := map[byte]colour{'+': green, '-': red, '@': cyan, '\\': faint}[line[0]]; coloured {
			say("%s", tint.paint(text))
		} else {
			say("%s", painted(plain(text)))
		}
	}
}
