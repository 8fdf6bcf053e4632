package engine

import (
	"context"
	"fmt"
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/commitmsg"
	"gitbaton/chains/step"
	"gitbaton/gitops"
)

// checkItems runs a command that names {path} or {dir} on a tree that is to land, for
// each item whose work that holds. It returns how often the command passed.
func (l *Landing) checkItems(ctx context.Context, scratch *step.Scratch, command string, tree gitops.Hash) (passed int, failure, err error) {
	run := l.runner.Run
	start := run.First().Start.Tree
	changed, err := commitmsg.CodeChanged(run.Repo, start, run.Tip().Tree)
	if err != nil {
		return 0, nil, fmt.Errorf("list the run's changes: %w", err)
	}
	held, err := commitmsg.CodeChanged(run.Repo, start, tree)
	if err != nil {
		return 0, nil, fmt.Errorf("list the changes that are to land: %w", err)
	}
	slices.Sort(changed)
	held = slices.DeleteFunc(held, func(name string) bool {
		_, found := slices.BinarySearch(changed, name)
		return !found
	})
	spec := step.Spec{Step: &chains.Step{Verify: []string{command}}, Base: run.Tip(), Outputs: &step.Outputs{}}
	items, err := l.runner.ItemsWith(spec, command, held)
	for _, item := range items {
		failures, err := scratch.Verify(ctx, item, spec.Step.Verify, tree)
		if err != nil {
			return 0, nil, err
		}
		if failures[0] != nil {
			return 0, failures[0], nil
		}
	}
	return len(items), nil, err
}
