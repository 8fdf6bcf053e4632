package agents

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/agents/source"
)

// Kind is a kind of definition file.
type Kind string

// The kinds that Files finds.
const (
	AgentFiles Kind = "agents"
	ChainFiles Kind = "chains"
)

// File is a definition file that was found. Builtins are not among them.
type File struct {
	Path   settings.Path
	Source string // for people: relative if in the project
	Scope  Scope
	Stem   string // its name without ".md", ".chain.md" or ".chain.json"

	linked    bool
	forClaude bool // it is in one of Claude Code's folders
}

// Read returns the file's text; an error is a source.Problem.
func (f File) Read() (string, error) {
	if !f.linked {
		// The walk has checked its folder, and to check each file again would double the cost.
		if text, err := source.Read(f.Path.Abs); err == nil {
			return text, nil
		}
	}
	return f.Path.Read()
}

// Files returns the definition files of a kind, highest priority first (within
// a scope, JSON before Markdown), and the folders that could not be searched.
func Files(s *settings.Settings, kind Kind) ([]File, source.Problems) {
	w := newWalk()
	if kind == AgentFiles {
		w.excluded = s.Limits.ExcludedDirs
	}
	var files []File
	search := func(scope Scope, roots ...settings.Path) {
		start := len(files)
		for _, root := range roots {
			w.visit(root, func(path settings.Path, linked bool) {
				if stem, ok := kind.stem(filepath.Base(path.Abs)); ok {
					files = append(files, File{Path: path, Source: path.String(), Scope: scope, Stem: stem, linked: linked})
				}
			})
		}
		slices.SortStableFunc(files[start:], func(a, b File) int {
			return strings.Compare(strings.ToLower(filepath.Ext(a.Source)), strings.ToLower(filepath.Ext(b.Source)))
		})
	}
	for _, root := range s.Roots() {
		w.skip = root.Join(".agents", "skills").Abs
		search(Project, root.Join(".pi", string(kind)), root.Join(".pi", "agents"), root.Join(".agents"))
	}
	projectDirs, userDirs := scanDirs(s, kind)
	search(Project, projectDirs...)
	search(User, s.InPi(string(kind)), s.InPi("agents"))
	w.skip = filepath.Join(s.Home, ".agents", "skills")
	search(User, userDirs...)
	packages := s.Installed()
	if !s.Review {
		packages = append(s.Roots(), packages...) // a project's own package.json can offer agents too
	}
	for _, pkg := range packages {
		roots := pkg.Resources(string(kind))
		if kind == ChainFiles {
			roots = append(roots, pkg.Resources(string(AgentFiles))...)
		}
		search(Package, roots...)
	}
	if kind == AgentFiles {
		first := len(files)
		for _, root := range s.Roots() {
			search(Project, root.Join(".claude", "agents"))
		}
		if s.Claude != "" {
			search(User, settings.Path{Abs: s.Claude}.Join("agents"))
		}
		for i := range files[first:] {
			files[first+i].forClaude = true
		}
	}
	return files, w.problems
}

// scanDirs returns the further folders of agents that pi-subagents searches.
func scanDirs(s *settings.Settings, kind Kind) (project, user []settings.Path) {
	if kind != AgentFiles {
		return nil, nil
	}
	if s.Home != "" {
		user = append(user, settings.Path{Abs: s.Home}.Join(".agents"))
	}
	for _, dir := range s.Subagents.ScanDirs {
		if dir.Project == "" {
			user = append(user, dir)
		} else if !s.Review {
			project = append(project, dir)
		}
	}
	for _, dir := range filepath.SplitList(os.Getenv("PI_SUBAGENT_EXTRA_AGENT_DIRS")) {
		if filepath.IsAbs(dir) {
			user = append(user, settings.Path{Abs: dir})
		}
	}
	return project, user
}

func (k Kind) stem(name string) (string, bool) {
	lower := strings.ToLower(name)
	if strings.HasPrefix(name, ".") || name == "SKILL.md" {
		return "", false // editors' locks and macOS's "._" files start with a dot
	}
	for _, suffix := range []string{".chain.md", ".chain.json", ".md"} {
		if strings.HasSuffix(lower, suffix) {
			return name[:len(name)-len(suffix)], (suffix == ".md") == (k == AgentFiles)
		}
	}
	return "", false
}

// walk visits folders once each, through links, but never out of a project.
type walk struct {
	seen     map[string]bool
	skip     string
	excluded []string // folders that nothing is found in, through links either
	problems source.Problems
}

func newWalk() *walk { return &walk{seen: map[string]bool{}} }

// visit calls found for each file at or under root, in the order of their names.
func (w *walk) visit(root settings.Path, found func(path settings.Path, linked bool)) {
	if slices.ContainsFunc(w.excluded, root.Inside) {
		return
	}
	if info, err := os.Stat(root.Abs); err != nil || !info.IsDir() {
		if _, err := os.Lstat(root.Abs); !errors.Is(err, fs.ErrNotExist) {
			found(root, true)
		}
		return
	}
	resolved, _ := filepath.EvalSymlinks(root.Abs)
	if name := filepath.Base(root.Abs); w.seen[root.Project+resolved] || root.Abs == w.skip || name == ".git" || name == "node_modules" {
		return
	}
	w.seen[root.Project+resolved] = true
	var entries []fs.DirEntry
	err := root.Confined()
	if err == nil {
		entries, err = os.ReadDir(root.Abs)
	}
	if err != nil {
		w.problems.Errorf(source.Pos{File: root.String()}, "this folder was not searched: %v", err)
	}
	for _, entry := range entries {
		if path := root.Join(entry.Name()); entry.Type().IsRegular() {
			found(path, false)
		} else {
			w.visit(path, found)
		}
	}
}
