package share

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

var positionPattern = source.Pattern(`^[0-9]+(\.[a-z]?[0-9]+)*$`)

// wellNamed reports whether a step's id is one that the engine could have given it, and so safe in a ref.
func wellNamed(step trail.Step) bool {
	position := step.ID.Position()
	return positionPattern().MatchString(string(position)) && step.ID == position.Step(step.Agent) && len(step.Commit.Parents) > 0
}

// Mismatch says how a pushed commit differs from what its item's would be.
type Mismatch string

func (m Mismatch) Error() string { return string(m) }

func mismatch(format string, args ...any) error { return Mismatch(fmt.Sprintf(format, args...)) }

// Admit returns the steps of an attempt, the item's own last. It fails with a
// Mismatch unless each of their commits is of this run and of the item id, all
// start from base, and none changes the record of anything else.
func Admit(run *trail.Run, base gitops.Commit, id chains.StepID, attempt Attempt) ([]trail.Step, error) {
	a := admission{run: run, base: base, item: id.Position(), seen: map[gitops.Hash]bool{base.Hash: true}, steps: map[chains.StepID]trail.Step{}}
	for _, step := range append([]trail.Step{attempt.Step}, attempt.Children...) {
		if err := a.walk(step.Commit.Hash); err != nil {
			return nil, err
		}
	}
	if attempt.Step.ID != id {
		return nil, mismatch("it is step %q, where the run has %s", attempt.Step.ID, id)
	}
	delete(a.steps, id)
	return append(trail.SortSteps(a.steps), attempt.Step), nil
}

// admission walks the commits of one attempt.
type admission struct {
	run   *trail.Run
	base  gitops.Commit
	item  chains.Position
	seen  map[gitops.Hash]bool
	steps map[chains.StepID]trail.Step
}

// holds reports whether a step is the item or one that it delegated to.
func (a *admission) holds(id chains.StepID) bool {
	return id.Position() == a.item || id.Position().Delegated(a.item)
}

func (a *admission) walk(hash gitops.Hash) error {
	if a.seen[hash] {
		return nil
	}
	first := len(a.seen) == 1
	a.seen[hash] = true
	commit, err := a.run.Repo.ReadCommit(hash)
	if err != nil {
		return err
	}
	ours := trail.RunOf(commit) == a.run.ID
	switch {
	case !ours && first:
		return mismatch("it is not a commit of this run")
	case !ours || !a.holds(trail.StepIn(commit)) || len(commit.Parents) == 0:
		return mismatch("it does not start from %.10s alone, where the fan-out begins", a.base.Hash)
	case trail.IsLast(commit):
		return mismatch("it says that it completes the run")
	}
	if step := trail.StepOf(commit); step.ID != "" {
		if err := a.check(step); err != nil {
			return err
		}
		a.steps[step.ID] = step
	}
	for _, parent := range commit.Parents {
		if err := a.walk(parent); err != nil {
			return err
		}
	}
	return nil
}

// check compares a step's trailers with its files.
func (a *admission) check(step trail.Step) error {
	endings := []trail.Status{trail.Done, trail.Failed, trail.Paused, trail.Stopped}
	if !wellNamed(step) || !slices.Contains(endings, step.Status) || step.Pick.Winner != "" {
		return mismatch("its trailers are not those of a step")
	}
	repo, dir := a.run.Repo, a.run.ID.Dir()
	changes, err := trail.ChangesIn(repo, dir, a.base.Tree, step.Commit.Tree)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if !a.mayWrite(change.Path) {
			return mismatch("it changes %s, which is not its own", change.Path)
		}
	}
	// A merge takes a handoff from this trailer where the file is unchanged.
	for _, wrote := range step.Wrote {
		name := path.Join(dir, wrote.Name)
		entry, err := repo.Lookup(step.Commit.Tree, name)
		if err != nil {
			return err
		}
		if !a.mayWrite(name) || !entry.IsFile() || entry.Hash != wrote.Blob {
			return mismatch("it does not hold the %s that it says it wrote", wrote.Name)
		}
	}
	return nil
}

// mayWrite reports whether a file is a handoff, or in the folder of one of the item's steps.
func (a *admission) mayWrite(name string) bool {
	inRun, within := strings.CutPrefix(name, a.run.ID.Dir()+"/")
	top, rest, _ := strings.Cut(inRun, "/")
	step, _, _ := strings.Cut(rest, "/")
	return within && top != trail.RecordFile && (top != trail.StepsDir || a.holds(chains.StepID(step)))
}
