package gitops

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/gitops/ignore"
)

// Sparse is a sparse checkout's set of paths. The zero value is a full checkout.
type Sparse struct {
	Patterns string
	Cone     bool
}

// On reports whether the checkout is sparse.
func (s Sparse) On() bool { return s.Patterns != "" }

func (c *Checkout) sparseFile() string { return filepath.Join(c.GitDir, "info", "sparse-checkout") }

// Sparse returns the sparse set of the user's checkout.
func (r *Repo) Sparse() (Sparse, error) {
	patterns, err := os.ReadFile(r.sparseFile())
	if errors.Is(err, os.ErrNotExist) {
		return Sparse{}, nil
	}
	if err != nil {
		return Sparse{}, fmt.Errorf("read the sparse set: %w", err)
	}
	if on, err := r.ConfigBool("core.sparsecheckout"); !on {
		return Sparse{}, err
	}
	cone, err := r.ConfigBool("core.sparsecheckoutcone")
	return Sparse{Patterns: string(patterns) + "\n", Cone: cone}, err
}

// with returns the patterns of the set, with whole folders added.
func (s Sparse) with(folders []string) string {
	patterns := s.Patterns
	for _, dir := range folders {
		patterns += "/" + escapeGlob(dir) + "/"
		// Outside cone mode an earlier pattern for files outranks one for their folder.
		if !s.Cone {
			patterns += "**"
		}
		patterns += "\n"
	}
	return patterns
}

// SetSparse gives a linked worktree that sparse set, with whole folders added.
// Files follow at the next [Index.Reset].
func (c *Checkout) SetSparse(sparse Sparse, folders []string) error {
	if err := os.MkdirAll(filepath.Dir(c.sparseFile()), 0o777); err != nil {
		return err
	}
	return ensureFile(c.sparseFile(), sparse.with(folders))
}

// Selection tells which paths [Checkout.SetSparse] selects, which git answers
// without a checkout only from 2.41 on. A nil Selection selects all. It is not
// safe for concurrent use.
type Selection struct {
	patterns   ignore.Matcher
	ignoreCase bool
	// literals are the patterns that select one path. starts are the others that
	// select, up to their first wildcard: empty if they apply in every folder.
	literals, starts []string
	folders          map[string]bool
}

// Selection reads a sparse set, with whole folders added.
func (r *Repo) Selection(sparse Sparse, folders []string) (*Selection, error) {
	if !sparse.On() {
		return nil, nil
	}
	ignoreCase, err := r.ConfigBool("core.ignorecase")
	if err != nil {
		return nil, err
	}
	s := &Selection{ignoreCase: ignoreCase, folders: map[string]bool{".": false}}
	text := strings.TrimPrefix(s.fold(sparse.with(folders)), "\ufeff")
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for _, line := range lines {
		pattern, negated := strings.CutPrefix(line, "!")
		if line == "" || line[0] == '#' {
			continue
		}
		if !matchesAsInGit(pattern) {
			return nil, fmt.Errorf("git alone can read the sparse pattern %q", line)
		}
		if negated || line == "/*" {
			continue // "/*" selects a folder as a whole or not at all
		}
		switch wildcard := strings.IndexAny(line, `*?[\`); {
		case line[0] != '/':
			s.starts = append(s.starts, "")
		case wildcard < 0:
			s.literals = append(s.literals, line[1:])
		default:
			s.starts = append(s.starts, line[1:wildcard])
		}
	}
	s.patterns, err = ignore.Compile(lines)
	return s, err
}

// matchesAsInGit is false where package ignore would expand braces or clean a path.
func matchesAsInGit(pattern string) bool {
	name := strings.TrimSuffix(strings.TrimRight(pattern, " "), "/")
	return !strings.Contains(name, "{") && (name == "" || name == path.Clean(name))
}

func (s *Selection) fold(text string) string {
	if s.ignoreCase {
		return strings.ToLower(text)
	}
	return text
}

// Has reports whether a file is selected. A submodule counts as one.
func (s *Selection) Has(name string) bool { return s == nil || s.has(s.fold(name), false) }

// has lets the innermost path that a pattern matches decide, where in
// .gitignore the outermost would.
func (s *Selection) has(name string, isDir bool) bool {
	if selected, decided := s.patterns.MatchItself(name, isDir); decided {
		return selected
	}
	return s.hasFolder(path.Dir(name))
}

func (s *Selection) hasFolder(dir string) bool {
	selected, known := s.folders[dir]
	if !known {
		selected = s.has(dir, true)
		s.folders[dir] = selected
	}
	return selected
}

// MayHaveIn is false for a folder of which nothing is selected, whatever it holds.
func (s *Selection) MayHaveIn(dir string) bool {
	if s == nil {
		return true
	}
	dir = s.fold(dir)
	inside := func(text string) bool { return strings.HasPrefix(text, dir+"/") }
	mayLeadIn := func(start string) bool { return inside(start) || strings.HasPrefix(dir, start) }
	return s.hasFolder(dir) || slices.ContainsFunc(s.literals, inside) || slices.ContainsFunc(s.starts, mayLeadIn)
}
