package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/share"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

// Correct gives text to the unfinished agents of a resumed run and to those that wait beside
// them, or to the one with the given name, and reports whether there was any. It goes on the record.
func (x *Execution) Correct(ctx context.Context, by trail.Speaker, name, text string) (corrected bool, err error) {
	text = x.engine.Models.Mask(strings.TrimSpace(text))
	if text == "" {
		return false, errors.New("the text is empty")
	}
	if err := errors.Join(x.engine.Planner.CheckApproved(x.Approvals), x.engine.recoverOwn(ctx, x.Trail)); err != nil {
		return false, err
	}
	var others []string
	groups := x.offeredUnstarted(ctx)
	for _, unfinished := range x.Trail.Unfinished() {
		declared, _ := x.Trail.Chain.At(unfinished.ID.Position())
		switch {
		case unfinished.IsAgent() && (name == "" || unfinished.ID.GoesBy(name)):
			corrected, err = true, errors.Join(err, step.Correct(x.Trail, unfinished.ID, by, text))
			groups = append(groups, unfinished.ID.Position().Parent())
		case unfinished.IsAgent() || unfinished.IsCommand() && unfinished.Status == trail.Failed && declared != nil && !trail.IsCheck(declared):
			others = append(others, string(unfinished.ID))
		}
	}
	for _, group := range list.Distinct(groups) {
		if name == "" && x.mayHaveWaiting(group) {
			corrected, err = true, errors.Join(err, x.Trail.Instruct(group, by, "Correct the steps that are yet to start", text))
		}
	}
	if corrected || name == "" && len(others) == 0 {
		return corrected, err
	}
	return false, fmt.Errorf("run %s has no such unfinished agent to correct%s; `git baton continue %s TEXT` gives more work to one that has finished",
		x.Trail.ID, unfinishedList(others), x.Trail.ID.Short())
}

// mayHaveWaiting reports whether there is a group at a position whose members may not all have started.
func (x *Execution) mayHaveWaiting(position chains.Position) bool {
	switch entry := x.Trail.Chain.EntryAt(position); {
	case entry == nil:
		return false
	case entry.Group != nil:
		return len(x.Trail.Members(position)) < len(entry.Group.Members())
	default:
		return entry.FanOut != nil && entry.FanOut.Step.Sh == ""
	}
}

// offeredUnstarted returns the fan-out that is offered to shards, if it has an item of which the run knows no attempt.
func (x *Execution) offeredUnstarted(ctx context.Context) []chains.Position {
	run := x.Trail
	seen, err := share.LastSeen(ctx, run.Repo, run.ID)
	offer := seen.Offer
	fanOut := run.Chain.FanOutAt(offer.FanOut)
	if err != nil || offer.Base() != run.Tip().Hash || fanOut == nil { // one that cannot be read is reported at its fan-out
		return nil
	}
	for _, item := range offer.Items {
		if _, known := run.Step(offer.FanOut.In(chains.Declared, item).Step(fanOut.Step.Name())); !known {
			return []chains.Position{offer.FanOut}
		}
	}
	return nil
}

func unfinishedList(ids []string) string {
	if len(ids) == 0 {
		return ""
	}
	return " (unfinished: " + trail.ShortList(ids) + ")"
}

// steering returns what gives a step each of the user's messages once: its
// corrections, and what is sent while it runs.
func (x *Execution) steering(id chains.StepID) func() []string {
	corrections, sent := step.Corrections(x.Trail, id), x.inbox.subscribe(id)
	return func() (texts []string) {
		texts, corrections = corrections, nil
		return append(texts, sent()...)
	}
}
