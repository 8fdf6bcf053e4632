package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Details is a run with what each step was given and what it left.
type Details struct {
	Summary
	Base  string        `json:"base"`
	Steps []StepDetails `json:"steps"`
	// Merges are the commits that stand for a whole group or loop.
	Merges []StepDetails `json:"merges"`
	// Changed is what the whole line changed.
	Changed []gitops.FileStat `json:"changed"`
	// Earlier are the runs that it follows, oldest first, as far as it builds on them.
	Earlier []EarlierRun `json:"earlier,omitempty"`
}

// EarlierRun is an ancestor with the steps that it did itself.
type EarlierRun struct {
	ID     trail.ID      `json:"id"`
	Task   string        `json:"task"`
	Parent *trail.Parent `json:"parent,omitempty"`
	Steps  []StepDetails `json:"steps"`
}

// StepDetails is a step with the rest of its trailers.
type StepDetails struct {
	StepSummary
	Started   time.Time `json:"started,omitzero"`
	Read      []Version `json:"read,omitempty"`
	Wrote     []Version `json:"wrote,omitempty"`
	Decisions []string  `json:"decisions,omitempty"`
	// Pick is set for a group that kept one member.
	Pick      *Pick    `json:"pick,omitempty"`
	Unchanged string   `json:"unchanged,omitempty"`
	LeftOut   []string `json:"leftOut,omitempty"`
	// Changed names the code and memory that it changed.
	Changed []string `json:"changed,omitempty"`
}

// Describe finds a run as [trail.Trail.Find] does, and reads its details.
func Describe(ctx context.Context, runs *trail.Trail, name string) (*trail.Run, Details, error) {
	run, summary, err := lookUp(ctx, runs, name)
	if err != nil {
		return nil, Details{}, err
	}
	line, err := lineOf(ctx, run)
	if err != nil {
		return nil, Details{}, err
	}
	writers := writersIn(line)
	details, err := describeSteps(run, summary, writers)
	if err != nil {
		return nil, details, err
	}
	for _, ancestor := range line[:len(line)-1] {
		earlier, err := describeEarlier(ancestor, writers)
		if err != nil {
			return nil, details, fmt.Errorf("read run %s: %w", ancestor.ID, err)
		}
		details.Earlier = append(details.Earlier, earlier)
	}
	before, after, _, err := Change(ctx, run)
	if err != nil {
		return nil, details, err
	}
	stats, err := run.Repo.DiffStat(ctx, before, after)
	details.Changed = append([]gitops.FileStat{}, stats...)
	return run, details, err
}

func describeEarlier(run *trail.Run, writers writers) (EarlierRun, error) {
	steps, _ := summarizeSteps(run, trail.Liveness{})
	details, err := describeSteps(run, Summary{Steps: steps}, writers)
	own := slices.DeleteFunc(details.InOrder(), func(step StepDetails) bool { return step.Inherited() || step.Commit == "" })
	return EarlierRun{ID: run.ID, Task: run.Task, Parent: run.Parent, Steps: append([]StepDetails{}, own...)}, err
}

// describeSteps adds to a run's summary the rest of its steps' trailers.
func describeSteps(run *trail.Run, summary Summary, writers writers) (details Details, err error) {
	steps, all := run.Steps(), slices.Clone(summary.Steps)
	for _, step := range steps {
		if step.Agent == "" {
			all = append(all, summarizeStep(step))
		}
	}
	for _, step := range run.Inherited() {
		if step.Agent == "" {
			all = append(all, summarizeInherited(run, step))
		}
	}
	details = Details{Summary: summary, Base: run.Base, Steps: []StepDetails{}, Merges: []StepDetails{}}
	starts := startTimes(run.Created, steps)
	for _, summary := range all {
		d := StepDetails{StepSummary: summary}
		if step, ok := run.Step(d.ID); ok && d.Commit != "" {
			d.Started, d.Read, d.Wrote = starts[step.ID], writers.versions(step.Read), writers.versions(step.Wrote)
			d.Decisions, d.Unchanged, d.LeftOut = step.Decisions, step.Unchanged, step.LeftOut
			if step.Pick.Winner != "" {
				d.Pick = new(Pick(step.Pick))
			}
			d.Changed, err = changedBy(run.Repo, trail.RunOf(step.Commit), step)
			if err != nil {
				return details, fmt.Errorf("read what step %s changed: %w", step.ID, err)
			}
		}
		if d.Agent == "" {
			details.Merges = append(details.Merges, d)
		} else {
			details.Steps = append(details.Steps, d)
		}
	}
	return details, nil
}

// InOrder returns the steps and the merges together, in the chain's order.
func (d Details) InOrder() []StepDetails {
	all := slices.Concat(d.Steps, d.Merges)
	slices.SortFunc(all, func(a, b StepDetails) int { return a.ID.Compare(b.ID) })
	return all
}

// AfterEarlier is InOrder without what the Earlier runs stand for: the steps
// that the run inherits, and the members that those runs did not pick.
func (d Details) AfterEarlier() []StepDetails {
	return slices.DeleteFunc(d.InOrder(), func(step StepDetails) bool {
		return len(d.Earlier) > 0 && (step.Inherited() || step.NotPicked && step.Commit == "")
	})
}

// ErrNoStep means that no step of a run goes by a name.
var ErrNoStep = errors.New("no step")

// Pick returns the step that name stands for: its id, its position, or its
// agent if that has only one. The run's own steps come before those that it keeps.
func (d Details) Pick(name string) (found StepDetails, err error) {
	var all, matches []string
	inherited := true
	for _, step := range d.InOrder() {
		id := string(step.ID)
		if id == name || string(step.ID.Position()) == name {
			return step, nil
		}
		all = append(all, id)
		if step.Agent == name && name != "" || strings.HasPrefix(id, name+".") {
			if inherited && step.From == "" {
				matches, inherited = nil, false
			}
			matches, found = append(matches, id), step
		}
	}
	switch len(matches) {
	case 0:
		return found, fmt.Errorf("run %s has %w %q; its steps are %s", d.ID, ErrNoStep, name, trail.ShortList(all))
	case 1:
		return found, nil
	}
	return found, fmt.Errorf("%q stands for %d steps; name one of %s", name, len(matches), trail.ShortList(matches))
}

// FindStep is Pick, with the run that has the step. A member that an earlier run
// of the line did not pick is found among that run's refs.
func FindStep(ctx context.Context, run *trail.Run, details Details, name string) (*trail.Run, StepDetails, error) {
	step, err := details.Pick(name)
	if err != nil || !step.NotPicked || step.Commit != "" {
		return run, step, err
	}
	owner := pickedIn(run, step.ID.Position().Parent())
	if owner == run.ID {
		return run, step, nil
	}
	earlier, details, err := Describe(ctx, run.Trail, string(owner))
	if isAbsent(err) {
		return run, step, nil
	} else if err != nil {
		return nil, step, err
	}
	step, err = details.Pick(string(step.ID))
	return earlier, step, err
}

// startTimes says when each step began. Git keeps whole seconds, but no step
// began before the one that it built on had ended.
func startTimes(created time.Time, steps []trail.Step) map[chains.StepID]time.Time {
	starts, ends := map[chains.StepID]time.Time{}, map[gitops.Hash]time.Time{}
	for _, step := range steps {
		after := step.Commit.Parents
		if step.Agent != "" && !isResolver(step) {
			after = after[:min(1, len(after))] // the rest are its children
		}
		times := []time.Time{created, step.Commit.When}
		for _, parent := range after {
			times = append(times, ends[parent])
		}
		starts[step.ID] = slices.MaxFunc(times, time.Time.Compare)
		ends[step.Commit.Hash] = starts[step.ID].Add(step.Duration)
	}
	return starts
}

// isResolver reports whether the step settles a conflict between parallel steps.
func isResolver(step trail.Step) bool { return step.ID.Position().Last().Kind == chains.Merging }

// treeBefore returns the tree that a step started from. For a finished resolver,
// whose parents are the steps that it merges, that is where they started.
func treeBefore(repo *gitops.Repo, step trail.Step) (gitops.Hash, error) {
	parents := step.Commit.Parents
	if len(parents) == 0 {
		return gitops.EmptyTree(), nil
	}
	if isResolver(step) && len(parents) > 1 {
		member, err := repo.ReadCommit(parents[len(parents)-1])
		if err != nil {
			return gitops.Hash{}, err
		}
		return treeBefore(repo, trail.Step{Commit: member})
	}
	parent, err := repo.ReadCommit(parents[0])
	return parent.Tree, err
}

// StepChange returns the trees before and after a step, without the run's folder.
func StepChange(run *trail.Run, step trail.Step) (before, after gitops.Hash, err error) {
	before, err = treeBefore(run.Repo, step)
	if err == nil {
		before, err = run.Code(before)
	}
	if err == nil {
		after, err = run.Code(step.Commit.Tree)
	}
	return before, after, err
}

func changedBy(repo *gitops.Repo, run trail.ID, step trail.Step) ([]string, error) {
	before, err := treeBefore(repo, step)
	if err != nil {
		return nil, err
	}
	return changedPaths(repo, run, before, step.Commit.Tree)
}

// changedPaths lists the code and memory in which two trees differ.
func changedPaths(repo *gitops.Repo, run trail.ID, before, after gitops.Hash) ([]string, error) {
	changes, err := repo.Changes(before, after)
	return slices.DeleteFunc(list.Paths(changes), func(path string) bool { return strings.HasPrefix(path, run.Dir()+"/") }), err
}
