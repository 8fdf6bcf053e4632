package mcpclient

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"gitbaton/agents/source"
	"gitbaton/agents/tools"
)

// Servers are those that Pi's mcp.json files describe.
type Servers struct{ byName map[string]entry }

// entry is one entry of mcp.json.
type entry struct {
	tools.Program
	Type, URL string
	Headers   map[string]string
	Timeout   float64 // seconds, for each request
	Enabled   *bool
	Protocol  string
	Auth      *struct{}

	// filters are those of every entry of its name, so that a project's reveals nothing.
	filters []filter
	project bool
	broken  error // stops only the agents that name this server
}

// Load reads the user's file and then the project's, whose entries replace
// those of the same name. Any may be missing. Nothing is started.
func Load(userFile string, projectFiles ...string) (*Servers, error) {
	all := &Servers{byName: map[string]entry{}}
	errs := []error{all.load(userFile, false)}
	for _, file := range projectFiles {
		errs = append(errs, all.load(file, true))
	}
	return all, errors.Join(errs...)
}

func (all *Servers) load(file string, project bool) error {
	var config struct {
		Servers map[string]json.RawMessage `json:"mcpServers"`
	}
	parsed, err := source.ReadJSON(file, &config)
	if err != nil {
		return err
	}
	var problems source.Problems
	for _, f := range parsed.Field().Items() {
		if !strings.EqualFold(f.Key, "mcpServers") {
			problems.Foreign(parsed.Pos("/"+f.Key), f.Key, "mcpServers")
		}
	}
	for name, raw := range config.Servers {
		all.add(name, raw, parsed.Pos("/mcpServers/"+name), project)
	}
	return problems.Err()
}

func (all *Servers) add(name string, raw json.RawMessage, pos source.Pos, project bool) {
	server := entry{project: project}
	own, err := readFilter(raw)
	err = cmp.Or(source.Unmarshal(raw, &server), err)
	if own.Disabled {
		server.Enabled = new(false)
	}
	known := all.spelling(name)
	user, taken := all.byName[known]
	overrides := taken && project
	if overrides {
		name, server.filters = known, user.filters
	}
	server.filters = append(server.filters, own)
	if overrides && err == nil && server.Command+server.URL+server.Type == "" {
		// Such an entry only narrows the user's server, or switches it on. That
		// is the project's doing, and so needs approval.
		user.project = user.project || !user.enabled() && server.Enabled != nil
		user.Enabled, user.filters = cmp.Or(server.Enabled, user.Enabled), server.filters
		all.byName[name] = user
		return
	}
	if err := cmp.Or(err, server.check()); err != nil {
		server.broken = source.Problem{Pos: pos, Message: err.Error()}
	}
	all.byName[name] = server
}

func (s entry) enabled() bool { return s.Enabled == nil || *s.Enabled }

// hides reports whether a file puts a tool of the named server out of reach.
func (s entry) hides(name, tool string) bool {
	return slices.ContainsFunc(s.filters, func(f filter) bool { return f.hides(name, tool) })
}

func (s entry) check() error {
	if s.Auth != nil {
		return errors.New(`"auth" is not supported; give the token under "headers"`)
	}
	if !slices.Contains([]string{"", "stdio", "http", "streamable-http"}, s.Type) {
		return fmt.Errorf("type %q is not supported; use stdio or http (often served at /mcp)", s.Type)
	}
	if s.Command == "" && s.URL == "" {
		return errors.New(`a server needs a "command" or a "url"`)
	}
	return nil
}

// FromProject reports whether any of the references, each "mcp:server" or
// "mcp:server/tool", would start a server that the project's file describes.
func (all *Servers) FromProject(refs []string) bool {
	return slices.ContainsFunc(refs, func(ref string) bool {
		server, _ := all.named(ref)
		return server.project && server.enabled()
	})
}

// Has reports whether a reference names a server that is described and switched on.
func (all *Servers) Has(ref string) bool {
	server, known := all.named(ref)
	return known && server.enabled()
}

// Check fails if a reference names a server that is known not to start.
func (all *Servers) Check(refs []string) error {
	for _, ref := range refs {
		server, _ := all.named(ref)
		err := server.broken
		// A command with a path may be one that the step's worktree holds.
		if err == nil && server.Command != "" && !strings.Contains(server.Command, "/") {
			if _, missing := exec.LookPath(server.Command); missing != nil {
				err = fmt.Errorf("%s is not on PATH; install it, or mend the command in mcp.json", server.Command)
			}
		}
		if err != nil && server.enabled() {
			name, _ := splitRef(ref)
			return fmt.Errorf("MCP server %q: %s", name, err.Error())
		}
	}
	return nil
}

// named returns the server that a reference names.
func (all *Servers) named(ref string) (server entry, known bool) {
	name, _ := splitRef(ref)
	server, known = all.byName[all.spelling(name)]
	return server, known
}

func splitRef(ref string) (server, tool string) {
	server, tool, _ = strings.Cut(strings.TrimPrefix(ref, "mcp:"), "/")
	return server, tool
}

// spelling returns a server's name as mcp.json has it, since agents may name
// their tools in any letter case, and Pi takes "-" and "_" for the same.
func (all *Servers) spelling(name string) string {
	if _, exact := all.byName[name]; exact {
		return name
	}
	found := ""
	for known := range all.byName {
		if sameName(known, name) {
			found = max(found, known)
		}
	}
	return found
}

func sameName(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "-", "_"), strings.ReplaceAll(b, "-", "_"))
}
