package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Reason is why a line is as it is. If no run wrote it, only Source is known.
type Reason struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
	Source
	Agent   string `json:"agent,omitempty"`
	Model   string `json:"model,omitempty"`
	RunTask string `json:"runTask,omitempty"`
	// Parent is set if the step's run went on from another.
	Parent *trail.Parent `json:"parent,omitempty"`
	Task   string        `json:"task,omitempty"`
	// Read is the handoffs as the step saw them.
	Read      []Version `json:"read,omitempty"`
	Decisions []string  `json:"decisions,omitempty"`
	Output    string    `json:"output,omitempty"`
	// Squashed means that all this comes from the long message of an early
	// release's squash commit, in which long texts are cut.
	Squashed bool `json:"squashed,omitempty"`
	// Lacking means that the line is from a squash of Run, whose record this clone does not have.
	Lacking bool `json:"lacking,omitempty"`
	// MaybeBy is set if the line comes from a host's squash merge, and this clone
	// lacks these runs of it. One of them may have written the line, or a person.
	MaybeBy []Contributor `json:"maybeBy,omitempty"`
}

// Why traces a line of a file in a commit, or in the checkout if at is zero, to
// the step that wrote it. Its Commit is empty if the line is not committed.
func Why(ctx context.Context, runs *trail.Trail, at gitops.Hash, path string, line int) (Reason, error) {
	blamed, err := runs.Repo.BlameLine(ctx, at, path, line)
	reason := Reason{Path: path, Line: line, Text: blamed.Text}
	if err != nil || blamed.Commit.IsZero() {
		return reason, err
	}
	commit, err := runs.Repo.ReadCommit(blamed.Commit)
	if err != nil {
		return reason, err
	}
	if blamed.Boundary && len(commit.Parents) > 0 {
		return reason, fmt.Errorf("%s:%d may be older than this shallow clone's history; run `git fetch --unshallow` first", path, line)
	}
	reason.Source = sourceOf(commit)
	if contributors := contributorsOf(commit); len(contributors) > 0 {
		return whyHosted(ctx, runs, reason, commit, blamed, contributors)
	}
	return whyCommit(ctx, runs, reason, commit, blamed)
}

// whyCommit explains a line by the commit that git blames for it.
func whyCommit(ctx context.Context, runs *trail.Trail, reason Reason, commit gitops.Commit, blamed gitops.Blamed) (Reason, error) {
	if squash, ok := trail.ReadSquash(commit); ok && squash.Short() {
		return whyShortSquash(ctx, runs, reason, commit, squash, blamed)
	} else if ok {
		return whySquashed(ctx, runs, reason, squash, blamed)
	}
	if reason.Step == "" {
		return reason, nil
	}
	// The commit is enough, which spares a search of the refs and the history.
	run, err := runs.Load(trail.Head{ID: reason.Run, Tip: commit.Hash})
	if err != nil || trail.StepOf(commit).ID == "" {
		run, err = runs.Find(ctx, string(reason.Run))
	}
	if err != nil {
		// A step that was cherry-picked alone still carries its folder.
		return explain(ctx, &trail.Run{Record: trail.Record{ID: reason.Run}, Repo: runs.Repo}, trail.StepOf(commit), reason)
	}
	step, _ := run.Step(reason.Step)
	// A redo's copy of a step never heard what the redo was asked.
	if step.KeptFrom != "" {
		if doer, err := runs.Reload(ctx, step.KeptFrom); err == nil {
			run, reason.Run = doer, doer.ID
			step, _ = doer.Step(reason.Step)
		}
	}
	return explain(ctx, run, step, reason)
}

func whyShortSquash(ctx context.Context, runs *trail.Trail, reason Reason, commit gitops.Commit, squash trail.Squash, blamed gitops.Blamed) (Reason, error) {
	origin, lacking, err := behindSquash(ctx, runs, commit, squash, blamed)
	reason.Run, reason.Lacking = squash.Run, lacking
	if err != nil || trail.StepIn(origin) == "" {
		return reason, err
	}
	reason.Run, reason.Step = trail.RunOf(origin), trail.StepIn(origin)
	return whyCommit(ctx, runs, reason, origin, blamed)
}

// behindSquash follows a line of a squash commit into the refs of its runs. The
// commit is zero if no step has the line, and lacking then says that a run is not here.
func behindSquash(ctx context.Context, runs *trail.Trail, commit gitops.Commit, squash trail.Squash, blamed gitops.Blamed) (origin gitops.Commit, lacking bool, err error) {
	for _, id := range slices.Backward(squash.Runs) {
		run, err := runs.Reload(ctx, id)
		if errors.Is(err, gitops.ErrNotFound) {
			lacking = true
			continue
		} else if err != nil {
			return origin, false, err
		}
		landedFrom := run.Tip()
		for _, landed := range trail.LandedIn(commit) {
			if step, ok := run.Step(cmp.Or(landed.ResolvedBy, landed.Step)); ok {
				landedFrom = step.Commit
			}
		}
		origin, _, err = blameThrough(ctx, runs.Repo, commit, []gitops.Hash{landedFrom.Hash}, blamed)
		// A commit with some of a line's files names only its last run.
		wrote := func(earlier *trail.Run) bool { return earlier.ID == trail.RunOf(origin) }
		held := slices.Contains(squash.Runs, trail.RunOf(origin)) || squash.Partial && slices.ContainsFunc(run.Line(), wrote)
		if err != nil || trail.StepIn(origin) != "" && held {
			return origin, false, err
		}
		break // its commits hold those of the runs before it
	}
	return gitops.Commit{}, lacking, nil
}

// blameThrough blames a line of a squash commit as if the commits that it stands for were its parents.
func blameThrough(ctx context.Context, repo *gitops.Repo, squash gitops.Commit, parents []gitops.Hash, line gitops.Blamed) (gitops.Commit, gitops.Blamed, error) {
	joined, err := repo.WriteCommit(gitops.Commit{Tree: squash.Tree, Parents: parents, When: squash.When, Message: "A squash, with the runs that it holds\n"})
	if err != nil {
		return gitops.Commit{}, line, err
	}
	if line, err = repo.BlameLine(ctx, joined, line.Path, line.Line); err != nil {
		return gitops.Commit{}, line, err
	}
	origin, err := repo.ReadCommit(line.Commit)
	return origin, line, err
}

func whySquashed(ctx context.Context, runs *trail.Trail, reason Reason, squash trail.Squash, blamed gitops.Blamed) (Reason, error) {
	step, _ := squash.Writer(blamed.Path, blamed.Line)
	reason.Run, reason.Step = squash.Run, step.ID
	if run, err := runs.Reload(ctx, squash.Run); err == nil {
		whole, _ := run.Step(step.ID)
		return explain(ctx, run, whole, reason)
	}
	reason.Squashed, reason.RunTask = true, squash.Task
	reason.Agent, reason.Model, reason.Task, reason.Decisions = step.Agent, step.Model, step.Task, step.Decisions
	for _, handoff := range step.Read {
		reason.Read = append(reason.Read, Version{Name: handoff.Name, Blob: handoff.Blob.String(), Text: squash.Texts[handoff]})
	}
	return reason, nil
}

// explain fills in what the run knows of the reason's step.
func explain(ctx context.Context, run *trail.Run, step trail.Step, reason Reason) (Reason, error) {
	texts, err := textsOf(run, step)
	if err != nil {
		return reason, err
	}
	reason.Agent, reason.Model, reason.Decisions = step.Agent, step.Model, step.Decisions
	reason.RunTask, reason.Task, reason.Output = run.Task, texts.Task, texts.Output
	if texts.Exchange != "" && slices.ContainsFunc(step.Decisions, func(d string) bool { return len(d) >= trail.LongestTrailer }) {
		reason.Decisions = []string{texts.Exchange} // the trailers hold only the start
	}
	line, err := lineOf(ctx, run)
	if err != nil {
		return reason, err
	}
	reason.Parent = run.Parent
	writers := writersIn(line)
	for _, handoff := range step.Read {
		// A file of the user's uncommitted work never lands, so only its name is known.
		version, err := writers.read(run.Repo, handoff)
		if err != nil && !errors.Is(err, gitops.ErrNotFound) {
			return reason, err
		}
		reason.Read = append(reason.Read, version)
	}
	return reason, nil
}
