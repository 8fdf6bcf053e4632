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

	linked bool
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
	if s.Project != "" {
		w.skip = s.InProject(".agents", "skills").Abs
		search(Project, s.InProject(".pi", string(kind)), s.InProject(".pi", "agents"), s.InProject(".agents"))
	}
	search(User, s.InPi(string(kind)), s.InPi("agents"))
	for _, pkg := range s.Installed() {
		roots := pkg.Resources(string(kind))
		if kind == ChainFiles {
			roots = append(roots, pkg.Resources(string(AgentFiles))...)
		}
		search(Package, roots...)
	}
	return files, w.problems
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
