// Package merge joins the work of steps that ran side by side. Git merges their
// code; handoffs and memory are joined as text, and never conflict.
package merge

import (
	"context"
	"fmt"
	"slices"

	"gitbaton/agents"
	"gitbaton/chains"
	"gitbaton/chains/redact"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// Conflict is a member whose code does not merge with that of those before it.
// If it is Clean, it is instead the merge of all members, yet to be checked.
type Conflict struct {
	gitops.Merged
	// Number counts the group's conflicts, from 1.
	Number int
	// Earlier holds the members and resolvers merged so far that changed code,
	// or for a merge to be checked all but Member.
	Earlier []trail.Step
	// Involved holds the members among them whose work Member's conflicts with.
	Involved []trail.Step
	Member   trail.Step
	// Check tests a resolution as Involved and Member were tested alone.
	Check func(ctx context.Context, tree gitops.Hash) (failure, err error)
}

// Resolver returns a finished step whose tree is the conflict's, resolved. For
// a clean merge that passes its Check, it returns the zero Step.
type Resolver func(context.Context, Conflict) (trail.Step, error)

// Checker runs the checks of some members on a tree that holds their merged
// code, and returns the first that fails.
type Checker func(ctx context.Context, members []trail.Step, tree gitops.Hash) (failure, err error)

// Members merges members that started from base, in the order given. It returns
// the merged tree and the steps that resolved conflicts. Where no member has a
// check, check is nil.
func Members(ctx context.Context, run *trail.Run, base gitops.Hash, members []trail.Step, resolve Resolver, check Checker) (tree gitops.Hash, resolvers []trail.Step, err error) {
	m := merging{run: run, base: base, code: run.Repo.NewMerger(base), resolve: resolve, check: check, changedBy: map[string][]trail.Step{}}
	for _, member := range members {
		if err := m.add(ctx, member); err != nil {
			return tree, nil, err
		}
	}
	if check != nil && len(members) > 0 {
		// Changes to different lines can still break each other.
		if tree, err = m.code.Tree(); err != nil {
			return tree, nil, err
		}
		others, last := members[:len(members)-1], members[len(members)-1]
		whole := Conflict{Merged: gitops.Merged{Tree: tree}, Earlier: slices.Concat(others, m.resolvers), Involved: others, Member: last}
		if err := m.settle(ctx, whole); err != nil {
			return tree, nil, err
		}
	}
	notes, err := joinNotes(run, base, slices.Concat(members, m.resolvers))
	if err != nil {
		return tree, nil, err
	}
	if tree, err = m.code.Tree(); err != nil {
		return tree, nil, err
	}
	tree, err = run.Repo.EditTree(tree, notes)
	return tree, m.resolvers, err
}

// merging is the code of a group, merged as far as one of its members.
type merging struct {
	run     *trail.Run
	base    gitops.Hash
	code    *gitops.Merger
	resolve Resolver
	check   Checker

	// earlier holds the resolvers so far, and the members that changed code.
	earlier, resolvers []trail.Step
	// changedBy holds those members by the files that they changed.
	changedBy map[string][]trail.Step
}

func (m *merging) add(ctx context.Context, member trail.Step) error {
	changes, err := m.run.Repo.Changes(m.base, member.Commit.Tree)
	if err != nil {
		return fmt.Errorf("read the work of %s: %w", member.ID, err)
	}
	// Handoffs and memory have their own rules, so git never sees them, nor a file in their folder's place.
	changes = slices.DeleteFunc(changes, func(change gitops.Change) bool { return redact.IsNote(m.run.ID, change.Path+"/") })
	if len(changes) == 0 {
		return nil
	}
	merged, err := m.code.Add(ctx, changes)
	if err != nil {
		return fmt.Errorf("merge %s: %w", member.ID, err)
	}
	if merged.Clean() {
		m.earlier = append(m.earlier, member)
	} else if err := m.settle(ctx, Conflict{Merged: merged, Earlier: slices.Clip(m.earlier), Involved: m.involvedIn(merged), Member: member}); err != nil {
		return err
	}
	for _, change := range changes {
		m.changedBy[change.Path] = append(m.changedBy[change.Path], member)
	}
	return nil
}

// involvedIn returns the members so far that changed a path of the conflict,
// or a file below one, or else all of them.
func (m *merging) involvedIn(conflict gitops.Merged) []trail.Step {
	all, named := map[chains.StepID]trail.Step{}, map[chains.StepID]trail.Step{}
	places := slices.Concat(conflict.Conflicts, slices.Concat(conflict.About...))
	for name, members := range m.changedBy {
		into := all
		if slices.ContainsFunc(places, func(place string) bool { return disk.Within(name, place) }) {
			into = named
		}
		for _, member := range members {
			into[member.ID] = member
		}
	}
	if len(named) > 0 {
		return trail.SortSteps(named)
	}
	return trail.SortSteps(all)
}

// settle hands a conflict over, and goes on from its resolution.
func (m *merging) settle(ctx context.Context, conflict Conflict) error {
	conflict.Number = len(m.resolvers) + 1
	conflict.Check = func(ctx context.Context, tree gitops.Hash) (failure, err error) {
		if m.check == nil {
			return nil, nil
		}
		return m.check(ctx, append(slices.Clip(conflict.Involved), conflict.Member), tree)
	}
	resolver, err := m.resolve(ctx, conflict)
	if err != nil || resolver.ID == "" {
		return err
	}
	m.resolvers = append(m.resolvers, resolver)
	m.earlier = append(m.earlier, conflict.Member, resolver)
	resolved, err := WithNotesOf(m.run, resolver.Commit.Tree, m.base)
	if err != nil {
		return err
	}
	return m.code.Reset(resolved)
}

// WithNotesOf returns the code of tree with the run's folder and the memory of donor.
func WithNotesOf(run *trail.Run, tree, donor gitops.Hash) (gitops.Hash, error) {
	return trail.Transplant(run.Repo, tree, donor, run.ID.Dir(), agents.MemoryDir)
}

// IntoParent merges joined, the work of children that started from base, with the
// files that their parent has now. Those differ from base only when a resumed
// parent makes its call again.
func IntoParent(ctx context.Context, run *trail.Run, base, now, joined gitops.Hash) (gitops.Merged, error) {
	now, err := trail.Transplant(run.Repo, now, base, run.ID.Records()...)
	if err != nil {
		return gitops.Merged{}, err
	}
	return run.Repo.MergeTrees(ctx, base, now, joined)
}
