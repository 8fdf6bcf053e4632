package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Line is how a request goes on from an earlier run.
type Line struct {
	// Run is the parent, and Parent what the record will say of it.
	Run    *trail.Run
	Parent trail.Parent
	// Base is the commit of the parent's line that the run starts on.
	Base gitops.Commit
	// Branch is where the run lands, unless the request names another.
	Branch   string
	FollowUp *trail.FollowUp
	// Handoffs are By's texts for handoffs, by name.
	Handoffs map[string]string
	By       trail.Speaker
	// Reuse is what a redo keeps of the entry that it starts in.
	Reuse trail.Reuse
}

// inherits reports whether the run has its chain, task and agents from its parent.
func (r Request) inherits() bool { return r.Line != nil && r.Line.Parent.Kind != trail.StartedFrom }

// inheritsStep reports whether a step is the parent's, and does not run.
func (r Request) inheritsStep(id chains.StepID) bool {
	return r.Line != nil && trail.EntryOf(id.Position()) <= r.Line.Parent.Entries
}

// keepsMember reports whether a slot is a member that a redo keeps, and that no later round runs again.
func (r Request) keepsMember(slot chains.Slot) bool {
	if r.Line == nil || slot.Many || slot.ID.Position().Has(chains.Round) {
		return false
	}
	return slices.ContainsFunc(r.Line.Reuse.Members, func(member trail.Step) bool { return member.ID == slot.ID })
}

// childOf returns the request that runs parent's chain again, for the caller to complete.
func childOf(parent *trail.Run, link trail.Parent) (Request, error) {
	if parent.Options.Review {
		return Request{}, fmt.Errorf("run %s is a review, which `git baton review` runs anew; `git baton status` lists the other runs", parent.ID)
	}
	link.Run, link.Tip = parent.ID, parent.Tip().Hash.String()
	options, _ := parent.LocalOptions()
	options.Land = options.Land && !parent.Complete() // one that finished has had its landing
	request := Request{
		Chain: parent.Chain.Clone(), Task: parent.Task, Options: options, Since: gitops.ParseHash(parent.Since), Inputs: map[string]string{},
		Line: &Line{Run: parent, Parent: link, Base: parent.Tip(), Branch: parent.Branch},
	}
	for _, name := range parent.Inputs {
		text, err := parent.Repo.ReadFile(parent.Start.Tree, parent.ID.InputFile(name))
		if err != nil {
			return request, fmt.Errorf("read the input %s of run %s: %w", name, parent.ID, err)
		}
		request.Inputs[name] = string(text)
	}
	return request, nil
}

// placeFrom makes a run the request's parent, if From names one or a commit of one.
func (p *Planner) placeFrom(ctx context.Context, r *Request) error {
	if r.From == "" || r.Line != nil {
		return nil
	}
	runs := trail.Open(p.repo)
	hash, err := p.repo.Resolve(r.From)
	if errors.Is(err, gitops.ErrNotFound) {
		return r.startFromRun(ctx, runs)
	} else if err != nil {
		return err
	}
	commit, err := p.repo.ReadCommit(hash)
	if err != nil || !trail.IsOfRun(commit) {
		return err
	}
	// A step that was cherry-picked is only a commit.
	if parent, err := runs.Load(trail.Head{ID: trail.RunOf(commit), Tip: hash}); err == nil && !parent.Options.Review {
		r.startFrom(parent, "")
	}
	return nil
}

func (r *Request) startFromRun(ctx context.Context, runs *trail.Trail) error {
	parent, err := runs.FindParent(ctx, r.From)
	if errors.Is(err, trail.ErrNoRun) {
		return fmt.Errorf("--from %q names no commit and no run; `git baton status` lists the runs", r.From)
	} else if err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	liveness, err := runs.Liveness(parent.ID)
	switch {
	case err != nil:
		return err
	case parent.Options.Review:
		return fmt.Errorf("--from: run %s is a review, which has no result to start from", parent.ID)
	case liveness.Alive && !parent.Complete():
		return fmt.Errorf("--from: run %s %w; wait for it with `git baton status %s --wait`", parent.ID, trail.ErrRunning, parent.ID.Short())
	}
	r.startFrom(parent, parent.Branch)
	return nil
}

func (r *Request) startFrom(parent *trail.Run, branch string) {
	link := trail.Parent{Run: parent.ID, Kind: trail.StartedFrom, Tip: parent.Tip().Hash.String()}
	r.Line = &Line{Run: parent, Parent: link, Base: parent.Tip(), Branch: branch}
}

// placeApprove gives the option approve to the steps that Approve names.
func (r *Request) placeApprove() error {
	if len(r.Approve) == 0 {
		return nil
	}
	r.Chain = r.Chain.Clone()
	slots := slices.DeleteFunc(r.Chain.Slots(), func(slot chains.Slot) bool { return r.inheritsStep(slot.ID) })
	for _, name := range r.Approve {
		var ids []chains.StepID
		found := false
		for _, slot := range slots {
			ids = append(ids, slot.ID)
			if isCalled(slot.ID, name) {
				slot.Step.Approve, found = true, true
			}
		}
		if !found {
			return fmt.Errorf("--approve: %w", noSuchStep(name, ids))
		}
	}
	r.Approve = nil
	return nil
}

// isCalled reports whether name is the step's own, or the number of the entry that holds it.
func isCalled(id chains.StepID, name string) bool {
	return id.GoesBy(name) || name == string(trail.EntryAt(trail.EntryOf(id.Position())))
}

func noSuchStep(name string, ids []chains.StepID) error {
	return fmt.Errorf("there is no step %q; choose from %s", name, stepList(ids))
}

func stepList(ids []chains.StepID) string {
	const most = 30
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = string(id)
	}
	return list.UpTo(most, names)
}

// CheckHandoffs fails unless each of texts can replace the handoff of its name in a commit of run's line.
func CheckHandoffs(run *trail.Run, commit gitops.Commit, texts map[string]string) error {
	dir := trail.RunOf(commit).Dir()
	folder, err := run.Repo.Lookup(commit.Tree, dir)
	if err != nil || len(texts) == 0 {
		return err
	}
	files, err := run.Repo.Changes(gitops.Hash{}, folder.Subtree())
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(list.Paths(files), func(name string) bool {
		top, _, _ := strings.Cut(name, "/")
		return name == trail.RecordFile || top == trail.StepsDir || path.Join(run.ID.Dir(), top) == run.ID.InputFile("")
	})
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		switch {
		case len(names) == 0:
			return fmt.Errorf("there is no handoff %q to replace: no step has written one by then", name)
		case !slices.Contains(names, name):
			return fmt.Errorf("there is no handoff %q to replace%s\nBy then the run has %s", name, source.Hint(name, names), list.Brief(names))
		case strings.TrimSpace(texts[name]) == "":
			return fmt.Errorf("the new %s is empty", name)
		}
		if err := checkData(run, name, texts[name]); err != nil {
			return fmt.Errorf("the chain reads %s as data, and cannot use the new one: %w", name, err)
		}
	}
	return nil
}

// checkData holds a handoff's new text to what the chain needs of the steps that write it.
func checkData(run *trail.Run, name, text string) error {
	for _, step := range run.Done() {
		declared, _ := run.Chain.At(step.ID.Position())
		if !step.IsAgent() || declared == nil || !slices.ContainsFunc(step.Wrote, func(h trail.Handoff) bool { return h.Name == name }) {
			continue
		}
		if data := run.Chain.Data(declared); data != nil {
			if _, err := data.Parse(text); err != nil {
				return err
			}
		}
	}
	return nil
}

// finishedEntries counts the first entries of a run's chain that it is known to have passed.
func finishedEntries(run *trail.Run) (count int) {
	if run.Complete() {
		return len(run.Chain.Entries)
	}
	if run.Parent != nil {
		count = run.Parent.Entries
	}
	for _, step := range run.Steps() {
		position := step.ID.Position()
		entry := trail.EntryOf(position)
		declared, _ := run.Chain.At(position)
		mayRepeat := declared != nil && declared.Repair != ""
		if step.InTip && position == trail.EntryAt(entry) && !mayRepeat || position.Last().Kind == chains.User && position.Parent() == trail.EntryAt(entry) {
			count = max(count, entry)
		}
		count = max(count, entry-1)
	}
	return min(count, len(run.Chain.Entries))
}
