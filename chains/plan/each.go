package plan

import (
	"cmp"
	"context"

	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/redact"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// ItemCheckInput holds a --verify that names the item, so that a follow-up can replace it.
const ItemCheckInput = "item_check"

// placeItemCheck gives Verify to the items of the fan-outs over paths: where it
// names the item, and where such a fan-out ends a chain that does not place {verify}.
func (r *Request) placeItemCheck() {
	earlier, hadCheck := r.Inputs[ItemCheckInput]
	namesPath := chains.NamesPath(r.Verify)
	endsChain := r.Chain.Entries[len(r.Chain.Entries)-1].OverPaths() && !r.Chain.Uses("verify")
	if r.Verify == "" || !r.Chain.HasPaths() || !namesPath && !hadCheck && !endsChain {
		return
	}
	check := RunVerify
	if namesPath {
		check = r.Verify
	}
	r.Chain = r.Chain.Clone()
	for _, slot := range r.Chain.Slots() {
		position, step := slot.ID.Position(), slot.Step
		isFollowUp := r.Line != nil && r.Line.Parent.Kind == trail.Continued && position == trail.EntryAt(r.Line.Parent.Entries+1)
		if r.Chain.IsPathItem(position) || isFollowUp || hadCheck && slices.Contains(step.Verify, earlier) {
			own := slices.DeleteFunc(slices.Clone(step.Verify), func(command string) bool { return hadCheck && command == earlier })
			step.Verify = append(own, check)
		}
	}
	r.setInput(ItemCheckInput, check)
	if namesPath {
		r.Verify = ""
		if !r.Chain.Uses("verify") {
			delete(r.Inputs, "verify")
		}
	}
}

// listPaths fixes the items of each fan-out over paths, from the files that the run starts with.
func (p *Planner) listPaths(ctx context.Context, plan *Plan) error {
	var files []string
	for _, f := range plan.Chain.FanOuts() {
		if f.Paths == nil || f.List != nil {
			continue
		}
		if files == nil {
			var err error
			if files, err = p.changeableFiles(ctx, plan); err != nil {
				return fmt.Errorf("list the files: %w", err)
			}
		}
		names, err := matchPaths(*f.Paths, files)
		switch most := f.MaxItems; {
		case err != nil:
			return err
		case len(names) == 0:
			return noMatch(f.Paths.Globs, len(plan.Options.Scope) > 0)
		case len(names) > chains.MaxItems || most > 0 && len(names) > most:
			return fmt.Errorf("%s gives %d items, and the limit is %d; narrow it, or take one folder at a time with --by folder",
				list.Brief(f.Paths.Globs), len(names), min(chains.MaxItems, cmp.Or(most, chains.MaxItems)))
		}
		f.SetPaths(names)
	}
	return nil
}

func noMatch(globs []string, scoped bool) error {
	within := ""
	if scoped {
		within = " within the run's scope"
	}
	return fmt.Errorf("no file%s matches %s; ignored files and links are left out, and a glob with a slash needs ** to cross folders", within, list.Brief(globs))
}

// changeableFiles lists the plain files that a run starts with and may change, in order.
func (p *Planner) changeableFiles(ctx context.Context, plan *Plan) (names []string, err error) {
	scope, err := NewScope(plan.Options.Scope)
	if err != nil {
		return nil, err
	}
	tree, err := p.startingCode(ctx, plan)
	if err != nil {
		return nil, err
	}
	files, err := p.repo.Changes(gitops.Hash{}, tree)
	for _, file := range files {
		if file.New.IsFile() && trail.IsCode(file.Path) && scope.Allows(file.Path) {
			names = append(names, file.Path)
		}
	}
	return names, err
}

// startingCode returns the files that a run will start with.
func (p *Planner) startingCode(ctx context.Context, plan *Plan) (gitops.Hash, error) {
	switch {
	case plan.FromCheckout():
		work, err := redact.Snapshot(ctx, p.repo, p.models.Secrets(), plan.Base)
		return work.Tree, err
	case plan.Line != nil:
		return plan.Line.Run.Code(plan.Base.Tree)
	}
	return plan.Base.Tree, nil
}

// matchPaths returns the items among files, sorted.
func matchPaths(paths chains.Paths, files []string) (names []string, err error) {
	globs, err := NewScope(paths.Globs)
	if err != nil {
		return nil, errors.New(strings.Replace(err.Error(), "the scope", "the pattern", 1))
	}
	for _, name := range files {
		if !globs.Allows(name) {
			continue
		}
		if paths.By == chains.ByFolder {
			name = globs.folderOf(name)
		}
		if !utf8.ValidString(name) {
			return nil, fmt.Errorf("the name %q is not UTF-8, so no model could be told it; rename it, or leave it out with a glob such as '!old/*'", name)
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// folderOf returns the outermost folder of a file that the globs match, or else the one that holds it.
func (s Scope) folderOf(name string) string {
	for i := range len(name) {
		if name[i] == '/' && s.allowed.Match(name[:i], true) {
			return name[:i]
		}
	}
	return path.Dir(name)
}
