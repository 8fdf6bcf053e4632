package settings

import (
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/source"
	"gitbaton/gitops/disk"
)

// rootResolution is pi-subagents' key for whether a package's own folders count.
const rootResolution = "projectRootResolution"

// definitionFolders are the folders of a project, or of a package in it, that hold agents.
const definitionFolders = "{.pi,.agents,.claude/agents}"

// From returns the places as they are for someone who works in dir. In a
// monorepo, they have the packages around dir that have definitions of their own.
func (p Places) From(dir string) Places {
	p.Nested = nil
	dir, _ = filepath.Abs(dir) // without a current folder, dir lies in no package
	dir, err := filepath.EvalSymlinks(dir)
	root, rootErr := filepath.EvalSymlinks(p.Project)
	if p.Project == "" || err != nil || rootErr != nil || !disk.Within(dir, root) {
		return p
	}
	for ; dir != root; dir = filepath.Dir(dir) {
		rel, _ := filepath.Rel(root, dir) // both are absolute
		if len(p.InProject(rel).glob(definitionFolders)) > 0 {
			p.Nested = append(p.Nested, rel)
		}
	}
	if len(p.Nested) > 0 && p.resolution() == "git-root" {
		p.Nested = nil
	}
	return p
}

// Folder returns the nearest package, or "".
func (p Places) Folder() string {
	if len(p.Nested) == 0 {
		return ""
	}
	return p.Nested[0]
}

// ForReview returns the places that say how changes are reviewed. They are the
// same wherever a push is made from.
func (p Places) ForReview() Places {
	p.Nested, p.Review = nil, true
	return p
}

// Roots returns the folders that hold the project's definitions, highest
// priority first: the nearest package, and last the checkout's root.
func (p Places) Roots() []Path {
	if p.Project == "" {
		return nil
	}
	var roots []Path
	for _, name := range p.Nested {
		roots = append(roots, p.InProject(name))
	}
	return append(roots, p.InProject())
}

// RootOf returns the root whose definitions a file of the project is among.
func (p Places) RootOf(file string) Path {
	i := slices.IndexFunc(p.Nested, func(name string) bool { return strings.HasPrefix(file, name+"/") })
	if i < 0 {
		return p.InProject()
	}
	return p.InProject(p.Nested[i])
}

// InNearest returns a path under the root of highest priority.
func (p Places) InNearest(elem ...string) Path { return p.InProject(p.Folder()).Join(elem...) }

// MCPFiles returns the project's mcp.json files that exist, in the order in which they apply.
func (p Places) MCPFiles() []Path {
	var files []Path
	for _, dir := range p.folders()[1:] {
		if file := dir.Join("mcp.json"); disk.Exists(file.Abs) {
			files = append(files, file)
		}
	}
	return files
}

// resolution returns the nearest projectRootResolution. Load reports a file that cannot be read.
func (p Places) resolution() string {
	for _, root := range p.Roots() {
		text, _ := root.Join(".pi", "settings.json").ReadOptional()
		doc, err := source.ParseJSON("", text)
		if err != nil {
			continue
		}
		mode := ""
		quiet := loader{}
		quiet.readKnown(doc.Field(), readers{"subagents": func(m source.Field) {
			quiet.readKnown(m, readers{rootResolution: func(m source.Field) { mode = strings.ToLower(quiet.text(m)) }})
		}})
		if mode != "" {
			return mode
		}
	}
	return ""
}
