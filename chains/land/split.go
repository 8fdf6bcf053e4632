package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gitbaton/chains/commitmsg"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Part is one of the branches that a split made.
type Part struct {
	Branch  string            `json:"branch"`
	Commit  string            `json:"commit"`
	Subject string            `json:"subject"`
	Check   Checked           `json:"check"`
	Files   []gitops.FileStat `json:"files"`
}

// splitPrefix returns what the names of a split's branches start with. It takes
// that out of the request, so that they are made from the run's own branch.
func (l *landing) splitPrefix() (string, error) {
	if l.request.Split == 0 {
		return "", nil
	}
	if l.request.Step != "" || l.request.Edit || l.request.Resolve != nil {
		return "", errors.New("--split cannot go with --step, --edit or --resolve, which are about one commit")
	}
	prefix := cmp.Or(strings.TrimSuffix(l.request.Branch, "/"), slug(l.run.Name)+"-"+l.run.ID.Short())
	l.request.Branch, l.request.Squash = "", true
	return prefix, nil
}

// split makes a branch with one commit for each part of the change. It makes all of them or none.
func (l *landing) split(ctx context.Context, prefix string, result Result) (Result, error) {
	whole, err := l.selectChange()
	if err != nil || whole.method == Already || whole.code == whole.known {
		return result, err
	}
	changes, err := l.repo.Changes(whole.known, whole.code)
	if err != nil {
		return Result{}, err
	}
	sets, err := l.independentSets(list.Paths(changes))
	if err != nil {
		return Result{}, err
	}
	groups := group(sets, l.request.Split)
	refs, err := l.freeBranches(ctx, prefix, groups)
	if err != nil {
		return Result{}, err
	}
	plans, err := l.planParts(whole, changes, groups)
	if err != nil {
		return Result{}, err
	}
	entry := &journalEntry{Run: l.run.ID, Branches: map[gitops.Ref]string{}}
	for i, plan := range plans {
		part, err := l.writePart(ctx, refs[i], plan)
		if refusal, ok := errors.AsType[*trail.Refusal](err); ok {
			refusal.Reason = fmt.Sprintf("no branch was made, because of the part with %s: %s", trail.ShortList(plan.taken), refusal.Reason)
		}
		if err != nil {
			return Result{}, err
		}
		entry.Branches[refs[i]] = part.Commit
		result.Parts, result.Files = append(result.Parts, part), append(result.Files, part.Files...)
		if result.Check != Skipped {
			result.Check = part.Check
		}
	}
	result.Method, result.Runs, result.Left, result.CheckedOut = Split, l.record(whole).Runs, whole.left, false
	result.Shortened = l.shortened
	return result, l.journal.transact(ctx, entry, nil, nil)
}

// freeBranches names a branch for each group, and refuses if one of them could not be made.
func (l *landing) freeBranches(ctx context.Context, prefix string, groups []fileGroup) (refs []gitops.Ref, err error) {
	if top, _, _ := strings.Cut(prefix, "/"); top == "baton" || !l.repo.IsBranchName(ctx, prefix) {
		return nil, fmt.Errorf("the names of the branches cannot start with %q; give another with --branch", prefix)
	}
	taken, err := l.repo.Refs(ctx, string(gitops.Branch(prefix)))
	if err != nil {
		return nil, fmt.Errorf("list the branches: %w", err)
	}
	if len(taken) > 0 {
		return nil, &trail.Refusal{
			Reason: fmt.Sprintf("the branch %s exists, and a split needs all of %s/ for itself", taken[0].Ref.Short(), prefix),
			Remedy: "Nothing was changed. Take an earlier split back with `git baton undo`, or start the names otherwise with --branch.",
		}
	}
	for above := path.Dir(prefix); above != "."; above = path.Dir(above) {
		at, err := l.repo.ReadRef(gitops.Branch(above))
		if err != nil {
			return nil, err
		}
		if !at.IsZero() {
			return nil, fmt.Errorf("the names of the branches cannot start with %q while there is a branch %s; give another with --branch", prefix, above)
		}
	}
	digits := len(fmt.Sprint(len(groups)))
	for i, group := range groups {
		refs = append(refs, gitops.Branch(fmt.Sprintf("%s/%0*d-%s", prefix, digits, i+1, slug(cmp.Or(group.place, group.files[0])))))
	}
	return refs, nil
}

// slug returns text as one short part of a branch's name.
func slug(text string) string {
	const longest = 40
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	name := strings.Join(words, "-")
	return cmp.Or(strings.TrimRight(name[:min(len(name), longest)], "-"), "part")
}

// planParts starts a plan for each group, with its change and its message.
func (l *landing) planParts(whole plan, changes []gitops.Change, groups []fileGroup) (plans []plan, err error) {
	work, err := commitmsg.Read(l.rest.Runs)
	if err != nil {
		return nil, fmt.Errorf("describe run %s: %w", l.run.ID, err)
	}
	after := gitops.EditsOf(changes)
	for i, group := range groups {
		// Only whether anything is left matters to a part, so one file stands for the others.
		p, edits := plan{known: whole.known, taken: group.files, left: whole.left}, gitops.Edits{}
		if len(groups) > 1 {
			p.left = groups[(i+1)%len(groups)].files[:1]
		}
		for _, name := range group.files {
			edits[name] = after[name]
		}
		if p.code, err = l.repo.EditTree(p.known, edits); err != nil {
			return nil, err
		}
		message := commitmsg.Split(l.request.Message)
		if message.Subject == "" {
			if message, err = work.Describe(group.files); err != nil {
				return nil, fmt.Errorf("describe run %s: %w", l.run.ID, err)
			}
		}
		p.text = work.OfBranch(message, group.place, i+1, len(groups)).String()
		plans = append(plans, p)
	}
	return plans, nil
}

// writePart merges a part with the run's branch, has it checked, and writes its commit. No ref moves.
func (l *landing) writePart(ctx context.Context, ref gitops.Ref, p plan) (Part, error) {
	p, err := l.planChange(ctx, p)
	if refusal, ok := errors.AsType[*trail.Refusal](err); ok {
		refusal.Remedy = "Nothing was changed. Land the run whole, without --split."
		if len(refusal.Paths) == 0 {
			refusal.Remedy = "Nothing was changed. If the parts need each other, make fewer with --parts, or land the run whole; --no-check leaves the check out."
		}
	}
	if err != nil {
		return Part{}, err
	}
	if p.method == Uncommitted {
		return Part{}, &trail.Refusal{
			Reason: fmt.Sprintf("run %s builds on your uncommitted changes to these files:", l.run.ID), Paths: p.overlap,
			Remedy: "Nothing was changed. Commit those changes, and try again.",
		}
	}
	hooks, err := l.commitHooks(ctx)
	if err != nil {
		return Part{}, err
	}
	defer hooks.Close()
	if err := hooks.Elsewhere(ctx, ref, l.onto.Hash, p.tree); err != nil {
		return Part{}, err
	}
	commit, err := l.lastCommit(ctx, hooks, nil, p)
	if err != nil {
		return Part{}, refuseHook(err)
	}
	files, err := l.repo.DiffStat(ctx, l.onto.Tree, commit.Tree)
	part := Part{Branch: ref.Short(), Commit: commit.Hash.String(), Subject: commit.Subject(), Check: l.checked(p, commit.Tree)}
	part.Files = append([]gitops.FileStat{}, files...)
	return part, err
}

// branchNames lists the branches that the entry's split made.
func (e *journalEntry) branchNames() (names []string) {
	for _, ref := range slices.Sorted(maps.Keys(e.Branches)) {
		names = append(names, ref.Short())
	}
	return names
}

// makeBranches makes the entry's branches in one transaction.
func (j *journal) makeBranches(e *journalEntry) error {
	var updates []gitops.RefUpdate
	for ref, commit := range e.Branches {
		updates = append(updates, gitops.RefUpdate{Ref: ref, To: gitops.ParseHash(commit)})
	}
	return j.repo.UpdateRefs(updates...)
}

// deleteBranches undoes a split, unless one of its branches has moved or is checked out.
func (j *journal) deleteBranches(ctx context.Context, e *journalEntry) error {
	used, err := j.repo.BranchesInUse(ctx)
	if err != nil {
		return err
	}
	var updates []gitops.RefUpdate
	for _, ref := range slices.Sorted(maps.Keys(e.Branches)) {
		at, err := j.repo.ReadRef(ref)
		switch {
		case err != nil:
			return err
		case at.IsZero():
		case at.String() != e.Branches[ref]:
			return &trail.Refusal{
				Reason: fmt.Sprintf("%s has moved since run %s was split, and undoing that would lose its commits", ref.Short(), e.Run),
				Remedy: "Nothing was changed. Rename that branch to keep it, and try again.",
			}
		case used[ref] != "":
			return &trail.Refusal{
				Reason: fmt.Sprintf("undoing the split of run %s deletes %s, which is checked out in %s", e.Run, ref.Short(), used[ref]),
				Remedy: "Switch to another, and try again.",
			}
		default:
			updates = append(updates, gitops.RefUpdate{Ref: ref, From: at})
		}
	}
	if len(updates) > 0 {
		if err := j.repo.UpdateRefs(updates...); err != nil {
			return err
		}
	}
	return e.drop()
}
