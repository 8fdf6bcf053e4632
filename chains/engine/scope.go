package engine

import (
	"gitbaton/chains/plan"
	"gitbaton/chains/redact"

	"slices"

	"gitbaton/gitops"
)

// inScope reports whether the run may change a file.
func (x *Execution) inScope(name string) bool {
	s, err := plan.NewScope(x.options.Scope)
	return err == nil && (redact.IsNote(x.Trail.ID, name) || s.Allows(name))
}

// outOfScope returns the changes between two trees that the run may not make.
func (x *Execution) outOfScope(before, after gitops.Hash) ([]gitops.Change, error) {
	if len(x.options.Scope) == 0 {
		return nil, nil
	}
	s, err := plan.NewScope(x.options.Scope)
	if err != nil {
		return nil, err
	}
	changes, err := x.Repo.Changes(before, after)
	return slices.DeleteFunc(changes, func(c gitops.Change) bool { return (redact.IsNote(x.Trail.ID, c.Path) || s.Allows(c.Path)) }), err
}
