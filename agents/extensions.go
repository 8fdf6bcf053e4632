package agents

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/gitops/disk"
)

// extension is one of Pi's, as a field names it.
type extension struct {
	field, name string
	pos         source.Pos
}

// isExtensionPath tells whether an entry of tools is the file that provides some.
func isExtensionPath(entry string) bool {
	return !strings.ContainsAny(entry, ":(") && (strings.Contains(entry, "/") || slices.Contains([]string{".ts", ".js"}, filepath.Ext(entry)))
}

// setExtensions returns the setter of a list of extensions. An extension may be
// what guards the agent, so a project cannot drop one that the user has listed.
func setExtensions(field string) func(*definition, source.Field) error {
	return func(d *definition, f source.Field) error {
		names, err := f.List()
		var kept []extension
		for _, old := range d.extensions {
			switch {
			case old.field != field:
				kept = append(kept, old)
			case filepath.IsAbs(old.pos.File) && !filepath.IsAbs(f.File) && !slices.Contains(names, old.name):
				return fmt.Errorf("a project cannot take extensions from %s; remove %s in %s", d.Name, old.name, old.pos.File)
			}
		}
		d.extensions = kept
		d.addExtensions(field, names, f.Pos)
		return err
	}
}

func (d *definition) addExtensions(field string, names []string, pos source.Pos) {
	for _, name := range names {
		d.extensions = append(d.extensions, extension{field: field, name: name, pos: pos})
	}
}

// placeExtensions finds the agent's extensions, and refuses those that a project may not name.
func (d *definition) placeExtensions(places settings.Places) {
	for _, e := range d.extensions {
		name := d.locate(places, e)
		if filepath.IsAbs(e.pos.File) && !suppliedByProject(places, name) {
			d.OwnExtensions = append(d.OwnExtensions, name)
		} else if err := (settings.Path{Abs: places.Resolve(places.Project, name), Project: places.Project}).Confined(); err != nil {
			d.problems.Errorf(e.pos, "%s: %v", e.field, err)
		}
		list := &d.SubagentOnlyExtensions
		if e.field == "extensions" {
			list = &d.Extensions
		}
		if !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
}

// locate returns an extension as Pi is given it: a relative path is from the
// checkout's root. pi-subagents once read all paths from the project's folder,
// and now reads "./x" and "../x" from the file's, so both are tried.
func (d *definition) locate(places settings.Places, e extension) string {
	if !suppliedByProject(places, e.name) {
		return e.name
	}
	beside := filepath.Join(filepath.Dir(e.pos.File), e.name)
	fromRoot := places.RootOf(e.pos.File).Join(e.name).String()
	exists := func(name string) bool { return disk.Exists(places.Resolve(places.Project, name)) }
	dotted := strings.HasPrefix(e.name+"/", "./") || strings.HasPrefix(e.name+"/", "../")
	switch {
	case dotted && exists(beside) && exists(fromRoot):
		d.problems.Warnf(e.pos, "%s could be two files, and %s is the one that loads; for the other, write %s", e.name, beside, fromRoot)
		return beside
	case exists(beside) && !exists(fromRoot), !filepath.IsLocal(fromRoot):
		return beside
	case fromRoot == filepath.Clean(e.name):
		return e.name
	}
	return fromRoot
}

// suppliedByProject tells whether an extension is a path in the checkout.
func suppliedByProject(places settings.Places, name string) bool {
	return !filepath.IsAbs(places.Resolve("", name)) && !strings.Contains(name, ":")
}

// Approvals returns what the user must grant before the agent runs: extensions
// that the project names or supplies.
func (a *Agent) Approvals(s *settings.Settings) []settings.Approval {
	names := slices.DeleteFunc(a.AllExtensions(), func(name string) bool {
		return slices.Contains(a.OwnExtensions, name)
	})
	if len(names) == 0 {
		return nil
	}
	paths := a.paths(s.Places, s.Project, names)
	for i, p := range paths {
		// A script imports its neighbours, so its folder is covered too.
		if dir := p.Join(".."); filepath.Ext(p.Abs) != "" && dir.Abs != s.Project && dir.Abs != s.InProject(".pi").Abs {
			paths[i] = dir
		}
	}
	what := fmt.Sprintf("let Pi load %s for the agent %s, outside the sandbox", strings.Join(names, ", "), a.Name)
	return []settings.Approval{settings.NewApproval(settings.ApproveExtensions, what, paths...)}
}
