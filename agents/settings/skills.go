package settings

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gitbaton/agents/source"
)

// skillFilter is a list of Pi's that switches skills off with "!pattern" and
// "-path". In a package's list, plain entries are the only skills that stay on.
type skillFilter struct {
	dir       string
	entries   []string
	ofPackage bool
}

// HidesSkill tells whether the settings switch off the skill in a file.
func (s *Settings) HidesSkill(file string) bool {
	return slices.ContainsFunc(s.Limits.skills, func(f skillFilter) bool { return f.hides(file) })
}

func (f skillFilter) hides(file string) bool {
	if rel, _ := filepath.Rel(f.dir, file); f.ofPackage && !filepath.IsLocal(rel) {
		return false
	}
	// matches tells whether an entry with the mark names the file or its folder.
	matches := func(mark string) bool {
		return slices.ContainsFunc(f.entries, func(entry string) bool {
			pattern, marked := strings.CutPrefix(entry, mark)
			return marked && (f.names(pattern, file) || f.names(pattern, filepath.Dir(file)))
		})
	}
	selects := len(f.entries) == 0 || slices.ContainsFunc(f.entries, func(entry string) bool { return !strings.ContainsAny(entry[:1], "!+-") })
	return matches("-") || !matches("+") && (matches("!") || f.ofPackage && selects && !matches(""))
}

func (f skillFilter) names(pattern, path string) bool {
	rel, _ := filepath.Rel(f.dir, path)
	return slices.ContainsFunc([]string{path, rel, filepath.Base(path)}, func(name string) bool {
		matches, _ := doublestar.Match(filepath.Clean(pattern), name) // a malformed pattern names nothing, as in Pi
		return matches
	})
}

func (l *loader) readSkills(m source.Field) {
	l.settings.Skills = append(l.paths(m), l.settings.Skills...)
	entries, _ := m.List() // paths has reported a wrong one
	l.settings.Limits.skills = append(l.settings.Limits.skills, skillFilter{dir: l.dir.Abs, entries: entries})
}
