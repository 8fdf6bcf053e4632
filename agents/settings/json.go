package settings

import (
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"gitbaton/agents/source"
)

func parseRoot(file, text string) (member, error) {
	doc, err := source.ParseJSON(file, text)
	if err != nil {
		return member{}, err
	}
	return member{doc: doc, value: doc.Root, Field: source.Field{Key: "the file", Pos: doc.Pos(""), Value: node(doc.Root)}}, nil
}

// readJSON applies a settings.json. The file is Pi's, so keys that mean
// nothing here are mentioned only under "subagents" or when nearly ours.
func (l *loader) readJSON(file, text string) error {
	root, err := parseRoot(file, text)
	if err != nil {
		return err
	}
	others := l.readKnown(root, readers{
		"defaultProvider":      func(m member) { l.DefaultProvider = l.text(m.Field) },
		"defaultModel":         func(m member) { l.DefaultModel = l.text(m.Field) },
		"defaultThinkingLevel": func(m member) { l.DefaultThinking = l.text(m.Field) },
		"enabledModels":        func(m member) { l.enabledModels = l.list(m) },
		"defaultTools":         l.readDefaultTools,
		"defaultProjectTrust": func(m member) {
			l.Limits.DistrustProjects = l.Limits.DistrustProjects || !l.inProject() && l.choice(m, "ask", "always", "never") == "never"
		},
		"skills":     l.readSkills,
		"extensions": l.readExtensions,
		"packages":   func(m member) { l.readPackages(m.Field) },
		"subagents":  l.readSubagents,
	})
	for _, m := range others {
		hint := source.Hint(m.Key, []string{"subagents", "defaultModel", "defaultProvider"})
		switch {
		case source.Misspelt(m.Key, subagentRestrictions()) != "", m.Key == "agentOverrides" && restrictsWithin(m.Field):
			l.problems.Errorf(m.Pos, `%s would not hold here; move it under "subagents"`, m.Key)
		case m.Key == "agentOverrides":
			l.problems.Warnf(m.Pos, `%s is ignored here; move it under "subagents"`, m.Key)
		case source.Misspelt(m.Key, []string{"defaultTools"}) != "":
			l.problems.Unknown(m.Pos, m.Key, source.Hint(m.Key, []string{"defaultTools"}), true)
		case hint != "":
			l.problems.Unknown(m.Pos, m.Key, hint, restrictsWithin(m.Field))
		}
	}
	return nil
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

func (l *loader) readSubagents(parent member) {
	s := &l.Subagents
	known := readers{
		"defaultModel":     func(m member) { s.DefaultModel, s.DefaultModelPos = l.text(m.Field), m.Pos },
		"disableBuiltins":  func(m member) { s.DisableBuiltins = l.flag(m) || s.DisableBuiltins },
		"disableThinking":  func(m member) { s.DisableThinking = l.flag(m) || s.DisableThinking },
		"maxSubagentDepth": l.readDepth,
		"maxThinking":      l.readMaxThinking,
		"modelScope":       l.readModelScope,
		"watchdog":         l.readWatchdog,
		"agentOverrides":   func(m member) { l.readOverrides(m, s.Overrides) },
		"agentOverridesByProvider": func(m member) {
			l.problems.Warnf(m.Pos, "of %s only the restrictions apply; put the other fields under agentOverrides", m.Key)
			for _, provider := range l.members(m) {
				if s.ProviderOverrides[provider.Key] == nil {
					s.ProviderOverrides[provider.Key] = map[string][]source.Field{}
				}
				l.readOverrides(provider, s.ProviderOverrides[provider.Key])
			}
		},
		"agentExcludeDirs": func(m member) {
			for _, dir := range l.list(m) {
				l.Limits.ExcludedDirs = append(l.Limits.ExcludedDirs, l.Resolve(l.dir.Abs, dir))
			}
		},
		"defaultInheritGlobalContext": func(m member) { l.boundAgents("inheritGlobalContext", m.Field) },
	}
	for _, m := range l.readKnown(parent, known) {
		restricts := source.Restricts(m.Key, subagentRestrictions()) || source.Misspelt(m.Key, known.keys()) != "" && restrictsWithin(m.Field)
		l.problems.Unknown(m.Pos, m.Key, source.Hint(m.Key, known.keys()), restricts)
	}
}

func (l *loader) readOverrides(parent member, overrides map[string][]source.Field) {
	for _, agent := range l.members(parent) {
		fields := overrides[agent.Key]
		for _, field := range l.members(agent) {
			fields = append(fields, field.Field)
		}
		overrides[agent.Key] = fields
	}
}

func (l *loader) readSkills(m member) {
	l.Skills = append(l.paths(m.Field), l.Skills...)
	entries, _ := m.List() // paths has reported a wrong one
	l.Limits.skills = append(l.Limits.skills, skillFilter{dir: l.dir.Abs, entries: entries})
}

func (l *loader) readExtensions(m member) {
	if l.inProject() {
		l.projectCode = append(l.projectCode, l.paths(m.Field)...)
	}
	if entries, _ := m.List(); slices.Contains(entries, "-builtin:mcp") {
		l.boundAgents("excludeTools", textField(m.Pos, m.Key, "mcp"))
	}
}

func (l *loader) text(f source.Field) string {
	if f.Off() {
		return ""
	}
	text, err := f.Text()
	l.problems.Add(f.Pos, err)
	return text
}

// paths reads a list of places. Pi's exclusions ("!x", "-x") name none.
func (l *loader) paths(f source.Field) []Path {
	if f.IsObject() {
		return nil // switches of an older Pi
	}
	names, err := f.List()
	l.problems.Add(f.Pos, err)
	var paths []Path
	for _, name := range names {
		if name[0] != '!' && name[0] != '-' {
			paths = append(paths, l.confine(f.Pos, l.Resolve(l.dir.Abs, strings.TrimPrefix(name, "+")))...)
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

func (l *loader) readPackages(f source.Field) {
	var dirs []Path
	for _, item := range f.Items() {
		entries := item.Items()
		if i := slices.IndexFunc(entries, func(e source.Field) bool { return e.Key == "source" }); i >= 0 {
			item = entries[i]
		}
		spec := l.text(item)
		if spec == "" {
			continue
		}
		found := l.confine(f.Pos, l.Resolve(l.dir.Abs, installedAt(spec)))
		dirs = append(dirs, found...)
		if i := slices.IndexFunc(entries, func(e source.Field) bool { return e.Key == "skills" }); i >= 0 && len(found) > 0 {
			filter := skillFilter{dir: found[0].Abs, entries: l.list(member{Field: entries[i]}), ofPackage: true}
			l.Limits.skills = append(l.Limits.skills, filter)
		}
		if l.inProject() {
			l.projectPackages = append(l.projectPackages, spec)
			for _, dir := range found {
				l.projectCode = append(l.projectCode, dir.Join("package.json"))
				l.projectCode = append(l.projectCode, dir.Resources("extensions")...)
			}
		}
	}
	l.Packages = append(dirs, l.Packages...)
}

// installedAt returns where Pi puts a package, relative to its settings file.
func installedAt(spec string) string {
	if name, ok := strings.CutPrefix(spec, "npm:"); ok {
		if at := strings.LastIndex(name, "@"); at > 0 {
			name = name[:at]
		}
		return filepath.Join("npm", "node_modules", name)
	}
	remote, isGit := strings.CutPrefix(spec, "git:")
	if u, err := url.Parse(spec); err == nil && u.Host != "" {
		remote = u.Hostname() + u.Path
	} else if u, err := url.Parse(remote); err == nil && u.Host != "" {
		remote = u.Hostname() + u.Path
	} else if !isGit {
		return spec
	}
	remote, _, _ = strings.Cut(strings.TrimPrefix(remote, "git@"), "@")
	remote, _, _ = strings.Cut(remote, "#")
	return filepath.Join("git", strings.Replace(strings.TrimSuffix(remote, ".git"), ":", "/", 1))
}

// member is a key of a JSON object, read by the rules of frontmatter.
type member struct {
	source.Field
	doc   *source.JSON
	value hujson.Value
}

// members returns an object's keys in the file's order, without the null ones.
func (l *loader) members(parent member) []member {
	object, ok := parent.value.Value.(*hujson.Object)
	if !ok {
		l.problems.Add(parent.Pos, parent.Must("an object"))
		return nil
	}
	var members []member
	for i, m := range object.Members {
		key, value := parent.Value.Content[2*i], parent.Value.Content[2*i+1]
		if m.Value.Value.Kind() != 'n' {
			field := source.Field{Key: key.Value, Pos: parent.doc.At(m.Name.StartOffset), Value: value}
			members = append(members, member{Field: field, doc: parent.doc, value: m.Value})
		}
	}
	return members
}

// node converts JSON, so that a field means the same in settings as in an agent's file.
func node(v hujson.Value) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode}
	switch v := v.Value.(type) {
	case *hujson.Object:
		n.Kind = yaml.MappingNode
		for _, m := range v.Members {
			n.Content = append(n.Content, node(m.Name), node(m.Value))
		}
	case *hujson.Array:
		n.Kind = yaml.SequenceNode
		for _, element := range v.Elements {
			n.Content = append(n.Content, node(element))
		}
	case hujson.Literal:
		if json.Unmarshal(v, &n.Value) != nil {
			n.Value = string(v) // a number or a boolean
		}
	}
	return n
}
