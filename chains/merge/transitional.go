// Package merge joins the work of steps that ran side by side.
package merge

// TRANSITIONAL: this whole file, until the code has moved here.

import (
	"context"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

type (
	Conflict = trail.Conflict
	Resolver = trail.Resolver
	Checker  = trail.Checker
)

var WithNotesOf = (*trail.Run).WithNotesOf

func Members(ctx context.Context, run *trail.Run, base gitops.Hash, members []trail.Step, resolve Resolver, check Checker) (gitops.Hash, []trail.Step, error) {
	return run.Join(ctx, base, members, resolve, check)
}
func IntoParent(ctx context.Context, run *trail.Run, base, now, joined gitops.Hash) (gitops.Merged, error) {
	return run.Rejoin(ctx, base, now, joined)
}
