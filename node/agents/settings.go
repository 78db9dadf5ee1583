package agents

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"cabecao-node/internal/config"
	"cabecao-node/internal/jsonedit"
)

const (
	bom        = "\ufeff"
	serverName = "cabecao-node"
)

// server is an MCP server's entry, in the fields that the tools share.
type server struct {
	Type    string            `json:"type,omitempty" toml:"-"`
	Command string            `json:"command" toml:"command"`
	Args    []string          `json:"args" toml:"args"`
	Env     map[string]string `json:"env,omitempty" toml:"-"`
}

func (r Request) server() server {
	s := server{Type: "stdio", Command: r.Program, Args: []string{"mcp", "--brain", r.Brain}}
	if r.StateHome != "" {
		s.Env = map[string]string{"CABECAO_NODE_HOME": r.StateHome}
	}
	return s
}

// serverChanges says which entry to take out and under which name to add one. Either may be empty. Each brain
// has an entry of its own, and one that is right is left as the person may have tuned it.
func (r Request) serverChanges(servers map[string]server) (remove, add string) {
	want := r.server()
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		switch there := servers[name]; {
		case !strings.HasPrefix(name, serverName) || !slices.Contains(there.Args, r.Brain):
		case r.Remove:
			return name, ""
		case there.Command == want.Command:
			return "", ""
		default:
			return name, name
		}
	}
	if r.Remove {
		return "", ""
	}
	add = serverName
	for {
		if _, taken := servers[add]; !taken {
			return "", add
		}
		add += "-" + config.Slug(filepath.Base(r.Brain))
	}
}

func (r Request) editJSONServers(data []byte) ([]byte, error) {
	const key = "mcpServers"
	file, err := jsonedit.Parse(data)
	if err != nil {
		return nil, err
	}
	var names map[string]any
	if err := file.Get(&names, key); err != nil {
		return nil, err
	}
	servers := map[string]server{}
	for name := range names {
		var entry server
		_ = file.Get(&entry, key, name) // one of another form is somebody else's
		servers[name] = entry
	}
	switch remove, add := r.serverChanges(servers); {
	case add != "" && add == remove:
		err = file.Set(r.Program, key, add, "command")
	case add != "":
		err = file.Set(r.server(), key, add)
	case remove != "":
		file.Remove(key, remove)
	default:
		return data, nil
	}
	return file.Bytes(), err
}

// editTOMLServers edits text, since no library keeps a TOML file's comments. It then checks that the file
// means what it did, but for the one entry.
func (r Request) editTOMLServers(data []byte) ([]byte, error) {
	var settings struct {
		Servers map[string]server `toml:"mcp_servers"`
	}
	text := string(data)
	if _, err := toml.Decode(text, &settings); err != nil {
		return nil, err
	}
	remove, add := r.serverChanges(settings.Servers)
	if remove != "" {
		text = withoutTable(text, remove)
	}
	if add != "" {
		text += r.table(text, add)
	}
	before, _, _ := otherSettings(string(data), cmp.Or(add, remove))
	after, has, err := otherSettings(text, cmp.Or(add, remove))
	// A table written inline cannot be added to, though the decoder lets that pass.
	inline := add != "" && regexp.MustCompile(`(?m)^[\s\x{feff}]*"?mcp_servers"?\s*=`).MatchString(text)
	if err != nil || inline || has != (add != "") || !reflect.DeepEqual(before, after) {
		return nil, errors.New("its MCP servers are not each in a table of the form [mcp_servers.NAME]")
	}
	return []byte(text), nil
}

func otherSettings(text, name string) (settings map[string]any, has bool, err error) {
	settings = map[string]any{}
	_, err = toml.Decode(text, &settings)
	servers, _ := settings["mcp_servers"].(map[string]any)
	_, has = servers[name]
	delete(servers, name)
	if len(servers) == 0 {
		delete(settings, "mcp_servers")
	}
	return settings, has, err
}

// table is the server's entry, to follow that text.
func (r Request) table(text, name string) string {
	entry, _ := toml.Marshal(r.server()) // it holds only strings
	table := fmt.Sprintf("[mcp_servers.%s]\n%s", name, entry)
	if env := r.server().Env; env != nil {
		entry, _ = toml.Marshal(env)
		table += fmt.Sprintf("[mcp_servers.%s.env]\n%s", name, entry)
	}
	if strings.TrimPrefix(text, bom) != "" {
		table = "\n" + table
	}
	if strings.Contains(text, "\r\n") {
		table = strings.ReplaceAll(table, "\n", "\r\n")
	}
	return table
}

// withoutTable takes out a server's tables, each with the empty line before it. Comments after one stay.
func withoutTable(text, name string) string {
	const setting = `(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s#\[].*(?:\n|\z)`
	header := `^(\x{feff})?[ \t]*\[mcp_servers\."?` + regexp.QuoteMeta(name) + `"?(?:\..*)?\].*(?:\n|\z)`
	table := regexp.MustCompile(`(?m)(?:^\r?\n)?` + header + `(?:` + setting + `)*`)
	return table.ReplaceAllString(text, "$1")
}

// hook is a hook or a group of them, in the fields of all three tools.
type hook struct {
	Matcher string `json:"matcher,omitempty"`
	Type    string `json:"type,omitempty"`
	Command string `json:"command,omitempty"`
	Hooks   []hook `json:"hooks,omitempty"`
}

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

// quote makes a path one word for the shell that runs hooks.
func quote(path string) string {
	path = filepath.ToSlash(path)
	switch {
	case plainWord.MatchString(path):
		return path
	case runtime.GOOS == "windows":
		return `"` + path + `"`
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

func (r Request) editHooks(t tool, data []byte) ([]byte, error) {
	file, err := jsonedit.Parse(data)
	if err != nil {
		return nil, err
	}
	unedited := string(file.Bytes())
	arguments := " record --hook --as " + t.name + " --brain " + quote(r.Brain)
	command := quote(r.Program) + arguments
	entry := hook{Matcher: t.matcher, Hooks: []hook{{Type: "command", Command: command}}}
	if t.flat {
		entry = hook{Matcher: t.matcher, Command: command}
	}
	var version any
	if t.flat && !r.Remove && file.Get(&version, "version") == nil && version == nil {
		err = file.Set(1, "version")
	}
	for _, event := range t.events {
		path, present := []string{"hooks", event}, false
		file.RemoveFrom(path, "hooks", func(element *jsonedit.File) bool {
			var there string
			_ = element.Get(&there, "command") // one of another form is somebody else's
			wanted := there == command && !r.Remove
			present = present || wanted
			return !wanted && strings.HasSuffix(there, arguments)
		})
		if !present && !r.Remove {
			err = cmp.Or(err, file.Append(entry, path...))
		}
	}
	if string(file.Bytes()) == unedited {
		return data, err
	}
	return file.Bytes(), err
}
