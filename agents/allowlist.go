package agents

import (
	"slices"
	"strings"

	"gitbaton/agents/source"
)

// defaultTools is what an agent has when its file does not say.
func defaultTools() []string {
	return []string{"read", "grep", "find", "ls", "bash", "edit", "write", "web_search", "fetch_content", "contact_supervisor"}
}

// setTools reads an allowlist, whose members are names or "name: true/false".
func setTools(d *definition, f source.Field) error {
	if f.Empty() {
		d.problems.Warnf(f.Pos, `"tools" is empty, so the agent has none; remove the line to give it the usual ones`)
	}
	var list allowlist
	err := list.read(f)
	// A map that grants nothing can only be OpenCode's, which lists the exceptions.
	exceptions := f.IsObject() && len(f.Items()) > 0 && !slices.Contains(slices.Concat(list.granted, list.withheld), "*")
	d.switchesTools = exceptions && (d.forOpenCode || len(list.granted) == 0)
	switch {
	case d.switchesTools:
		list.openCodeSwitches()
	case exceptions && len(list.withheld) > 0:
		d.problems.Warnf(f.Pos, `the agent has only the tools that are true; add "*": true to give it the others, as OpenCode does, or "*": false`)
	case len(list.granted) == 0 && len(list.withheld) > 0:
		d.problems.Warnf(f.Pos, `"tools" grants nothing, so the agent has none; to keep the others, use excludeTools`)
	}
	seen := map[string]bool{}
	for _, name := range list.withheld {
		seen[toolName(name)] = true
		if name != "*" {
			d.deny(f.Pos, name)
		}
	}
	d.Tools, d.renamed, d.startable = []string{}, nil, nil
	for _, written := range list.granted {
		for _, name := range d.grant(f.Pos, written) {
			if !seen[name] {
				seen[name], d.Tools = true, append(d.Tools, name)
			}
		}
	}
	if d.startable != nil {
		d.tighten(&Agent{AllowedAgents: new(d.startable)})
	}
	return err
}

// toolEntry finds the names in an entry. Spaces part them, except after "mcp:"
// and within the brackets of a rule such as Bash(git diff *).
var toolEntry = source.Pattern(`(?i)mcp:.*|(?:\([^)]*\)?|[^\s(])+`)

// allowlist holds names as they were written.
type allowlist struct{ granted, withheld []string }

func (l *allowlist) read(f source.Field) error {
	if _, err := f.List(); err == nil {
		return l.readNames(f)
	}
	for _, item := range f.Items() {
		var err error
		switch {
		case f.IsObject():
			err = l.readSwitch(item)
		case item.IsObject():
			err = l.read(item)
		default:
			err = l.readNames(item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *allowlist) readSwitch(f source.Field) error {
	on, err := f.Bool()
	if server, _ := f.Text(); err != nil && strings.EqualFold(f.Key, "mcp") && server != "" {
		l.add("mcp:"+server, true) // "- mcp: server", with a space, is an object to YAML
		return nil
	}
	l.add(f.Key, on)
	return err
}

func (l *allowlist) readNames(f source.Field) error {
	entries, err := f.List()
	for _, entry := range rejoinBrackets(entries) {
		name, value, _ := strings.Cut(entry, ": ")
		switch value = strings.TrimSpace(value); {
		case strings.EqualFold(value, "true") || strings.EqualFold(value, "false"):
			l.add(name, strings.EqualFold(value, "true"))
		case strings.EqualFold(entry, "true") || entry == "inherit" || strings.EqualFold(entry, "All tools"): // as Claude Code lists it
			l.add("*", true)
		default:
			for _, name := range toolEntry().FindAllString(entry, -1) {
				l.add(name, true)
			}
		}
	}
	return err
}

// rejoinBrackets undoes the splitting at the commas within Agent(scout, worker).
func rejoinBrackets(parts []string) (entries []string) {
	start := 0
	open := false
	for i, part := range parts {
		if opens, closes := strings.LastIndex(part, "("), strings.LastIndex(part, ")"); opens != closes {
			open = opens > closes
		}
		if !open {
			entries, start = append(entries, strings.Join(parts[start:i+1], ", ")), i+1
		}
	}
	return append(entries, parts[start:]...)
}

func (l *allowlist) add(name string, on bool) {
	marked := strings.Trim(name, `"' `)
	name = strings.TrimLeft(marked, "-!")
	if on && name == marked {
		l.granted = append(l.granted, name)
	} else {
		l.withheld = append(l.withheld, name)
	}
}

func toolName(written string) string {
	written = strings.Trim(written, `"' `)
	name := strings.ToLower(written)
	switch {
	case name == "intercom":
		return "contact_supervisor"
	case strings.HasPrefix(name, "mcp:"):
		return "mcp:" + strings.TrimSpace(written[len("mcp:"):]) // a server's name is the user's own
	}
	return name
}

// GrantSkillReading adds read to an agent with skills, which it opens itself.
func (a *Agent) GrantSkillReading() {
	if len(a.Skills) > 0 && !a.Has("read") && !a.Excludes("read") && !a.Excludes("skill") {
		a.Tools = append(slices.Clip(a.Tools), "read")
	}
}

// Unrestricted tells whether the agent has the default tools, not a list of
// its own. It then gets its extensions' tools without naming them.
func (a *Agent) Unrestricted() bool {
	usual := defaultTools()
	return a.ExtensionTools || len(a.Tools) >= len(usual) && slices.Equal(a.Tools[:len(usual)], usual)
}
