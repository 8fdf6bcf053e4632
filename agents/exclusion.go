package agents

import (
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/source"
)

// denial is a tool, or a pattern of tools, that a key takes away.
type denial struct {
	pos  source.Pos
	tool string
	// partial is the rule as written if it denies only some uses of the tool,
	// which nothing here can tell from the others.
	partial string
}

// deny takes away a tool, or with a name such as Bash(rm *) some of its uses.
func (d *definition) deny(pos source.Pos, written string) {
	name, uses, _ := strings.Cut(written, "(")
	entry := denial{pos: pos, tool: ourToolName(name)}
	if strings.Trim(uses, "*) ") != "" {
		entry.partial = toolName(written)
	}
	d.denials = append(d.denials, entry)
}

func setExcluded(d *definition, f source.Field) error {
	var list allowlist
	err := list.read(f)
	if len(list.withheld) > 0 {
		return f.Must("a list of the tools to take away")
	}
	for _, name := range list.granted {
		d.deny(f.Pos, name)
	}
	return err
}

// applyDenials takes the denied tools away, and refuses a denial that would not hold.
func (d *definition) applyDenials() {
	for _, entry := range d.denials {
		if entry.partial == "" && !slices.Contains(d.ExcludeTools, entry.tool) {
			d.ExcludeTools = append(slices.Clip(d.ExcludeTools), entry.tool)
		}
	}
	unrestricted := d.Unrestricted()
	d.Tools = slices.DeleteFunc(slices.Clone(d.Tools), d.Excludes)
	d.ExtensionTools = d.ExtensionTools || unrestricted && !d.Unrestricted()
	for _, entry := range d.denials {
		d.checkDenial(entry)
	}
	d.denials = nil
}

// checkDenial reports a denial that does not do what it says.
func (d *definition) checkDenial(entry denial) {
	has := slices.ContainsFunc(d.Tools, func(tool string) bool { return matchesTool([]string{entry.tool}, tool) }) ||
		entry.tool == "skill" && !d.Excludes("skill") && (d.InheritSkills || len(d.Skills) > 0)
	typo := checkDenied(entry.tool, d.Tools)
	switch {
	case typo != nil:
		d.problems.Add(entry.pos, typo)
	case entry.partial != "" && (has || !knownTool(entry.tool) && !d.Excludes(entry.tool)):
		d.problems.Errorf(entry.pos, "%s limits some uses of %s, but a tool is given whole or not at all; remove the rule, or add %[2]s to excludeTools", entry.partial, entry.tool)
	case !knownTool(entry.tool) && !isPattern(entry.tool) && !d.NeedsPi() && !slices.ContainsFunc(d.Tools, isPattern):
		d.problems.Warnf(entry.pos, "%s has no tool %q to deny; its tools are: %s", d.Name, entry.tool, strings.Join(d.Tools, ", "))
	}
}

func knownTool(name string) bool {
	return slices.Contains(defaultTools(), name) || name == "subagent" || slices.Contains(foreignTools(), source.FoldKey(name))
}

// isPattern tells whether a denied name stands for tools that are known only once a step runs.
func isPattern(name string) bool {
	return strings.ContainsAny(name, "*?") || strings.HasPrefix(name, "mcp")
}

// checkDenied fails if a denied name is a typo for one of the tools, which would then stay.
func checkDenied(name string, tools []string) error {
	if knownTool(name) || isPattern(name) || slices.Contains(tools, name) {
		return nil
	}
	words := strings.FieldsFunc(foldToolName(name), func(r rune) bool { return r == '_' })
	meant := source.Misspelt(name, tools)
	if len(words) > 1 && containsAll(defaultTools(), words) {
		meant = strings.Join(words, ", ")
	}
	if meant != "" {
		return fmt.Errorf("there is no tool %q to deny; did you mean %q?", name, meant)
	}
	return nil
}

// Excludes tells whether a tool is denied to the agent. That of an MCP server is
// given as "mcp:server/tool".
func (a *Agent) Excludes(tool string) bool { return matchesTool(a.ExcludeTools, tool) }

// ExcludedPattern is a regular expression for the names that Excludes, in lower
// case and with "_" for each run of other characters than letters and digits.
func (a *Agent) ExcludedPattern() string {
	var patterns []string
	for _, name := range a.ExcludeTools {
		patterns = append(patterns, strings.NewReplacer("*", ".*", "?", ".").Replace(foldToolName(name)))
	}
	return "^(" + strings.Join(patterns, "|") + ")$"
}

// matchesTool tells whether one of the patterns stands for the tool. Each program
// spells MCP tools its own way: mcp:docs/search, mcp__docs__search, docs_search.
func matchesTool(patterns []string, tool string) bool {
	spellings := []string{tool}
	if ref, isMCP := strings.CutPrefix(tool, "mcp:"); isMCP {
		server, name, _ := strings.Cut(ref, "/")
		spellings = []string{"mcp", "mcp_" + server, "mcp_" + server + "_" + name, server, server + "_" + name, name}
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(spellings, func(name string) bool { return source.Wildcard(foldToolName(pattern), foldToolName(name)) })
	})
}

var notNameOrWildcard = source.Pattern(`[^a-z0-9*?]+`)

func foldToolName(name string) string {
	return notNameOrWildcard().ReplaceAllString(strings.ToLower(name), "_")
}
