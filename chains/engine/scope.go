package engine

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/gitops/ignore"
	"gitbaton/worktree"
)

// scope is what the globs of --scope allow. One that starts with "!" takes
// paths out, wherever it stands in the list.
type scope struct{ allowed, denied ignore.Matcher }

func compileScope(globs []string) (s scope, err error) {
	var allowed, denied []string
	for _, given := range globs {
		glob, negated := strings.CutPrefix(given, "!")
		if glob == "" || path.IsAbs(glob) || slices.Contains(strings.Split(glob, "/"), "..") {
			return s, fmt.Errorf("the scope %q is not a glob from the repository's root, such as 'pkg/**/*.go'", given)
		}
		if negated {
			denied = append(denied, scopePattern(glob))
		} else {
			allowed = append(allowed, scopePattern(glob))
		}
	}
	if len(allowed) == 0 {
		allowed = []string{"*"}
	}
	if s.allowed, err = ignore.Compile(allowed); err == nil {
		s.denied, err = ignore.Compile(denied)
	}
	if err != nil {
		return scope{}, fmt.Errorf("the scope is not a glob: %w", err)
	}
	return s, nil
}

// scopePattern writes a glob of --scope as .gitignore would have it. There a
// plain name matches at any depth, and here it is a path from the root.
func scopePattern(glob string) string {
	switch {
	case path.Clean(glob) == ".":
		return "*"
	case !strings.Contains(glob, "/") && strings.ContainsAny(glob, "*?[{"):
		return "**/" + glob
	}
	return "./" + glob
}

func (s scope) allows(run trail.ID, name string) bool {
	return isNote(run, name) || s.allowed.Match(name, false) && !s.denied.Match(name, false)
}

func checkScope(globs []string) error {
	_, err := compileScope(globs)
	return err
}

// scopeToChange adds to the scope each file that differs from the merge base.
func (e *Engine) scopeToChange(ctx context.Context, plan *Plan) error {
	since, err := e.Repo.ReadCommit(plan.Since)
	if err != nil {
		return err
	}
	files := worktree.Captured{Tree: plan.Base.Tree}
	if plan.fromCheckout() {
		if files, err = e.snapshot(ctx, plan.Base); err != nil {
			return err
		}
	}
	changes, err := e.Repo.Changes(since.Tree, files.Tree)
	if err == nil && len(changes) == 0 {
		return errors.New("--changed: this branch has changed no file since it left the default branch")
	}
	plan.Options.Scope = slices.Clone(plan.Options.Scope)
	for _, change := range changes {
		plan.Options.Scope = append(plan.Options.Scope, ignore.Literal(change.Path))
	}
	plan.Changed = false
	return err
}

// isNote reports whether a path is a handoff or memory, rather than code.
func isNote(run trail.ID, name string) bool {
	return strings.HasPrefix(name, run.Dir()+"/") || strings.HasPrefix(name, agents.MemoryDir+"/")
}

// inScope reports whether the run may change a file.
func (x *Execution) inScope(name string) bool {
	s, err := compileScope(x.options.Scope)
	return err == nil && s.allows(x.Trail.ID, name)
}

// outOfScope returns the changes between two trees that the run may not make.
func (x *Execution) outOfScope(before, after gitops.Hash) ([]gitops.Change, error) {
	if len(x.options.Scope) == 0 {
		return nil, nil
	}
	s, err := compileScope(x.options.Scope)
	if err != nil {
		return nil, err
	}
	changes, err := x.Repo.Changes(before, after)
	return slices.DeleteFunc(changes, func(c gitops.Change) bool { return s.allows(x.Trail.ID, c.Path) }), err
}

// scopeInWords returns the scope for a model to read.
func (x *Execution) scopeInWords() string {
	const most = 200
	names := make([]string, len(x.options.Scope))
	for i, glob := range x.options.Scope {
		names[i] = strings.ReplaceAll(strings.TrimPrefix(glob, "./"), `\`, "")
		if denied, negated := strings.CutPrefix(glob, "!"); negated {
			names[i] = "nothing in " + denied
		}
	}
	return listedUpTo(most, names)
}

// listed joins names for a message, leaving out all but the first few.
func listed(names []string) string { return listedUpTo(10, names) }

func listedUpTo(most int, names []string) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func pathsOf(changes []gitops.Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}
