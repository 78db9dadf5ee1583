package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/jsonedit"
)

const maxMachineName = 32

// Machine is this computer's settings.
type Machine struct{ Name, DefaultBrain string }

// LoadMachine reads the machine file. Without one, or a name in it, the name comes from the host's.
func LoadMachine() (Machine, error) {
	var machine Machine
	if path := machineFile(); path != "" {
		data, err := os.ReadFile(path)
		if err == nil {
			machine, err = parseMachine(path, data)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Machine{}, err
		}
	}
	if machine.Name == "" {
		host, _ := os.Hostname() // Slug has a name for a host that has none.
		host, _, _ = strings.Cut(host, ".")
		machine.Name = Slug(host)
	}
	return machine, nil
}

// NameMachine puts the name in the machine file, and keeps the rest of it.
func NameMachine(name string) error {
	data, err := os.ReadFile(machineFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := jsonedit.Parse(data)
	if err == nil {
		err = file.Set(name, "machine")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", machineFile(), err)
	}
	return durable.Rewrite(machineFile(), file.Bytes(), 0o600)
}

// machineFile is empty for a user without a home folder.
func machineFile() string {
	if dir := os.Getenv("CABECAO_CONFIG_DIR"); dir != "" {
		return filepath.Join(dir, "config.json")
	}
	base := os.Getenv("XDG_CONFIG_HOME")
	if runtime.GOOS == "windows" {
		base = os.Getenv("APPDATA")
	}
	if base == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		base = filepath.Join(home, ".config")
	}
	return filepath.Join(base, "cabecao", "config.json")
}

func parseMachine(path string, data []byte) (Machine, error) {
	var machine Machine
	file, err := readJSON(path, data)
	if err != nil {
		return machine, err
	}
	err = cmp.Or(file.optional("machine", machine.setName), file.optional("defaultBrain", machine.setDefaultBrain))
	return machine, err
}

func (m *Machine) setName(value any) (err error) {
	m.Name, err = optionalText(value)
	if len(m.Name) > maxMachineName || strings.Trim(m.Name, "-") != m.Name ||
		strings.ContainsFunc(m.Name, func(r rune) bool { return r != '-' && !isSlugLetter(r) }) {
		return fmt.Errorf("is %.80q, but a name is 1 to %d of a-z, 0-9 and inner hyphens, such as %q",
			m.Name, maxMachineName, Slug(m.Name))
	}
	return err
}

func (m *Machine) setDefaultBrain(value any) (err error) {
	m.DefaultBrain, err = optionalText(value)
	if strings.ContainsRune(m.DefaultBrain, unicode.ReplacementChar) {
		return errors.New("is not UTF-8; save the file as UTF-8")
	}
	return err
}

func optionalText(value any) (string, error) {
	text, isText := value.(string)
	if !isText && value != nil {
		return "", fmt.Errorf("is %s, but needs a string", show(value))
	}
	return text, nil
}

// Slug makes a valid machine name of any text, such as a host name or a git author.
func Slug(text string) string {
	plain := strings.Map(func(r rune) rune {
		if unicode.IsMark(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(text))
	slug := strings.Join(strings.FieldsFunc(plain, func(r rune) bool { return !isSlugLetter(r) }), "-")
	return cmp.Or(strings.TrimRight(slug[:min(len(slug), maxMachineName)], "-"), "machine")
}

func isSlugLetter(r rune) bool { return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' }
