package mcpclient

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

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
	m := &Servers{byName: map[string]entry{}}
	errs := []error{m.load(userFile, false)}
	for _, file := range projectFiles {
		errs = append(errs, m.load(file, true))
	}
	return m, errors.Join(errs...)
}

func (m *Servers) load(file string, project bool) error {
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
		m.add(name, raw, parsed.Pos("/mcpServers/"+name), project)
	}
	return problems.Err()
}

func (m *Servers) add(name string, raw json.RawMessage, pos source.Pos, project bool) {
	server := entry{project: project}
	own, err := readFilter(raw)
	err = cmp.Or(source.Unmarshal(raw, &server), err)
	if own.Disabled {
		server.Enabled = new(false)
	}
	known := m.spelling(name)
	user, ok := m.byName[known]
	if ok = ok && project; ok {
		name, server.filters = known, user.filters
	}
	server.filters = append(server.filters, own)
	if ok && err == nil && server.Command+server.URL+server.Type == "" {
		// Such an entry only narrows the user's server, or switches it on. That
		// is the project's doing, and so needs approval.
		user.project = user.project || !user.enabled() && server.Enabled != nil
		user.Enabled, user.filters = cmp.Or(server.Enabled, user.Enabled), server.filters
		m.byName[name] = user
		return
	}
	if err = cmp.Or(err, server.check()); err != nil {
		server.broken = source.Problem{Pos: pos, Message: err.Error()}
	}
	m.byName[name] = server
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
func (m *Servers) FromProject(refs []string) bool {
	return slices.ContainsFunc(refs, func(ref string) bool {
		name, _ := splitRef(ref)
		server := m.byName[m.spelling(name)]
		return server.project && server.enabled()
	})
}

// Has reports whether a reference names a server that is described and switched on.
func (m *Servers) Has(ref string) bool {
	name, _ := splitRef(ref)
	server, known := m.byName[m.spelling(name)]
	return known && server.enabled()
}

// Check fails if a reference names a server that is known not to start.
func (m *Servers) Check(refs []string) error {
	for _, ref := range refs {
		name, _ := splitRef(ref)
		server := m.byName[m.spelling(name)]
		err := server.broken
		// A command with a path may be one that the step's worktree holds.
		if err == nil && server.Command != "" && !strings.Contains(server.Command, "/") {
			if _, missing := exec.LookPath(server.Command); missing != nil {
				err = fmt.Errorf("%s is not on PATH; install it, or mend the command in mcp.json", server.Command)
			}
		}
		if err != nil && server.enabled() {
			return fmt.Errorf("MCP server %q: %s", name, err.Error())
		}
	}
	return nil
}

func splitRef(ref string) (server, tool string) {
	server, tool, _ = strings.Cut(strings.TrimPrefix(ref, "mcp:"), "/")
	return server, tool
}

// spelling returns a server's name as mcp.json has it, since agents may name
// their tools in any letter case, and Pi takes "-" and "_" for the same.
func (m *Servers) spelling(name string) string {
	if _, exact := m.byName[name]; exact {
		return name
	}
	found := ""
	for known := range m.byName {
		if sameName(known, name) {
			found = max(found, known)
		}
	}
	return found
}

func sameName(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "-", "_"), strings.ReplaceAll(b, "-", "_"))
}

// filter is what an entry of mcp.json says of which tools are in reach: Pi's
// keys, and those of pi-mcp-adapter and other clients that share the format.
type filter struct {
	Exposure     string
	ToolExposure json.RawMessage // its order counts
	Disabled     bool

	IncludeTools                []string
	ExcludeTools, DisabledTools []string
}

// readFilter fails for a restriction that is misspelt or unknown, which would hide nothing.
func readFilter(raw json.RawMessage) (filter, error) {
	var f filter
	if err := source.Unmarshal(raw, &f); err != nil {
		return f, err
	}
	known := []string{"enabled", "disabled", "exposure", "toolExposure", "includeTools", "excludeTools", "disabledTools", "timeout"}
	var problems source.Problems
	for key := range gjson.ParseBytes(raw).ForEach {
		read := slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, key.Str) })
		// Other clients' timeouts are for connections, which end with the step.
		if !read && !strings.Contains(strings.ToLower(key.Str), "timeout") {
			problems.Foreign(source.Pos{}, key.Str, known...)
		}
	}
	byTool := gjson.ParseBytes(f.ToolExposure)
	if !byTool.IsObject() && byTool.Type != gjson.Null {
		return f, errors.New(`toolExposure must be an object, such as {"delete_*": "hidden"}`)
	}
	exposures := []string{cmp.Or(f.Exposure, "direct")}
	for _, value := range byTool.Map() {
		exposures = append(exposures, value.String())
	}
	for _, exposure := range exposures {
		if !slices.Contains([]string{"codemode", "codemode-deferred", "deferred", "direct", "hidden"}, exposure) {
			return f, fmt.Errorf("an exposure must be codemode, deferred, direct or hidden, not %q", exposure)
		}
	}
	return f, problems.Err()
}

// hides reports whether a server's tool is out of reach. In toolExposure its
// exact name wins over patterns, and an earlier pattern over a later one.
func (f filter) hides(server, tool string) bool {
	exposure, matched := f.Exposure, false
	for pattern, value := range gjson.ParseBytes(f.ToolExposure).ForEach {
		if pattern.Str == tool || source.Wildcard(pattern.Str, tool) && !matched {
			exposure, matched = value.Str, true
		}
	}
	names := func(pattern string) bool {
		return slices.ContainsFunc([]string{tool, server + "_" + tool, "mcp__" + server + "__" + tool}, func(name string) bool {
			return source.Wildcard(strings.ReplaceAll(pattern, "-", "_"), strings.ReplaceAll(name, "-", "_"))
		})
	}
	return exposure == "hidden" || slices.ContainsFunc(slices.Concat(f.ExcludeTools, f.DisabledTools), names) ||
		f.IncludeTools != nil && !slices.ContainsFunc(f.IncludeTools, names)
}
