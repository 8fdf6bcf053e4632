package plan

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"gitbaton/chains/list"
	"gitbaton/gitops/ignore"
)

// Scope is what the globs of --scope allow a run to change. One that starts
// with "!" takes paths out, wherever it stands in the list.
type Scope struct {
	globs           []string
	allowed, denied ignore.Matcher
}

// NewScope compiles globs. With none, it allows everything.
func NewScope(globs []string) (s Scope, err error) {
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
	s.globs = globs
	s.allowed, err = ignore.Compile(allowed)
	if err == nil {
		s.denied, err = ignore.Compile(denied)
	}
	if err != nil {
		return Scope{}, fmt.Errorf("the scope is not a glob: %w", err)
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

// Allows reports whether the run may change a file of code.
func (s Scope) Allows(name string) bool {
	return s.allowed.Match(name, false) && !s.denied.Match(name, false)
}

// String returns the scope for a model to read.
func (s Scope) String() string {
	const most = 200
	names := make([]string, len(s.globs))
	for i, glob := range s.globs {
		names[i] = strings.ReplaceAll(strings.TrimPrefix(glob, "./"), `\`, "")
		if denied, negated := strings.CutPrefix(glob, "!"); negated {
			names[i] = "nothing in " + denied
		}
	}
	return list.UpTo(most, names)
}

// scopeToChange adds to the scope each file that differs from the merge base.
func (p *Planner) scopeToChange(ctx context.Context, plan *Plan) error {
	since, err := p.repo.ReadCommit(plan.Since)
	if err != nil {
		return fmt.Errorf("--changed: %w", err)
	}
	tree, err := p.startingCode(ctx, plan)
	if err != nil {
		return err
	}
	changes, err := p.repo.Changes(since.Tree, tree)
	if err != nil {
		return fmt.Errorf("--changed: %w", err)
	}
	if len(changes) == 0 {
		return errors.New("--changed: this branch has changed no file since it left the default branch")
	}
	plan.Options.Scope = slices.Clone(plan.Options.Scope)
	for _, change := range changes {
		plan.Options.Scope = append(plan.Options.Scope, ignore.Literal(change.Path))
	}
	plan.Changed = false
	return nil
}
