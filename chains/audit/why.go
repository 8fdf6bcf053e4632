package audit

import (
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
	// Squashed means that all this comes from a squash commit's message, in
	// which long texts are cut.
	Squashed bool `json:"squashed,omitempty"`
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
	if squash, ok := trail.ReadSquash(commit); ok {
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
	return explain(ctx, run, step, reason)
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
