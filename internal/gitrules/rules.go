// Package gitrules answers what gitattributes(5) and gitignore(5) say of a path. Git itself can answer only
// for the files on the disk, and at the price of a process; the node must also ask about trees that are not
// checked out yet.
package gitrules

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// AttributesFile is the name of the file that gives attributes to the paths under its folder.
const AttributesFile = ".gitattributes"

// Local is the text of the rules that are this machine's own, and in no commit.
type Local struct {
	// UserAttributes rank below those of the brain, and CloneAttributes above.
	UserAttributes, CloneAttributes string
	Excludes                        string
	IgnoreCase                      bool
}

// Rules reads each file of rules once. It is for one goroutine.
type Rules struct {
	local  Local
	read   func(name string) ([]byte, error)
	parsed map[string][]rule
}

// New returns the rules of the files that read gives by path, or nil where there is none.
func New(local Local, read func(name string) ([]byte, error)) *Rules {
	return &Rules{local: local, read: read, parsed: map[string][]rule{
		userAttributes:  parseAttributes(local.UserAttributes, ""),
		cloneAttributes: parseAttributes(local.CloneAttributes, ""),
		excludes:        parseIgnores(local.Excludes, ""),
	}}
}

// The keys of the local rules among the files, which no path has.
const userAttributes, cloneAttributes, excludes = "/user", "/clone", "/excludes"

// rule is one line: a pattern for the paths under dir, and what it says of them.
type rule struct {
	dir, glob string
	// macro is the name that the line defines, if it has no pattern.
	macro       string
	attributes  []string
	negated     bool
	foldersOnly bool
}

// posixClasses are those that people and `git lfs track` write, and braces, which mean nothing to git.
var posixClasses = strings.NewReplacer("[:space:]", " \t\r\n\v\f", "[:blank:]", " \t", "[:digit:]", "0-9",
	"[:alpha:]", "a-zA-Z", "[:alnum:]", "a-zA-Z0-9", "[:upper:]", "A-Z", "[:lower:]", "a-z", "[:xdigit:]", "0-9a-fA-F",
	`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

func newRule(dir, pattern string) rule {
	r := rule{dir: dir}
	pattern, r.foldersOnly = strings.CutSuffix(pattern, "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	if strings.HasSuffix(pattern, "/**") { // everything inside, but not the folder itself
		pattern += "/*"
	}
	r.glob = posixClasses.Replace(strings.TrimPrefix(pattern, "/"))
	return r
}

func (r *Rules) matches(line rule, name string, isFolder bool) bool {
	name = name[len(line.dir):]
	if r.local.IgnoreCase {
		line.glob, name = strings.ToLower(line.glob), strings.ToLower(name)
	}
	matched, _ := doublestar.Match(line.glob, name) // a broken pattern matches nothing
	return matched && (isFolder || !line.foldersOnly)
}

// bearing lists the rules of the files of that name in each folder above the path, weakest first.
func (r *Rules) bearing(name, file string, parse func(text, dir string) []rule) ([]rule, error) {
	var rules []rule
	for end := 0; ; {
		dir := name[:end]
		if _, known := r.parsed[dir+file]; !known {
			text, err := r.read(dir + file)
			if err != nil {
				return nil, err
			}
			r.parsed[dir+file] = parse(string(text), dir)
		}
		rules = append(rules, r.parsed[dir+file]...)
		slash := strings.IndexByte(name[end:], '/')
		if slash < 0 {
			return rules, nil
		}
		end += slash + 1
	}
}

func lines(text string) []string {
	return strings.Split(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"), "\n")
}

func parseAttributes(text, dir string) (rules []rule) {
	for _, line := range lines(text) {
		line = strings.TrimLeft(line, " \t")
		fields := strings.Fields(line)
		if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
			pattern, _ := strconv.Unquote(quoted)
			fields = append([]string{pattern}, strings.Fields(line[len(quoted):])...)
		}
		if len(fields) < 2 || line[0] == '#' || strings.HasPrefix(fields[0], "!") {
			continue
		}
		next := newRule(dir, fields[0])
		if macro, isMacro := strings.CutPrefix(fields[0], "[attr]"); isMacro && dir != "" {
			continue
		} else if isMacro {
			next = rule{macro: macro}
		}
		next.attributes = fields[1:]
		rules = append(rules, next)
	}
	return rules
}

// The values of an attribute that is named without one, and of one that is named with a minus.
const (
	Set   = "set"
	Unset = "unset"
)

// Attributes gives the file's attributes by name, as `git check-attr` prints them. Unspecified ones are empty.
func (r *Rules) Attributes(name string) (map[string]string, error) {
	rules, err := r.bearing(name, AttributesFile, parseAttributes)
	rules = slices.Concat(r.parsed[userAttributes], rules, r.parsed[cloneAttributes])
	macros := map[string][]string{"binary": {"-diff", "-merge", "-text"}}
	for _, line := range rules {
		if line.macro != "" {
			macros[line.macro] = line.attributes
		}
	}
	// The strongest word on each attribute is read first, and stays.
	values := map[string]string{}
	var apply func(words []string)
	apply = func(words []string) {
		for _, word := range slices.Backward(words) {
			key, value, given := strings.Cut(word, "=")
			switch {
			case word[0] == '-':
				key, value = key[1:], Unset
			case word[0] == '!':
				key, value = key[1:], ""
			case !given:
				value = Set
			}
			if _, decided := values[key]; decided {
				continue
			}
			values[key] = value
			if value == Set {
				apply(macros[key])
			}
		}
	}
	for _, line := range slices.Backward(rules) {
		if line.macro == "" && r.matches(line, name, false) {
			apply(line.attributes)
		}
	}
	return values, err
}

func parseIgnores(text, dir string) (rules []rule) {
	for _, line := range lines(text) {
		trimmed := strings.TrimRight(line, " ")
		if strings.HasSuffix(trimmed, `\`) && trimmed != line {
			trimmed += " "
		}
		if trimmed != "" && trimmed[0] != '#' {
			pattern, negated := strings.CutPrefix(trimmed, "!")
			next := newRule(dir, pattern)
			next.negated = negated
			rules = append(rules, next)
		}
	}
	return rules
}

// Ignored reports whether git would leave out an untracked file of that name.
func (r *Rules) Ignored(name string) (bool, error) {
	for at := name; at != "." && at != "/"; at = path.Dir(at) {
		rules, err := r.bearing(at, ".gitignore", parseIgnores)
		if err != nil {
			return false, err
		}
		ignored := false
		for _, line := range slices.Concat(r.parsed[excludes], rules) {
			if r.matches(line, at, at != name) {
				ignored = !line.negated
			}
		}
		if ignored { // nothing inside an ignored folder can be let back in
			return true, nil
		}
	}
	return false, nil
}
