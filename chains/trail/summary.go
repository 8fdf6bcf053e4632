package trail

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitbaton/agents/models"
	"gitbaton/chains"
)

// Summary is a run as --json prints it.
type Summary struct {
	ID      ID            `json:"id"`
	Ref     string        `json:"ref"`
	Status  Status        `json:"status"`
	Commit  string        `json:"commit"`
	Output  string        `json:"output"`
	Error   *string       `json:"error"`
	Usage   Usage         `json:"usage"`
	Steps   []StepSummary `json:"steps"`
	Name    string        `json:"name"`
	Task    string        `json:"task"`
	Branch  string        `json:"branch,omitempty"`
	Created time.Time     `json:"created"`
}

// StepSummary is a step as --json prints it.
type StepSummary struct {
	ID         chains.StepID `json:"id"`
	Agent      string        `json:"agent"`
	Status     Status        `json:"status"`
	Branch     string        `json:"branch"`
	Commit     string        `json:"commit"`
	Model      string        `json:"model"`
	Title      string        `json:"title,omitempty"`
	Usage      Usage         `json:"usage"`
	DurationMs int64         `json:"durationMs"`
	// Doing is the current tool call of a running step.
	Doing string `json:"doing,omitempty"`
	Error string `json:"error,omitempty"`
}

// Usage is tokens and dollars as --json prints them. An unknown cost is null.
type Usage struct {
	InputTokens  int      `json:"inputTokens"`
	OutputTokens int      `json:"outputTokens"`
	Cost         *float64 `json:"cost"`
}

// UsageOf puts usage in the form that is printed.
func UsageOf(usage models.Usage) Usage {
	printed := Usage{InputTokens: usage.InputTotal(), OutputTokens: usage.Output}
	if !usage.Unpriced {
		printed.Cost = &usage.Cost
	}
	return printed
}

// Summarize says where a run stands. Take the liveness before loading the run:
// otherwise one that ended in between would look stopped.
func (r *Run) Summarize(liveness Liveness) (Summary, error) {
	summary := Summary{
		ID: r.ID, Ref: string(r.ID.Ref()), Commit: r.Tip().Hash.String(),
		Name: r.Name, Task: r.Task, Branch: r.Branch, Created: r.Created,
	}
	var reason string
	var err error
	if summary.Status, reason, err = r.standing(liveness); err != nil {
		return summary, err
	}
	if reason != "" {
		summary.Error = &reason
	}
	usage := r.Usage()
	summary.Steps, usage = r.stepSummaries(liveness, usage)
	summary.Usage = UsageOf(usage)
	summary.Output, err = r.Output()
	return summary, err
}

// Unfinished returns the steps that keep the run from going on.
func (r *Run) Unfinished() []Step {
	return slices.DeleteFunc(r.Steps(), func(s Step) bool { return s.Finished() || s.InTip || s.Auxiliary() })
}

func (r *Run) standing(liveness Liveness) (status Status, reason string, err error) {
	switch {
	case r.Complete() && r.Options.Review:
		return r.reviewStanding()
	case r.Complete():
		return Done, "", nil
	case liveness.Alive:
		return Running, "", nil
	case liveness.Died:
		return Stopped, "its process died", nil
	}
	obstacles := r.Unfinished()
	for _, status := range []Status{Failed, Paused, Stopped} {
		var reasons []string
		for _, step := range obstacles {
			if step.Status != status {
				continue
			}
			why, err := r.StepText(step, ErrorFile)
			if err != nil {
				return status, "", err
			}
			reasons = append(reasons, string(step.ID)+": "+cmp.Or(why, step.Error))
		}
		const mostReasons = 5
		if more := len(reasons) - mostReasons; more > 0 {
			reasons = append(reasons[:mostReasons], fmt.Sprintf("and %d more", more))
		}
		if len(reasons) > 0 {
			return status, strings.Join(reasons, "\n"), nil
		}
	}
	return Stopped, "it was interrupted", nil
}

// Output returns the output of the newest entry that the run holds.
func (r *Run) Output() (string, error) {
	for _, step := range slices.Backward(r.Steps()) {
		if step.InTip && step.Status == Done {
			return r.StepText(step, OutputFile)
		}
	}
	return "", nil
}

// stepSummaries lists the steps that have run, are running or are yet to, and
// adds to usage what the running ones have spent.
func (r *Run) stepSummaries(liveness Liveness, usage models.Usage) ([]StepSummary, models.Usage) {
	steps := map[chains.StepID]StepSummary{}
	for _, step := range r.Steps() {
		if step.Agent != "" {
			steps[step.ID] = StepSummary{
				ID: step.ID, Agent: step.Agent, Status: step.Status, Commit: step.Commit.Hash.String(), Model: step.Model,
				Title: step.Title(), Usage: UsageOf(step.Usage), DurationMs: step.Duration.Milliseconds(), Error: step.Error,
			}
		}
	}
	for _, live := range liveness.Steps {
		if recorded, known := steps[live.ID]; recorded.Status == Done || known && live.Queued() {
			continue
		}
		step := StepSummary{ID: live.ID, Agent: live.Agent, Status: Stopped, Model: live.Model, Title: live.Title, Usage: UsageOf(live.Usage)}
		if live.Queued() {
			step.Status = Pending
		} else if liveness.Alive {
			step.Status, step.Doing, step.DurationMs = Running, live.Doing, time.Since(live.Started).Milliseconds()
		}
		steps[live.ID], usage = step, usage.Plus(live.Usage)
	}
	for _, planned := range r.Planned() {
		if _, known := steps[planned.ID]; !known {
			steps[planned.ID] = StepSummary{ID: planned.ID, Agent: planned.Agent, Status: planned.Status, Usage: UsageOf(models.Usage{})}
		}
	}
	list := make([]StepSummary, 0, len(steps))
	for _, step := range steps {
		step.Branch = r.ID.StepBranch(step.ID).Short()
		list = append(list, step)
	}
	slices.SortFunc(list, func(a, b StepSummary) int { return a.ID.Compare(b.ID) })
	return list, usage
}

// Summarize reads a run afresh and says where it stands.
func (t *Trail) Summarize(ctx context.Context, id ID) (*Run, Summary, error) {
	liveness, err := t.Liveness(id)
	if err != nil {
		return nil, Summary{}, err
	}
	run, err := t.Reload(ctx, id)
	if err != nil {
		return nil, Summary{}, err
	}
	summary, err := run.Summarize(liveness)
	return run, summary, err
}
