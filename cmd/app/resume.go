package app

import (
	"context"
	"errors"
	"fmt"

	"gitbaton/chains"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
)

// ResumeRequest asks to go on with a run that is not running.
type ResumeRequest struct {
	// Run names it; by default the last.
	Run       string
	Amendment engine.Amendment
	Mode      Mode
	// Message answers the open question, which Step picks where several ask. With neither
	// Step nor Reply, it answers all the items of a fan-out.
	// Without a question it corrects the unfinished steps, unless Reply insists on one.
	Message, Step string
	Reply         bool
	// With holds the user's texts for handoffs, by name, where the run waits for approval.
	With map[string]string
	// By is who the record says gave the approval, the choice or the correction.
	By trail.Speaker

	// approves, if set, is the only step whose approval the user has given.
	approves chains.StepID
}

// Resume takes a run, has it approved, gives it the message, and carries it on.
// The Result says how far it got, also with an error.
func (a *App) Resume(ctx context.Context, request ResumeRequest, front Frontend) (Result, error) {
	e, err := a.Engine()
	if err != nil {
		return Result{}, err
	}
	run, err := findToResume(ctx, e.Runs, request.Run, request.Amendment.Sharing.Remote)
	if err != nil {
		return Result{}, err
	}
	e, err = engineFor(e, run.Options.Folder)
	if err != nil {
		return Result{Refused: run.ID}, err
	}
	x, err := e.Resume(ctx, run, request.Amendment)
	if err != nil {
		return Result{Refused: run.ID}, err
	}
	err = front.approve(e.Settings, x.Approvals)
	if err == nil {
		err = request.deliver(ctx, x)
	}
	if err != nil {
		x.Release()
		return Result{Refused: run.ID}, err
	}
	return a.driveAndConsult(ctx, e, x, request.Mode, front)
}

// deliver gives the run what the user has to say: an approval, an answer or a correction.
func (r ResumeRequest) deliver(ctx context.Context, x *engine.Execution) error {
	id := x.Trail.ID
	sample, err := x.Trail.AwaitedSample()
	if err != nil {
		return err
	}
	if sample != nil && !r.Reply && len(r.With) == 0 {
		return x.GoOnAfterSample(sample, r.Message)
	}
	awaited, waits, err := engine.Awaited(x.Trail)
	switch {
	case err != nil:
		return err
	case r.approves != "" && r.approves != awaited.Step:
		return fmt.Errorf("run %s has gone on meanwhile; see `git baton status %s`", id, id.Short())
	case waits && (r.Message != "" || r.Reply):
		return fmt.Errorf("run %s waits for your approval of %s, and a text could mean yes or no\n"+
			"Approve it with `git baton resume %[3]s`, or send it back with `git baton continue %[3]s --agent %[2]s TEXT`", id, awaited.Step, id.Short())
	case waits:
		return x.Approve(awaited, r.By, r.With)
	case len(r.With) > 0:
		return fmt.Errorf("run %s waits for no approval; to replace a handoff, use `git baton redo %s STEP --with NAME=FILE`", id, id.Short())
	case r.Message == "" && !r.Reply:
		return nil
	}
	questions, err := engine.Questions(x.Trail)
	switch {
	case err != nil:
		return err
	case !r.Reply && r.Step == "" && len(questions) > 0 && questions[0].FanOut != "":
		return x.ReplyToItems(r.By, questions[0].FanOut, r.Message)
	case r.Reply || len(questions) > 0:
		return x.Reply(r.By, r.Step, r.Message)
	case x.Trail.Complete():
		return fmt.Errorf("run %s is done and takes no more messages; follow it up with `git baton continue %s TEXT`", id, id.Short())
	}
	corrected, err := x.Correct(ctx, r.By, r.Step, r.Message)
	switch {
	case corrected || err != nil:
		return err
	case r.Mode.Background:
		return errors.New("no agent of the run is under way; resume it without a message, and then steer it")
	}
	x.Tell(r.Message)
	return nil
}
