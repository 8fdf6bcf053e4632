package agents

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/agents/source"
)

// skill is instructions that an agent reads when it needs them.
type skill struct {
	name, description string
	file              settings.Path
	folder            string // "" if the file stands alone
	onRequest         bool   // listed only to an agent that names it
	err               error
}

func (a *Agent) skillPaths(places settings.Places) []settings.Path {
	return a.paths(places, filepath.Dir(a.file(places).Abs), a.SkillPath)
}

// findSkills returns the skills that an agent could use, highest priority first.
func findSkills(s *settings.Settings, a *Agent) ([]skill, source.Problems) {
	roots := a.skillPaths(s.Places)
	for _, root := range s.Roots() {
		roots = append(roots, root.Join(".pi", "skills"), root.Join(".agents", "skills"))
	}
	roots = append(roots, s.InPi("skills"), settings.Path{Abs: s.Home}.Join(".agents", "skills"))
	roots = append(roots, s.Skills...)
	for _, pkg := range s.Packages {
		roots = append(roots, pkg.Resources("skills")...)
	}
	if a.ForClaude {
		roots = append(roots, claudeSkills(s.Places, a)...)
	}
	var skills []skill
	w := newWalk()
	for _, root := range roots {
		w.visit(root, func(file settings.Path, _ bool) {
			isSkill := filepath.Base(file.Abs) == "SKILL.md" || file == root && filepath.Ext(file.Abs) == ".md"
			if isSkill && !s.HidesSkill(file.Abs) {
				skills = append(skills, readSkill(file))
			}
		})
	}
	return skills, w.problems
}

// claudeSkills returns Claude Code's folders of skills. The user's is only for
// their own agents, so that a project gains nothing by where it puts a file.
func claudeSkills(places settings.Places, a *Agent) (folders []settings.Path) {
	for _, root := range places.Roots() {
		folders = append(folders, root.Join(".claude", "skills"))
	}
	if filepath.IsAbs(a.Source) {
		folders = append(folders, settings.Path{Abs: places.Claude}.Join("skills"))
	}
	return folders
}

func readSkill(file settings.Path) skill {
	found := skill{file: file, name: strings.TrimSuffix(filepath.Base(file.Abs), ".md")}
	if dir := filepath.Dir(file.Abs); found.name == "SKILL" {
		found.name = filepath.Base(dir)
		// To open the checkout's root would hand over its ignored files.
		if file.Project == "" || !(settings.Path{Abs: file.Project}).Inside(dir) {
			found.folder = dir
		}
	}
	text, err := file.Read()
	found.err = err
	// A skill is written for many tools: whatever of its frontmatter can be read will do.
	if front, _ := source.ParseFront(file.String(), text); front != nil {
		found.name = cmp.Or(front.Text("name"), found.name)
		found.description = strings.Join(strings.Fields(front.Text("description")), " ")
		found.onRequest = strings.EqualFold(front.Text("disable-model-invocation"), "true")
	}
	return found
}

// SkillWarnings returns what a run would say of the skills that an agent names.
func (s *Set) SkillWarnings(a *Agent) []string {
	var p Prompt
	if len(a.Skills) > 0 {
		p.addSkills(s.settings, a)
	}
	return p.Warnings
}

func (p *Prompt) addSkills(s *settings.Settings, a *Agent) {
	// An agent that cannot open a skill has no use for a list of them.
	inherit := a.InheritSkills && a.Has("read")
	if !inherit && len(a.Skills) == 0 || a.Excludes("skill") {
		return
	}
	skills, unsearched := findSkills(s, a)
	for _, folder := range unsearched {
		p.warn(folder)
	}
	var lines, names []string
	found := map[string]bool{}
	for _, k := range skills {
		names = append(names, k.name)
		folder := filepath.Base(k.folder)
		named := slices.Contains(a.Skills, k.name) || slices.Contains(a.Skills, folder)
		if found[k.name] || !named && (!inherit || k.onRequest) {
			continue
		}
		found[k.name], found[folder] = true, true
		if k.err != nil {
			p.warn(k.err)
			continue
		}
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("- %s (%s): %s", k.name, k.file.Abs, k.description), ": "))
		p.Readable = append(p.Readable, cmp.Or(k.folder, k.file.Abs))
	}
	for _, name := range a.Skills {
		if !found[name] {
			p.warn(fmt.Errorf("the skill %q of %s was not found%s", name, a.Name, source.Hint(name, names)))
		}
	}
	if len(lines) > 0 {
		p.add(fill("skills.md", strings.Join(lines, "\n")))
	}
}
