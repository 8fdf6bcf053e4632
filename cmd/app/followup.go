package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains/engine"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
)

// FollowUp holds the choices of a run that goes on from another. It has its
// parent's options, apart from these.
type FollowUp struct {
	Amendment engine.Amendment
	Mode      Mode
	// Verify replaces the parent's check, or adds one.
	Verify string
	// Approve names steps after which it pauses.
	Approve []string
	// Land lands it when it is done, and DryRun stops once there is a plan.
	Land, DryRun bool
	// By is who the record says replaced a handoff, or corrected a step.
	By trail.Speaker
}

// ErrNoText is the error of a follow-up with no text, where there is nothing to try again.
var ErrNoText = errors.New("say what is to be done, as in `git baton continue 'also handle an empty name'`")

// ContinueRequest asks one of a run's agents for more.
type ContinueRequest struct {
	// Run names the parent; by default this clone's last that is not a review.
	Run, Text string
	// Agent is an agent or a step; by default the last that changed code.
	Agent string
	FollowUp
}

// Continue starts a run on another's result, in which an agent gets the text and
// the steps that followed it run again. A run that has stopped within a group is
// resumed with the text instead, which keeps the work of every member.
func (a *App) Continue(ctx context.Context, request ContinueRequest, front Frontend) (Result, error) {
	text := strings.TrimSpace(request.Text)
	e, parent, err := a.findParent(ctx, request.Run)
	if err != nil {
		return Result{}, err
	}
	if result, handled, err := a.continueItems(ctx, parent, request, front); handled {
		return result, err
	}
	if text == "" {
		return Result{}, ErrNoText
	}
	run, err := e.Planner.Continue(parent, text, request.Agent)
	switch {
	case errors.Is(err, plan.ErrInGroup) && request.canResume(parent):
		resume := ResumeRequest{Run: string(parent.ID), Message: text, Step: request.Agent, Amendment: request.Amendment, Mode: request.Mode, By: request.By}
		return a.Resume(ctx, resume, front)
	case errors.Is(err, plan.ErrInGroup):
		return Result{}, fmt.Errorf("%w; finish that with `%s`, or run it anew with `git baton redo`", err, wayToFinish(parent))
	case err != nil:
		return Result{}, err
	}
	return a.Start(ctx, request.start(run), front)
}

// wayToFinish returns the command that takes a run past the group in which it has stopped.
func wayToFinish(run *trail.Run) string {
	if questions, _ := engine.Questions(run); len(questions) > 0 { // if they cannot be read, resuming says so
		return "git baton reply " + run.ID.Short() + " ANSWER"
	}
	return "git baton resume " + run.ID.Short()
}

// canResume reports whether resuming parent with the text does all that is asked.
func (f FollowUp) canResume(parent *trail.Run) bool {
	return !f.DryRun && !f.Land && f.Verify == "" && len(f.Approve) == 0 && slices.ContainsFunc(parent.Unfinished(), trail.Step.IsAgent)
}

// RedoRequest asks to run a chain again from one of its steps.
type RedoRequest struct {
	// Run names the parent, as in a ContinueRequest.
	Run, Step string
	// Text is told to the agents from there on.
	Text string
	// With holds the user's texts for handoffs, by name.
	With map[string]string
	FollowUp
}

// Redo starts a run that keeps another's steps before the named one.
func (a *App) Redo(ctx context.Context, request RedoRequest, front Frontend) (Result, error) {
	_, parent, err := a.findParent(ctx, request.Run)
	if err != nil {
		return Result{}, err
	}
	run, err := plan.Redo(parent, request.Step, strings.TrimSpace(request.Text), request.With)
	if err != nil {
		return Result{}, err
	}
	return a.Start(ctx, request.start(run), front)
}

func (a *App) findParent(ctx context.Context, name string) (*engine.Engine, *trail.Run, error) {
	e, err := a.Engine()
	if err != nil {
		return nil, nil, err
	}
	parent, err := e.Runs.FindParent(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	parent, err = e.AtRest(ctx, parent)
	return e, parent, err
}

func (f FollowUp) start(run plan.Request) StartRequest {
	run.Options = f.Amendment.Apply(run.Options)
	run.Options.Land = run.Options.Land || f.Land
	run.Verify, run.Approve, run.Line.By = f.Verify, f.Approve, f.By
	return StartRequest{Run: run, Mode: f.Mode, DryRun: f.DryRun}
}
