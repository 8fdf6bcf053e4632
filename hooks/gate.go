// Package hooks installs git hooks, and is the review gate that they call: it
// works out which commits are in question, has a chain judge them, and
// remembers the verdict.
package hooks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gitbaton/agents"
	"gitbaton/agents/settings"
	"gitbaton/agents/spend"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Gate judges ranges under one policy. All of its reviews share one deadline
// and one cost cap. The caller closes it.
type Gate struct {
	Engine *engine.Engine
	Policy settings.Hook
	// Amendment replaces the models or the cost cap.
	Amendment engine.Amendment
	// Keep keeps the branches of its runs' steps.
	Keep bool
	// Context, if set, replaces every agent's own.
	Context agents.Context
	// NoCache judges afresh whatever is remembered.
	NoCache bool
	// Watch shows a run, until the function that it returns is called.
	Watch func(*trail.Run) (onEvent func(engine.Event), done func())
	// Warn tells of something that stops nothing.
	Warn func(string)
	// Approve, if set, may grant what a run asks for.
	Approve func([]settings.Approval) error

	// scanned holds each commit's secrets, so that none is read twice.
	scanned map[gitops.Hash][]Finding

	hook     string
	deadline time.Time
	limit    *spend.Limit
	patcher  *gitops.TextPatcher
	panel    *panel
	// ran means that it has started a run, and so may have old ones to remove.
	ran bool
}

// NewGate returns the gate of a hook.
func NewGate(e *engine.Engine, hook string) *Gate {
	return &Gate{Engine: e, Policy: PolicyOf(e.Settings, hook), hook: hook, patcher: e.Repo.TextPatcher()}
}

// Close removes the verdicts and the reviews' runs that have grown old.
func (g *Gate) Close(ctx context.Context) {
	g.patcher.Close()
	if !g.ran {
		return
	}
	g.store().expire()
	if err := g.Engine.Trail.TrimReviews(ctx); err != nil && ctx.Err() == nil {
		g.Warn("old reviews were not removed: " + err.Error())
	}
}

// Verdict is how a review ended.
type Verdict string

// The verdicts. Nothing means that the change has no text to read.
const (
	Passed    Verdict = "passed"
	Blocked   Verdict = "blocked"
	Nothing   Verdict = "nothing"
	NoVerdict Verdict = "none"
)

// Report is a review, as --json prints it.
type Report struct {
	Verdict Verdict `json:"verdict"`
	Name    string  `json:"name"`
	Base    string  `json:"base"`
	Commit  string  `json:"commit"`
	// Cached means that the verdict was remembered, and no model was called.
	Cached      bool      `json:"cached"`
	Run         trail.ID  `json:"run,omitempty"`
	FailOn      string    `json:"failOn"`
	Findings    []Finding `json:"findings"`
	NotReviewed []Unread  `json:"notReviewed"`
	// PolicyChanged names the changed files that define the gate itself.
	PolicyChanged []string `json:"policyChanged"`
	// FailedCommand is what the sh step that blocks has said.
	FailedCommand string `json:"failedCommand,omitempty"`
	// Error is why there is no verdict.
	Error *string `json:"error"`
}

// SetUpError is a reason for having no verdict that was known before anything was spent.
type SetUpError struct{ error }

// LimitError is a review that was cut short by the cost cap or by a reviewer's
// budget. That is no outage, so on_error never lets it through.
type LimitError struct{ error }

// Check fails unless the policy's chain, agents and models are ready to judge.
func (g *Gate) Check() (err error) {
	if g.panel == nil {
		g.panel, err = g.convene()
	}
	return err
}

// Review judges a range. An error comes with a report that has no verdict.
func (g *Gate) Review(ctx context.Context, r Range) (Report, error) {
	if g.deadline.IsZero() {
		g.deadline = time.Now().Add(g.Policy.Deadline)
		g.limit = g.Engine.HookLimit(g.hook, g.Amendment.MaxCost)
	}
	report := g.newReport(r.Name, r.base.Hash, r.tip.Hash)
	err := g.reviewUnlessSecret(ctx, r, &report)
	if err != nil {
		reason := g.Engine.Models.Mask(err.Error())
		report.Verdict, report.Error = NoVerdict, &reason
		err = maskedError{reason, err}
	}
	return report, err
}

// maskedError is an error whose text holds no key.
type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.cause }

// Plan returns the run that would judge all of a range, or nil if the range
// has no text to read. It writes and spends nothing.
func (g *Gate) Plan(ctx context.Context, r Range) (*engine.Plan, error) {
	whole, err := g.change(ctx, r.base, r.tip)
	if err != nil || len(whole.files) == 0 {
		return nil, err
	}
	if err := g.Check(); err != nil {
		return nil, err
	}
	return g.plan(ctx, r, whole, nil)
}

func (g *Gate) review(ctx context.Context, r Range, report *Report) error {
	whole, err := g.change(ctx, r.base, r.tip)
	if err != nil {
		return err
	}
	report.NotReviewed, report.PolicyChanged = append(report.NotReviewed, whole.unread...), append(report.PolicyChanged, whole.policy...)
	if len(whole.files) == 0 {
		report.Verdict = Nothing
		return nil
	}
	if err := g.Check(); err != nil {
		return SetUpError{err}
	}
	verdict, cached := g.remembered(whole)
	if !cached {
		verdict, cached, err = g.decide(ctx, r, whole)
	}
	report.Run, report.Cached = verdict.Run, cached
	if failed, ok := errors.AsType[commandFailure](err); ok {
		report.FailedCommand = string(failed)
	} else if err != nil && Allows(g.Policy, err) && len(blocking(g.weigh(verdict.Findings))) > 0 {
		// What one step found still blocks when on_error would excuse another's failure.
		g.Warn("the review did not finish: " + g.Engine.Models.Mask(err.Error()))
	} else if err != nil {
		return err
	}
	there, gone, err := g.follow(verdict.Findings, r.tip.Tree)
	if err != nil {
		return err
	}
	report.Verdict, report.Findings = Passed, g.weigh(slices.Concat(there, gone))
	if len(blocking(report.Findings)) > 0 || report.FailedCommand != "" {
		report.Verdict = Blocked
	}
	if err := g.record(r, *report, verdict); err != nil {
		g.Warn("the verdict was not put on the record: " + err.Error())
	}
	return nil
}

// decide puts a verdict together from what is remembered of the range's parts,
// and has the chain judge the rest.
func (g *Gate) decide(ctx context.Context, r Range, whole change) (verdict judged, cached bool, err error) {
	waiting, cancel := context.WithDeadline(ctx, g.deadline)
	defer cancel()
	lock, err := g.store().lock(waiting, r.Name, func() { g.Warn("waiting for a review of " + r.Name + " that is under way") })
	if errors.Is(err, context.DeadlineExceeded) {
		return verdict, false, g.late()
	} else if err != nil {
		return verdict, false, err
	}
	defer lock.Close()

	known, err := g.recall(ctx, r, whole)
	if err != nil || known.complete {
		return known.judged, err == nil, err
	}
	if time.Until(g.deadline) <= 0 {
		return verdict, false, g.late()
	}
	if verdict, passed, err := g.passedAsBranch(ctx, r); err != nil || passed {
		return verdict, passed, err
	}
	open, err := g.stillOpen(known)
	if err != nil {
		return verdict, false, err
	}
	if verdict, err = g.judge(ctx, known.rest, known.restChange, open); err != nil {
		return verdict, false, err
	}
	if verdict, err = g.remember(r, whole, known.judged, verdict); err != nil {
		return verdict, false, err
	}
	// This remembers the branch as a whole, for when it is squashed or rebased.
	_, _, err = g.passedAsBranch(ctx, r)
	return verdict, false, err
}

func (g *Gate) late() error {
	return fmt.Errorf("the deadline of %s has passed", g.Policy.Deadline)
}

func (g *Gate) store() store { return storeOf(g.Engine.Repo) }
