package step

import (
	"context"

	"gitbaton/chains"
	"gitbaton/chains/list"
)

// IsItemCheck reports whether a command needs an item of one of a chain's fan-outs over paths.
func IsItemCheck(chain *chains.Chain, command string) bool {
	return chains.NamesPath(command) && chain.HasPaths()
}

// checkItems runs a command that names {path} for a step that has no item, such as
// a follow-up: once for each item in which the step has changed a file.
func (w *workspace) checkItems(ctx context.Context, command string) (failure, err error) {
	captured, err := w.files.peek(ctx)
	if err != nil {
		return nil, err
	}
	changes, err := w.runner.Run.Repo.Changes(w.spec.given(), captured.Tree)
	if err != nil {
		return nil, err
	}
	specs, err := w.runner.ItemsWith(w.spec, command, list.Paths(changes))
	own := w.lookup
	defer func() { w.lookup = own }()
	for _, spec := range specs {
		w.lookup = spec.Item.Lookup(spec.FanOut.Item, own)
		if failure, err := w.runCheck(ctx, command); failure != nil || err != nil {
			return failure, err
		}
	}
	return nil, err
}

// ItemsWith returns a copy of spec for each item that has one of the files, less
// those for which command is the same as for an earlier one.
func (r *Runner) ItemsWith(spec Spec, command string, files []string) (specs []Spec, err error) {
	seen := map[string]bool{}
	for _, f := range r.Run.Chain.FanOuts() {
		if f.Paths == nil {
			continue
		}
		items, err := r.itemsOf(f)
		if err != nil {
			return nil, err
		}
		for _, name := range files {
			item, owned := items.ownerOf(name)
			if !owned {
				continue
			}
			text := chains.Expand(command, item.Lookup(f.Item, func(string) (string, bool) { return "", false }))
			if !seen[text] {
				spec.Item, spec.FanOut = &item, f
				specs, seen[text] = append(specs, spec), true
			}
		}
	}
	return specs, nil
}
