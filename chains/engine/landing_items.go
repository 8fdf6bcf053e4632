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

// heldIn returns, sorted, the files whose change by the run a tree that is to land holds.
func (l *Landing) heldIn(tree gitops.Hash) ([]string, error) {
	run := l.runner.Run
	start := run.First().Start.Tree
	changed, err := commitmsg.CodeChanged(run.Repo, start, run.Tip().Tree)
	if err != nil {
		return nil, fmt.Errorf("list the run's changes: %w", err)
	}
	held, err := commitmsg.CodeChanged(run.Repo, start, tree)
	if err != nil {
		return nil, fmt.Errorf("list the changes that are to land: %w", err)
	}
	slices.Sort(changed)
	slices.Sort(held)
	return slices.DeleteFunc(held, func(name string) bool { return !hasSorted(changed, name) }), nil
}

func hasSorted(names []string, name string) bool {
	_, found := slices.BinarySearch(names, name)
	return found
}

// staysBehind reports a check of items, none of whose work is among the held files.
func (l *Landing) staysBehind(check landingCheck, held []string) (bool, error) {
	for _, item := range check.items {
		changes, err := l.runner.Run.ChangesOf(item)
		if err != nil || slices.ContainsFunc(changes, func(change gitops.Change) bool { return hasSorted(held, change.Path) }) {
			return false, err
		}
	}
	return len(check.items) > 0, nil
}

// checkItems runs a command that names {path} or {dir} on a tree that is to land, for
// each item that has one of the held files. It returns how often the command passed.
func (l *Landing) checkItems(ctx context.Context, scratch *step.Scratch, check landingCheck, tree gitops.Hash, held []string) (passed int, failure, err error) {
	spec := step.Spec{Step: &chains.Step{Verify: check.scripts}, Base: l.runner.Run.Tip(), Values: check.values}
	if check.values == nil {
		spec.Outputs = &step.Outputs{}
	}
	items, err := l.runner.ItemsWith(spec, check.scripts[0], held)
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
