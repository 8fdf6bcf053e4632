package agents

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/source"
)

// This file has what agents bring from Claude Code and OpenCode.

// ourToolName returns our name for the tool that Claude Code or OpenCode has under another.
func ourToolName(written string) string {
	name := toolName(written)
	ours := map[string]string{
		"glob": "find", "list": "ls", "shell": "bash", "webfetch": "fetch_content", "websearch": "web_search",
		"task": "subagent", "agent": "subagent", "question": "contact_supervisor", "askuserquestion": "contact_supervisor",
	}[source.FoldKey(name)]
	return cmp.Or(ours, name)
}

// grantedTool is ourToolName for a tool that is given. It also knows those whose
// work one of ours does among other things, so that to deny them takes nothing away.
func grantedTool(written string) string {
	written = strings.Trim(written, `"' `)
	if ref, isMCP := strings.CutPrefix(written, "mcp__"); isMCP {
		server, tool, _ := strings.Cut(ref, "__")
		return strings.TrimSuffix("mcp:"+server+"/"+strings.TrimPrefix(tool, "*"), "/")
	}
	name := ourToolName(written)
	ours := map[string]string{"multiedit": "edit", "patch": "edit", "applypatch": "edit", "notebookread": "read"}[source.FoldKey(name)]
	return cmp.Or(ours, name)
}

// foreignTools are other programs' tools that no agent has here, so that denying one is no typo.
func foreignTools() []string {
	return strings.Fields(`multiedit notebookedit notebookread patch applypatch todowrite todoread lsp codesearch powershell skill doomloop
		bashoutput killshell killbash exitplanmode slashcommand`)
}

// grant returns the tools that one entry of an allowlist gives.
func (d *definition) grant(pos source.Pos, written string) []string {
	name, uses, _ := strings.Cut(written, "(")
	uses = strings.Trim(uses, ") ")
	switch tool := grantedTool(name); {
	case written == "*":
		return defaultTools()
	case isExtensionPath(written):
		d.extensions = append(d.extensions, extension{field: "tools", name: written, pos: pos})
		return nil
	case uses == "" || uses == "*":
		if tool != toolName(name) {
			d.renamed = append(d.renamed, toolName(name))
		}
		return []string{tool}
	case tool == "subagent": // Agent(scout, worker)
		d.startable = append(d.startable, strings.Fields(strings.ReplaceAll(uses, ",", " "))...)
		return []string{tool}
	default:
		d.problems.Warnf(pos, "%s gives nothing: a tool is given whole or not at all; to give all of it, write %s", written, name)
		return nil
	}
}

// openCodeSwitches turns a map of tools into the allowlist that it is in OpenCode:
// a tool that it does not name stays on, and edit and write go together.
func (l *allowlist) openCodeSwitches() {
	changes := func(name string) bool { return slices.Contains([]string{"edit", "write"}, grantedTool(name)) }
	if slices.ContainsFunc(l.withheld, changes) {
		for _, tool := range []string{"edit", "write"} {
			if !slices.ContainsFunc(l.granted, func(name string) bool { return toolName(name) == tool }) {
				l.withheld = append(l.withheld, tool)
			}
		}
	}
	l.granted = append([]string{"*"}, l.granted...)
}

// setMode reads OpenCode's key. Any agent here can be run, or started by another.
func setMode(_ *definition, f source.Field) error {
	var mode string
	if setChoice(&mode, f, "all", "primary", "subagent") != nil {
		return source.Problem{Pos: f.Pos, Message: fmt.Sprintf("unknown key %q is ignored", f.Key), Warning: true}
	}
	return nil
}

// setServers reads Claude Code's mcpServers. A server that is described on the
// spot would run outside the sandbox, so only one of mcp.json is started.
func setServers(d *definition, f source.Field) error {
	for _, item := range f.Items() {
		if item.IsObject() {
			d.problems.Warnf(f.Pos, "a server that %s describes is not started; describe it in .pi/mcp.json, and name it here", f.Key)
			continue
		}
		names, err := item.List()
		if err != nil {
			return err
		}
		for _, name := range names {
			d.servers = append(d.servers, "mcp:"+name)
		}
	}
	return nil
}

func setOmitInstructions(d *definition, f source.Field) error {
	omit, err := f.Bool()
	d.InheritProjectContext = d.InheritProjectContext && !omit
	return err
}

// setIsolation reads Claude Code's key, whose one value holds for every step.
func setIsolation(d *definition, f source.Field) error {
	if strings.EqualFold(f.Value.Value, "worktree") {
		return nil
	}
	return unsupported("moves the agent elsewhere", "remove it to run the agent in a worktree")(d, f)
}

// setRunner reads pi-subagents' runner. Its adapters for Claude Code and Codex
// become those runtimes, with no more tools than the adapter allows.
func setRunner(d *definition, f source.Field) error {
	entries := map[string]string{}
	for _, entry := range f.Items() {
		entries[entry.Key] = entry.Value.Value
	}
	if len(entries) == 1 && cmp.Or(entries["type"], entries[f.Key]) == "pi" {
		return nil
	}
	adapter, known := map[string]struct{ runtime, tools string }{
		"claude-code":        {"claude", ""},
		"claude-code-writer": {"claude", "read write edit find grep"},
		"codex-exec":         {"codex", "read grep find ls"},
		"codex-exec-writer":  {"codex", "read grep find ls bash edit write"},
	}[entries["adapter"]]
	// Another command, or arguments, may be there to confine the program.
	hasArgs := slices.ContainsFunc(f.Items(), func(entry source.Field) bool { return entry.Key == "args" && len(entry.Items()) > 0 })
	if !known || hasArgs || entries["type"] != "external-cli" || cmp.Or(entries["command"], adapter.runtime) != adapter.runtime {
		return unsupported("hands the agent to another program", "remove it to run the agent on a model here")(d, f)
	}
	d.Runtime = adapter.runtime
	d.allowOnly = append(d.allowOnly, strings.Fields(adapter.tools))
	return nil
}

// noEffect returns the setter of a key that git-baton does without.
func noEffect(reason string) func(*definition, source.Field) error {
	return func(d *definition, f source.Field) error {
		if !f.Off() {
			d.problems.Warnf(f.Pos, "%s has no effect here: %s", f.Key, reason)
		}
		return nil
	}
}

// decoration reads a key that only changes how another program shows the agent.
func decoration(*definition, source.Field) error { return nil }
