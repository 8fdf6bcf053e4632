package trail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"gitbaton/agents/models"
	"gitbaton/chains"
	"gitbaton/gitops"
)

// Run is one run as its commits tell it. It is safe for concurrent use.
type Run struct {
	Record
	// Start is the run's first commit, which adds run.json.
	Start gitops.Commit

	// Trail and Repo are where the run is kept.
	Trail *Trail
	Repo  *gitops.Repo

	// from is the ancestor under Start, as far as that commit. It and the
	// steps inherited from it never change.
	from      *Run
	inherited map[chains.StepID]Step

	mu    sync.Mutex
	tip   gitops.Commit
	steps map[chains.StepID]Step
	// delegated holds the ids of children, by the outermost step that they lie within.
	delegated map[chains.Position][]chains.StepID
	// kept is what the refs under StepRefs point at, by step.
	kept map[chains.StepID]gitops.Hash
}

// Head is the refs of a run: all that is needed to load it.
type Head struct {
	ID   ID
	Tip  gitops.Hash
	Kept map[chains.StepID]gitops.Hash
}

// Refs returns the head as refs, by name.
func (h Head) Refs() map[gitops.Ref]gitops.Hash {
	refs := map[gitops.Ref]gitops.Hash{h.ID.Ref(): h.Tip}
	for step, hash := range h.Kept {
		refs[h.ID.StepRef(step)] = hash
	}
	return refs
}

// Load reads a run. The tip may be any commit of it, such as one that landed.
func (t *Trail) Load(head Head) (*Run, error) {
	if !head.ID.Valid() {
		return nil, fmt.Errorf("%q is not the id of a run", head.ID)
	}
	r := t.newRun(Record{ID: head.ID})
	maps.Copy(r.kept, head.Kept)
	var err error
	if r.tip, err = t.Repo.ReadCommit(head.Tip); err != nil {
		return nil, err
	}
	err = r.walk(head.Tip, map[gitops.Hash]bool{})
	if err == nil && r.Start.Hash.IsZero() {
		err = fmt.Errorf("%s does not point at a commit of that run", head.ID.Ref())
	}
	if err != nil {
		if squash, _ := ReadSquash(r.tip); squash.Run == head.ID {
			err = &SquashedError{r.tip, squash}
		}
		return nil, err
	}
	for id, hash := range head.Kept {
		if _, inTip := r.steps[id]; inTip {
			continue // a crash came between moving the tip and dropping this ref
		}
		commit, err := t.Repo.ReadCommit(hash)
		if errors.Is(err, gitops.ErrNotFound) {
			continue // pruned as it was written; the step runs again, which mends the ref
		} else if err != nil {
			return nil, err
		}
		if step := StepOf(commit); step.ID == id && len(commit.Parents) > 0 {
			r.note(step)
		}
	}
	if r.Record, err = ReadRecord(t.Repo, head.ID, r.Start); err != nil {
		return r, err
	}
	return r, r.loadAncestors()
}

// Reload reads a run again from its refs.
func (t *Trail) Reload(ctx context.Context, id ID) (*Run, error) {
	head, err := t.head(ctx, id)
	if err != nil {
		return nil, err
	}
	return t.Load(head)
}

func (t *Trail) newRun(record Record) *Run {
	return &Run{
		Record: record, Trail: t, Repo: t.Repo,
		steps: map[chains.StepID]Step{}, delegated: map[chains.Position][]chains.StepID{}, kept: map[chains.StepID]gitops.Hash{},
	}
}

// note makes step the newest commit of its id. Once the run is shared, the caller holds mu.
func (r *Run) note(step Step) {
	if _, known := r.steps[step.ID]; !known && step.ID.Position().Has(chains.Child) {
		outermost := step.ID.Position().Undelegated()
		r.delegated[outermost] = append(r.delegated[outermost], step.ID)
	}
	r.steps[step.ID] = step
}

// walk notes the run's commits from hash back to its start.
func (r *Run) walk(hash gitops.Hash, seen map[gitops.Hash]bool) error {
	if seen[hash] {
		return nil
	}
	seen[hash] = true
	commit, err := r.Repo.ReadCommit(hash)
	if err != nil {
		return err
	}
	if RunOf(commit) != r.ID {
		return nil
	}
	if IsStart(commit) && len(commit.Parents) == 1 {
		r.Start = commit
		return nil
	}
	if step := StepOf(commit); step.ID != "" && len(commit.Parents) > 0 {
		step.InTip = true
		r.note(step)
	}
	for _, parent := range commit.Parents {
		if err := r.walk(parent, seen); err != nil {
			return err
		}
	}
	return nil
}

// Tip returns the run's newest commit.
func (r *Run) Tip() gitops.Commit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tip
}

// Complete reports whether every entry of the chain has finished.
func (r *Run) Complete() bool { return IsLast(r.Tip()) }

// Step returns the newest commit of a step: in the tip, kept or inherited.
func (r *Run) Step(id chains.StepID) (Step, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	step, ok := r.steps[id]
	if !ok {
		step, ok = r.inherited[id]
	}
	return step, ok
}

// Steps returns every step of the run's own that has a commit, in the chain's order.
func (r *Run) Steps() []Step {
	r.mu.Lock()
	defer r.mu.Unlock()
	return SortSteps(r.steps)
}

// SortSteps returns steps in the chain's order.
func SortSteps(steps map[chains.StepID]Step) []Step {
	return slices.SortedFunc(maps.Values(steps), func(a, b Step) int { return a.ID.Compare(b.ID) })
}

// Kept returns the steps that the tip does not hold: failed, stopped or not yet merged.
func (r *Run) Kept() []Step {
	return slices.DeleteFunc(r.Steps(), func(s Step) bool { return s.InTip })
}

// Unfinished returns the steps that keep the run from going on.
func (r *Run) Unfinished() []Step {
	setAside := r.SetAside()
	return slices.DeleteFunc(r.Kept(), func(s Step) bool { return s.Finished() || s.Auxiliary() || setAside(s) || r.Out(s) || r.beingFixed(s) })
}

// Obstacles returns the unfinished steps that say where the run stands. Where a group
// has paused because its first members all failed, that is the pause and not each of them.
func (r *Run) Obstacles() []Step {
	steps, covered := r.Unfinished(), map[chains.Position]bool{}
	for _, step := range steps {
		if position := step.ID.Position(); step.Agent == "" && step.Status == Paused {
			covered[position] = r.allFailed(position)
		}
	}
	return slices.DeleteFunc(steps, func(s Step) bool { return s.Status == Failed && covered[s.ID.Position().Parent()] })
}

// Children returns what the step at a position delegated, with any resolvers
// of their conflicts, in order.
func (r *Run) Children(position chains.Position) []Step {
	r.mu.Lock()
	defer r.mu.Unlock()
	children := map[chains.StepID]Step{}
	for _, id := range r.delegated[position.Undelegated()] {
		if step, known := r.steps[id]; known && id.Position().Delegated(position) {
			children[id] = step
		}
	}
	return SortSteps(children)
}

// Usage returns what the run's commits say that it has spent.
func (r *Run) Usage() (sum models.Usage) {
	for _, step := range r.Steps() {
		sum = sum.Plus(step.Usage)
	}
	return sum
}

// StepText returns a file of a step's folder, or "" if it has none.
func (r *Run) StepText(step Step, name string) (string, error) {
	text, err := r.Repo.ReadFile(step.Commit.Tree, cmp.Or(RunOf(step.Commit), r.ID).StepFile(step.ID, name))
	if errors.Is(err, gitops.ErrNotFound) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("read the %s of step %s: %w", name, step.ID, err)
	}
	return strings.TrimSuffix(string(text), "\n"), nil
}

// Code returns tree without the folders of the line's runs: what landing it would leave.
func (r *Run) Code(tree gitops.Hash) (gitops.Hash, error) {
	edits := gitops.Edits{}
	for _, folder := range r.Folders() {
		edits[folder] = gitops.Entry{}
	}
	// Where the user has a link on the way to the folder, that comes back.
	if before, err := r.Repo.ReadCommit(r.First().Start.Parents[0]); err == nil { // a shallow clone may lack it
		for _, dir := range []string{path.Dir(RunsDir), RunsDir} {
			if entry, err := r.Repo.Lookup(before.Tree, dir); err != nil {
				return tree, err
			} else if entry.Exists() && entry.Mode != gitops.ModeDir {
				edits = gitops.Edits{dir: entry}
			}
		}
	}
	return r.Repo.EditTree(tree, edits)
}

// Change returns the code before and after the run's whole line, whether or not
// some of it has landed. The user's uncommitted work is in both.
func (r *Run) Change() (before, after gitops.Hash, err error) { return r.changeSince(r.First().Start) }

// OwnChange is Change for this run alone.
func (r *Run) OwnChange() (before, after gitops.Hash, err error) { return r.changeSince(r.Start) }

func (r *Run) changeSince(start gitops.Commit) (before, after gitops.Hash, err error) {
	before, err = r.Code(start.Tree)
	if err == nil {
		after, err = r.Code(r.Tip().Tree)
	}
	return before, after, err
}

// DiffStat counts the lines of code and memory that the run's line changed.
func (r *Run) DiffStat(ctx context.Context) ([]gitops.FileStat, error) {
	before, after, err := r.Change()
	if err != nil {
		return nil, err
	}
	return r.Repo.DiffStat(ctx, before, after)
}
