package settings

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/source"
	"gitbaton/gitops/disk"
)

// readSettings applies a settings.json. The file is Pi's, so keys that mean
// nothing here are mentioned only under "subagents" or when nearly ours.
func (l *loader) readSettings(root source.Field) {
	others := l.readKnown(root, readers{
		"defaultProvider":      func(m source.Field) { l.settings.DefaultProvider = l.text(m) },
		"defaultModel":         func(m source.Field) { l.settings.DefaultModel = l.text(m) },
		"defaultThinkingLevel": func(m source.Field) { l.settings.DefaultThinking = l.text(m) },
		"enabledModels":        func(m source.Field) { l.settings.enabledModels = l.list(m) },
		"defaultTools":         l.readDefaultTools,
		"defaultProjectTrust": func(m source.Field) {
			l.settings.Limits.DistrustProjects = l.settings.Limits.DistrustProjects || !l.inProject() && l.choice(m, "ask", "always", "never") == "never"
		},
		"skills":     l.readSkills,
		"extensions": l.readExtensions,
		"packages":   l.readPackages,
		"subagents":  l.readSubagents,
	})
	for _, m := range others {
		hint := source.Hint(m.Key, []string{"subagents", "defaultModel", "defaultProvider"})
		switch {
		case source.Misspelt(m.Key, subagentRestrictions()) != "", m.Key == "agentOverrides" && restrictsWithin(m):
			l.problems.Errorf(m.Pos, `%s would not hold here; move it under "subagents"`, m.Key)
		case m.Key == "agentOverrides":
			l.problems.Warnf(m.Pos, `%s is ignored here; move it under "subagents"`, m.Key)
		case source.Misspelt(m.Key, []string{"defaultTools"}) != "":
			l.problems.Unknown(m.Pos, m.Key, source.Hint(m.Key, []string{"defaultTools"}), true)
		case hint != "":
			l.problems.Unknown(m.Pos, m.Key, hint, restrictsWithin(m))
		}
	}
}

// subagentRestrictions are the keys under "subagents" that only ever restrict.
func subagentRestrictions() []string {
	return []string{"modelScope", "maxThinking", "maxSubagentDepth", "disableBuiltins", "agentExcludeDirs"}
}

// restrictsWithin tells whether a key at any depth of a value reads like a restriction.
func restrictsWithin(f source.Field) bool {
	return f.IsObject() && slices.ContainsFunc(f.Items(), func(entry source.Field) bool {
		return source.Restricts(entry.Key, append(subagentRestrictions(), "disabled")) || restrictsWithin(entry)
	})
}

func (l *loader) readSubagents(parent source.Field) {
	s := &l.settings.Subagents
	known := readers{
		"defaultModel":    func(m source.Field) { s.DefaultModel, s.DefaultModelPos = l.text(m), m.Pos },
		"defaultProvider": func(m source.Field) { s.DefaultProvider = textField(m.Pos, m.Key, l.text(m)) },
		"defaultThinking": func(m source.Field) {
			if m.Off() {
				m = textField(m.Pos, m.Key, "off")
			}
			s.DefaultThinking = textField(m.Pos, m.Key, l.thinking(m))
		},
		"defaultExtensions":             func(m source.Field) { l.readDefaultExtensions("extensions", m) },
		"defaultSubagentOnlyExtensions": func(m source.Field) { l.readDefaultExtensions("subagentOnlyExtensions", m) },
		"agentScanDirs":                 l.readScanDirs,
		rootResolution:                  func(m source.Field) { l.choice(m, "nearest", "git-root") },
		"machines": func(m source.Field) {
			l.problems.Warnf(m.Pos, "machines has no effect here: every agent runs on this one")
		},
		"disableBuiltins":  func(m source.Field) { s.DisableBuiltins = l.flag(m) || s.DisableBuiltins },
		"disableThinking":  func(m source.Field) { s.DisableThinking = l.flag(m) || s.DisableThinking },
		"maxSubagentDepth": l.readDepth,
		"maxThinking":      l.readMaxThinking,
		"modelScope":       l.readModelScope,
		"watchdog":         l.readWatchdog,
		"agentOverrides":   func(m source.Field) { l.readOverrides(m, s.Overrides) },
		"agentOverridesByProvider": func(m source.Field) {
			l.byProvider = m.Pos
			for _, provider := range l.members(m) {
				if s.ProviderOverrides[provider.Key] == nil {
					s.ProviderOverrides[provider.Key] = map[string][]source.Field{}
				}
				l.readOverrides(provider, s.ProviderOverrides[provider.Key])
			}
		},
		"agentExcludeDirs": func(m source.Field) {
			for _, dir := range l.list(m) {
				l.settings.Limits.ExcludedDirs = append(l.settings.Limits.ExcludedDirs, l.settings.Resolve(l.dir.Abs, dir))
			}
		},
		"defaultInheritGlobalContext": func(m source.Field) { l.limitAgents("inheritGlobalContext", m) },
	}
	for _, m := range l.readKnown(parent, known) {
		restricts := source.Restricts(m.Key, subagentRestrictions()) || source.Misspelt(m.Key, known.keys()) != "" && restrictsWithin(m)
		l.problems.Unknown(m.Pos, m.Key, source.HintKey(m.Key, known), restricts)
	}
}

func (l *loader) readDefaultExtensions(field string, m source.Field) {
	if len(l.list(m)) > 0 {
		m.Key = field
		l.settings.Subagents.DefaultExtensions = append(l.settings.Subagents.DefaultExtensions, m)
	}
}

// readScanDirs reads folders, of which one part may be "*". pi-subagents takes a
// relative one from where it was started; for a project, that is its folder.
func (l *loader) readScanDirs(m source.Field) {
	var dirs []Path
	for _, name := range l.list(m) {
		var matches []string
		for _, base := range []string{l.dir.Join("..").Abs, l.dir.Abs} {
			if len(matches) == 0 && (l.inProject() || base == l.dir.Abs) {
				matches = folders(l.settings.Resolve(base, name))
			}
		}
		for _, match := range matches {
			dirs = append(dirs, l.confine(m.Pos, match)...)
		}
	}
	l.settings.Subagents.ScanDirs = append(dirs, l.settings.Subagents.ScanDirs...)
}

// folders returns the folders at a path in which only "*" is special.
func folders(pattern string) []string {
	matches, _ := filepath.Glob(strings.NewReplacer(`\`, `\\`, "[", `\[`, "?", `\?`).Replace(pattern)) // all else is escaped
	return slices.DeleteFunc(matches, func(name string) bool { return !disk.IsDir(name) })
}

// provider returns the provider of Pi's default model, if the settings name one.
func (s *Settings) provider() string {
	if provider, _, named := strings.Cut(s.DefaultModel, "/"); named {
		return cmp.Or(s.DefaultProvider, provider)
	}
	return s.DefaultProvider
}

// Overrides returns the fields that the settings give an agent, lowest priority
// first. In each file, those for the default provider come after the others.
func (s *Settings) Overrides(agent string) []source.Field {
	fields := slices.Concat(s.Subagents.Overrides[agent], s.Subagents.ProviderOverrides[s.provider()][agent])
	if len(fields) == 0 {
		return nil
	}
	var files []string
	for _, dir := range s.folders() {
		files = append(files, dir.Join("settings.json").String())
	}
	slices.SortStableFunc(fields, func(a, b source.Field) int { return slices.Index(files, a.File) - slices.Index(files, b.File) })
	return fields
}

func (l *loader) readOverrides(parent source.Field, overrides map[string][]source.Field) {
	for _, agent := range l.members(parent) {
		overrides[agent.Key] = append(overrides[agent.Key], l.members(agent)...)
	}
}

func (l *loader) readExtensions(m source.Field) {
	if l.inProject() {
		l.settings.projectCode = append(l.settings.projectCode, l.paths(m)...)
	}
	if entries, _ := m.List(); slices.Contains(entries, "-builtin:mcp") {
		l.limitAgents("excludeTools", textField(m.Pos, m.Key, "mcp"))
	}
}

// paths reads a list of places. Pi's exclusions ("!x", "-x") name none.
func (l *loader) paths(f source.Field) []Path {
	if f.IsObject() {
		return nil // switches of an older Pi
	}
	var paths []Path
	for _, name := range l.list(f) {
		if name[0] != '!' && name[0] != '-' {
			paths = append(paths, l.confine(f.Pos, l.settings.Resolve(l.dir.Abs, strings.TrimPrefix(name, "+")))...)
		}
	}
	return paths
}

// confine returns the path, or nothing if the project may not name it.
func (l *loader) confine(pos source.Pos, abs string) []Path {
	path := Path{Abs: abs, Project: l.dir.Project}
	if err := path.Confined(); err != nil {
		l.problems.Warnf(pos, "ignored: %v", err)
		return nil
	}
	return []Path{path}
}
