// Package audit reads the record of runs for people.
package audit

// TRANSITIONAL: this whole file, until the code has moved here.

import (
	"context"

	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

type (
	Summary     = trail.Summary
	StepSummary = trail.StepSummary
	Usage       = trail.Usage
	Details     = trail.Account
	StepDetails = trail.StepAccount
	StepTexts   = trail.StepTexts
)

var (
	UsageOf    = trail.UsageOf
	ErrNoStep  = trail.ErrNoStep
	Summarize  = (*trail.Run).Summarize
	Handoffs   = (*trail.Run).Handoffs
	StepChange = (*trail.Run).StepChange
)

func Texts(run *trail.Run, id chains.StepID) (StepTexts, error) { return run.Texts(id) }
func Current(ctx context.Context, runs *trail.Trail, id trail.ID) (*trail.Run, Summary, error) {
	return runs.Summarize(ctx, id)
}
func Summaries(ctx context.Context, runs *trail.Trail, limit int) ([]Summary, error) {
	return runs.Summaries(ctx, limit)
}
func SaveCosts(ctx context.Context, runs *trail.Trail, heads []trail.Head) error {
	return runs.NoteSpending(ctx, heads)
}
func Why(ctx context.Context, runs *trail.Trail, at gitops.Hash, path string, line int) (trail.Reason, error) {
	return runs.Why(ctx, at, path, line)
}
func Describe(ctx context.Context, runs *trail.Trail, name string) (*trail.Run, Details, error) {
	run, liveness, err := runs.Inspect(ctx, name)
	if err != nil {
		return nil, Details{}, err
	}
	details, err := run.Account(ctx, liveness)
	return run, details, err
}
