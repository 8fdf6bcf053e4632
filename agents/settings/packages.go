package settings

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gitbaton/agents/source"
)

// manifest is what a package's package.json says that it offers.
type manifest struct {
	Subagents map[string][]string `json:"pi-subagents"`
	Pi        *struct {
		Skills, Extensions []string
		Subagents          map[string][]string
	} `json:"pi"`
}

// Resources returns where the package at p keeps its "agents", "chains",
// "skills" or "extensions".
func (p Path) Resources(kind string) []Path {
	var m manifest
	if text, err := p.Join("package.json").Read(); err == nil && strings.Contains(text, `"pi`) {
		// A manifest is not the user's to mend: the keys that fit are used.
		_ = json.Unmarshal([]byte(text), &m)
	}
	patterns := m.Subagents[kind]
	switch {
	case kind == "agents" || kind == "chains":
		if m.Pi != nil {
			patterns = append(patterns, m.Pi.Subagents[kind]...)
		}
	case m.Pi == nil:
		patterns = []string{kind}
	case kind == "skills":
		patterns = m.Pi.Skills
	default:
		patterns = m.Pi.Extensions
	}
	var paths []Path
	for _, pattern := range patterns {
		paths = append(paths, p.glob(filepath.Clean(pattern))...)
	}
	return paths
}

// glob matches nothing outside p.
func (p Path) glob(pattern string) []Path {
	names, _ := doublestar.Glob(os.DirFS(p.Abs), pattern, doublestar.WithNoFollow())
	paths := make([]Path, len(names))
	for i, name := range names {
		paths[i] = p.Join(name)
	}
	return paths
}

// Installed returns the declared packages and then whatever else lies in Pi's
// npm folders, the project's first.
func (s *Settings) Installed() []Path {
	packages := slices.Clone(s.Packages)
	for _, dir := range slices.Backward(s.folders()) {
		modules := dir.Join("npm", "node_modules")
		for _, found := range append(modules.glob("[!@.]*"), modules.glob("@*/*")...) {
			if !slices.Contains(s.Packages, found) {
				packages = append(packages, found)
			}
		}
	}
	return packages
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
		found := l.confine(f.Pos, l.settings.Resolve(l.dir.Abs, installedAt(spec)))
		dirs = append(dirs, found...)
		if i := slices.IndexFunc(entries, func(e source.Field) bool { return e.Key == "skills" }); i >= 0 && len(found) > 0 {
			filter := skillFilter{dir: found[0].Abs, entries: l.list(entries[i]), ofPackage: true}
			l.settings.Limits.skills = append(l.settings.Limits.skills, filter)
		}
		if l.inProject() {
			l.settings.projectPackages = append(l.settings.projectPackages, spec)
			for _, dir := range found {
				l.settings.projectCode = append(l.settings.projectCode, dir.Join("package.json"))
				l.settings.projectCode = append(l.settings.projectCode, dir.Resources("extensions")...)
			}
		}
	}
	l.settings.Packages = append(dirs, l.settings.Packages...)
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
