// Package audit reads the record of runs for people: where a run stands, what
// its steps read, wrote and cost, why a line is as it is, and whether the record
// is intact. It moves no ref. Its types are what --json prints.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gitbaton/agents/models"
	"gitbaton/chains"
	"gitbaton/chains/findings"
	"gitbaton/chains/share"
	"gitbaton/chains/trail"
	"gitbaton/chains/verdict"
	"gitbaton/gitops"
)

// Summary is where a run and its steps stand.
type Summary struct {
	ID     trail.ID     `json:"id"`
	Ref    string       `json:"ref"`
	Status trail.Status `json:"status"`
	// Verdict is what was said of its final code, by VerdictStep of VerdictRun,
	// which may be an earlier run. HeldBack says that this keeps a change from landing.
	Verdict     *verdict.Verdict `json:"verdict"`
	VerdictStep chains.StepID    `json:"verdictStep,omitempty"`
	VerdictRun  trail.ID         `json:"verdictRun,omitempty"`
	HeldBack    bool             `json:"heldBack,omitempty"`
	// Missing are the items that failed and were set aside, which its result lacks.
	Missing []trail.Missing `json:"missing,omitempty"`
	// Sample is set while it waits for the user to read a fan-out's first items.
	Sample *trail.Sample `json:"sample,omitempty"`
	// Picks are the choices of its groups that keep one member.
	Picks   []Pick        `json:"picks,omitempty"`
	Commit  string        `json:"commit"`
	Output  string        `json:"output"`
	Error   *string       `json:"error"`
	Usage   Usage         `json:"usage"`
	Steps   []StepSummary `json:"steps"`
	Name    string        `json:"name"`
	Task    string        `json:"task"`
	Branch  string        `json:"branch,omitempty"`
	Created time.Time     `json:"created"`
	// Parent is the run that it goes on from, and Line all before it, oldest
	// first. Usage is this run's alone, so that a sum counts nothing twice.
	Parent *trail.Parent `json:"parent,omitempty"`
	Line   []trail.ID    `json:"line,omitempty"`
	// Shards are those of a fan-out that is spread, until it is merged. [WithShards] fills them in.
	Shards []share.Progress `json:"shards,omitempty"`
	// Work and FollowedBy depend on more than the run. Lists and [Locate] fill them in.
	Work Work `json:"work,omitempty"`
	// FollowedBy names the runs that go on from it, newest first.
	FollowedBy []trail.ID `json:"followedBy,omitempty"`
}

// Pick is a group's choice of one member.
type Pick struct {
	Winner chains.StepID `json:"winner"`
	By     trail.Chooser `json:"by"`
	Reason string        `json:"reason,omitempty"`
}

// NotReady reports whether the verdict on the run's code is against it.
func (s Summary) NotReady() bool { return s.Verdict != nil && *s.Verdict == verdict.NotReady }

// Title says in one line what the run was asked.
func (s Summary) Title() string { return trail.Record{Task: s.Task, Parent: s.Parent}.Title() }

// StepSummary is where a step stands.
type StepSummary struct {
	ID         chains.StepID `json:"id"`
	Agent      string        `json:"agent"`
	Status     trail.Status  `json:"status"`
	Branch     string        `json:"branch"`
	Commit     string        `json:"commit"`
	Model      string        `json:"model"`
	Title      string        `json:"title,omitempty"`
	Usage      Usage         `json:"usage"`
	DurationMs int64         `json:"durationMs"`
	// Doing is the current tool call of a running step, and Latest the last line
	// of that command, or of the reply that is coming.
	Doing   string          `json:"doing,omitempty"`
	Latest  string          `json:"latest,omitempty"`
	Error   string          `json:"error,omitempty"`
	Verdict verdict.Verdict `json:"verdict,omitempty"`
	// NotPicked is set for a member that its group went on without.
	NotPicked bool `json:"notPicked,omitempty"`
	// From is the earlier run that did a step which this one keeps. Its usage is counted there.
	From trail.ID `json:"from,omitempty"`
	// Copied says that its commit is this run's own copy of that step.
	Copied bool `json:"copied,omitempty"`
}

// Inherited reports whether the step's commit is an earlier run's.
func (s StepSummary) Inherited() bool { return s.From != "" && !s.Copied }

// Took returns how long the step ran.
func (s StepSummary) Took() time.Duration { return time.Duration(s.DurationMs) * time.Millisecond }

// Current reads a run afresh from its refs and says where it stands.
func Current(ctx context.Context, runs *trail.Trail, id trail.ID) (*trail.Run, Summary, error) {
	return summarizeAfresh(runs, id, func() (*trail.Run, error) { return runs.Reload(ctx, id) })
}

// lookUp is Current for any name that [trail.Trail.Find] takes.
func lookUp(ctx context.Context, runs *trail.Trail, name string) (*trail.Run, Summary, error) {
	run, err := runs.Find(ctx, name)
	if err != nil {
		return nil, Summary{}, err
	}
	if !run.Complete() {
		return summarizeAfresh(runs, run.ID, func() (*trail.Run, error) { return runs.Find(ctx, string(run.ID)) })
	}
	summary, err := Summarize(run, trail.Liveness{})
	return run, summary, err
}

func summarizeAfresh(runs *trail.Trail, id trail.ID, load func() (*trail.Run, error)) (*trail.Run, Summary, error) {
	liveness, err := runs.Liveness(id)
	if err != nil {
		return nil, Summary{}, err
	}
	run, err := load()
	if err != nil {
		return nil, Summary{}, err
	}
	summary, err := Summarize(run, liveness)
	return run, summary, err
}

// Summarize says where a run stands. Take the liveness before loading the run:
// otherwise one that ended in between would look stopped.
func Summarize(run *trail.Run, liveness trail.Liveness) (Summary, error) {
	summary := Summary{
		ID: run.ID, Ref: string(run.ID.Ref()), Commit: run.Tip().Hash.String(),
		Name: run.Name, Task: run.Task, Branch: run.Branch, Created: run.Created, Parent: run.Parent,
	}
	for _, ancestor := range run.Ancestors() {
		summary.Line = append(summary.Line, ancestor.Run)
	}
	status, reason, err := statusOf(run, liveness)
	if err != nil {
		return summary, err
	}
	judgement, err := run.Verdict()
	if err != nil {
		return summary, err
	}
	// Until a run is complete, its code is not the final one that "ready" would speak for.
	if judgement.Verdict == verdict.NotReady || judgement.Verdict == verdict.Ready && run.Complete() {
		summary.Verdict, summary.HeldBack = &judgement.Verdict, judgement.Blocks
		summary.VerdictStep, summary.VerdictRun = judgement.Step, judgement.Run
	}
	for _, step := range run.Steps() {
		if step.Pick.Winner != "" {
			summary.Picks = append(summary.Picks, Pick(step.Pick))
		}
	}
	if summary.Missing, err = run.Lacks(); err != nil {
		return summary, err
	}
	if summary.Sample, err = run.AwaitedSample(); err != nil {
		return summary, err
	}
	if status == trail.Done && len(summary.Missing) > 0 {
		status, reason = trail.Incomplete, describeMissing(summary.Missing)
	}
	summary.Status = status
	if reason != "" {
		summary.Error = &reason
	}
	summary.Steps, summary.Usage = summarizeSteps(run, liveness)
	summary.Output, err = outputOf(run)
	return summary, err
}

// outputOf returns the output of the newest step that the tip holds, as the user has
// since edited it. A check that passed says nothing of the work, so it counts only where there is no other.
func outputOf(run *trail.Run) (string, error) {
	var newest trail.Step
	var edits []trail.Handoff
	for _, step := range slices.Backward(run.Done()) {
		if step.Status != trail.Done {
			continue
		}
		if step.ByUser() {
			edits = append(edits, step.Wrote...)
			continue
		}
		newest = step
		if declared, _ := run.Chain.At(step.ID.Position()); !step.IsCommand() || declared == nil || !trail.IsCheck(declared) {
			break
		}
	}
	if newest.ID == "" {
		return "", nil
	}
	output, err := run.StepText(newest, trail.OutputFile)
	for _, edit := range edits {
		if err == nil && slices.Contains(newest.Wrote, trail.Handoff{Name: edit.Name, Blob: gitops.BlobHash([]byte(output + "\n"))}) {
			edited, err := run.Repo.ReadBlob(edit.Blob)
			return strings.TrimSuffix(string(edited), "\n"), err
		}
	}
	return output, err
}

func statusOf(run *trail.Run, liveness trail.Liveness) (status trail.Status, reason string, err error) {
	switch {
	case run.Complete() && run.Options.Review:
		return findings.ReviewStatus(run.Repo, run)
	case run.Complete():
		return trail.Done, "", nil
	case liveness.Alive:
		return trail.Running, "", nil
	case liveness.Died:
		return trail.Stopped, "its process died", nil
	}
	reasons := map[trail.Status][]string{}
	for _, step := range run.Obstacles() {
		why, err := run.StepText(step, trail.ErrorFile)
		if err != nil {
			return "", "", err
		}
		reasons[step.Status] = append(reasons[step.Status], string(step.ID)+": "+cmp.Or(why, step.Error))
	}
	for _, status := range []trail.Status{trail.Failed, trail.Paused, trail.Stopped} {
		const most = 5
		lines := reasons[status]
		if len(lines) > most {
			lines = append(lines[:most], fmt.Sprintf("and %d more", len(lines)-most))
		}
		if len(lines) > 0 {
			return status, strings.Join(lines, "\n"), nil
		}
	}
	return trail.Stopped, "it was interrupted", nil
}

// describeMissing says what a result lacks, and why.
func describeMissing(missing []trail.Missing) string {
	const most = 10
	lines := []string{fmt.Sprintf("%d failed, and the result lacks them:", len(missing))}
	if len(missing) == 1 {
		lines[0] = "1 failed, and the result lacks it:"
	}
	for _, m := range missing[:min(most, len(missing))] {
		place := string(m.Step)
		if m.Run != "" {
			place += " of run " + m.Run.Short()
		}
		lines = append(lines, fmt.Sprintf("%s (%s): %s", gitops.OneLine(m.Item), place, trail.Brief(m.Error, trail.LongestTrailer)))
	}
	if len(missing) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(missing)-most))
	}
	return strings.Join(lines, "\n")
}

// addWaitingItems adds as pending the items of a known list that have not started.
func addWaitingItems(run *trail.Run, steps map[chains.StepID]StepSummary) {
	for position, entry := range chains.Walk("", run.Chain.Entries) {
		if group, _ := run.Step(position.ID()); entry.FanOut == nil || group.InTip || run.Inherits(position) {
			continue
		}
		agent, paths := entry.FanOut.Step.Name(), entry.FanOut.PathList()
		for i := range entry.FanOut.List {
			step := StepSummary{ID: position.In(chains.Declared, i+1).Step(agent), Agent: agent, Status: trail.Pending, Usage: UsageOf(models.Usage{})}
			if paths != nil {
				step.Title = paths[i]
			}
			if _, known := steps[step.ID]; !known {
				steps[step.ID] = step
			}
		}
	}
}

func summarizeStep(step trail.Step) StepSummary {
	return StepSummary{
		ID: step.ID, Agent: step.Agent, Status: step.Status, Commit: step.Commit.Hash.String(), Model: step.Model,
		Title: step.Title(), Usage: UsageOf(step.Usage), DurationMs: step.Duration.Milliseconds(), Error: step.Error,
		Verdict: step.Verdict, From: step.KeptFrom, Copied: step.KeptFrom != "",
	}
}

func summarizeInherited(run *trail.Run, step trail.Step) StepSummary {
	summary := summarizeStep(step)
	summary.From, summary.Copied, summary.Usage = step.DoneIn(), false, UsageOf(models.Usage{})
	if summary.From == run.ID { // only its folder is known
		summary.From, summary.Commit, summary.Title = run.Parent.Run, "", ""
	}
	return summary
}

// pickedIn returns the run that ran a group of which one member was kept, or "".
// A group whose member a redo took has no commit of its own.
func pickedIn(run *trail.Run, group chains.Position) trail.ID {
	if joined, _ := run.Step(group.ID()); joined.Pick.Winner != "" {
		return joined.DoneIn()
	}
	if !run.Inherits(group) {
		return ""
	}
	for _, step := range run.Inherited() {
		if position := step.ID.Position(); position.Parent() == group && position.Last().Kind == chains.Declared {
			return step.DoneIn()
		}
	}
	return ""
}

// summarizeSteps lists the steps that have run, are running or are yet to, and
// sums what they have spent.
func summarizeSteps(run *trail.Run, liveness trail.Liveness) ([]StepSummary, Usage) {
	steps, usage := map[chains.StepID]StepSummary{}, run.Usage()
	var reached chains.StepID
	for _, step := range run.Inherited() {
		if step.Agent != "" {
			steps[step.ID] = summarizeInherited(run, step)
		}
	}
	for _, step := range run.Steps() {
		if step.Agent != "" {
			summary := summarizeStep(step)
			summary.NotPicked = !step.Auxiliary() && run.Out(step)
			steps[step.ID] = summary
		}
		if step.InTip {
			reached = step.ID
		}
	}
	for _, live := range liveness.Steps {
		if recorded, known := steps[live.ID]; recorded.Status == trail.Done || known && live.Queued() {
			continue
		}
		step := StepSummary{ID: live.ID, Agent: live.Agent, Status: trail.Stopped, Model: live.Model, Title: live.Title, Usage: UsageOf(live.Usage)}
		if live.Queued() {
			step.Status = trail.Pending
		} else if liveness.Alive {
			step.Status, step.Doing, step.DurationMs = trail.Running, live.Doing, time.Since(live.Started).Milliseconds()
			step.Latest = live.Latest
		}
		steps[live.ID], usage = step, usage.Plus(live.Usage)
	}
	// The chain names the rest, except a fan-out's members, whose number is not known.
	complete := run.Complete()
	for _, slot := range run.Chain.Slots() {
		step := StepSummary{ID: slot.ID, Agent: slot.Step.Name(), Status: trail.Pending, Usage: UsageOf(models.Usage{})}
		if complete || run.Inherits(slot.ID.Position()) || reached != "" && slot.ID.Compare(reached) < 0 {
			step.Status = trail.Skipped
		}
		// A line of runs, and landed history, hold only the member that was picked.
		if step.Status == trail.Skipped && run.Chain.PickAt(slot.ID.Position().Parent()) != chains.MergeAll {
			step.NotPicked = pickedIn(run, slot.ID.Position().Parent()) != ""
		}
		if _, known := steps[slot.ID]; !known && !slot.Many {
			steps[slot.ID] = step
		}
	}
	addWaitingItems(run, steps)
	list := slices.AppendSeq([]StepSummary{}, maps.Values(steps))
	slices.SortFunc(list, func(a, b StepSummary) int { return a.ID.Compare(b.ID) })
	for i, step := range list {
		list[i].Branch = run.ID.StepBranch(step.ID).Short()
	}
	return list, UsageOf(usage)
}
