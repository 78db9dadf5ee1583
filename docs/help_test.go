//go:build unix

package docs

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cabecao-node/internal/problem"
	"cabecao-node/internal/testbed"
)

const program = "cabecao-node"

// help is the --help of every command, by its words.
type help map[string]string

func (h help) read(t *testing.T, command string) help {
	t.Helper()
	out, err := exec.Command(testbed.Binary(t), append(strings.Fields(command)[1:], "--help")...).Output()
	if err != nil {
		t.Fatalf("%s --help: %v", command, err)
	}
	h[command] = string(out)
	for line := range strings.Lines(h.section(command, "Available Commands")) {
		h.read(t, command+" "+strings.Fields(line)[0])
	}
	return h
}

func (h help) section(command, title string) string {
	_, rest, _ := strings.Cut(h[command], "\n"+title+":\n")
	text, _, _ := strings.Cut(rest, "\n\n")
	return text
}

var (
	shellWord = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"|;&>])+|[|;&>]`)
	plainWord = regexp.MustCompile(`^[a-z]+$`)
)

// check finds a subcommand or a flag that does not exist, in each use of the program on a line.
func (h help) check(line string) error {
	command := ""
	var flags []string
	words := append(shellWord.FindAllString(line, -1), ";")
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case command == "":
			if word == program || word == "./"+program || word == "./cmd/"+program && i > 0 && words[i-1] == "run" {
				command = program
			}
		case slices.Contains([]string{"|", ";", "&", ">", "--", "#"}, word):
			for _, flag := range flags {
				if !regexp.MustCompile(`(?m)^ +(-\w, )?` + regexp.QuoteMeta(flag) + `[ ,]`).MatchString(h[command]) {
					return fmt.Errorf("`%s` has no flag %s", command, flag)
				}
			}
			command, flags = "", nil
		case strings.HasPrefix(word, "-") && word != "-":
			flag, _, hasValue := strings.Cut(word, "=")
			flags = append(flags, flag)
			if takesValue := regexp.MustCompile(`(?m)^ +(-\w, )?` + regexp.QuoteMeta(flag) + ` \S`); !hasValue && i+2 < len(words) && takesValue.MatchString(h[command]) {
				i++
			}
		case h[command+" "+word] != "":
			command += " " + word
		case plainWord.MatchString(word) && !regexp.MustCompile(`[A-Z]|\[command\] \[`).MatchString(h.section(command, "Usage")):
			return fmt.Errorf("`%s` has no subcommand %s", command, word)
		}
	}
	return nil
}

func TestCommandsAndFlagsExist(t *testing.T) {
	t.Parallel()
	h := help{}.read(t, program)
	for _, wrong := range []string{"cabecao-node reundo", "cabecao-node guard on", "x | cabecao-node undo --lis", "cabecao-node status --list"} {
		if h.check(wrong) == nil {
			t.Errorf("%q passes the check", wrong)
		}
	}
	var all []shown
	for _, page := range pages(t) {
		all = append(all, page...)
	}
	for code, declared := range problem.Declared {
		all = append(all, commands("the fix of "+string(code), declared.Fix)...)
	}
	for command := range h {
		examples := h.section(command, "Examples")
		// Cobra words these two itself.
		if !strings.Contains(examples, command) && !strings.HasPrefix(command, program+" completion") && command != program+" help" {
			t.Errorf("`%s --help` has no example of it", command)
		}
		for line := range strings.Lines(examples) {
			all = append(all, shown{where: command + " --help", text: line})
		}
	}
	for _, c := range all {
		if err := h.check(c.text); err != nil {
			t.Errorf("%s: %v", c.where, err)
		}
	}
}
