package app

import (
	"context"
	"errors"
	"fmt"

	"gitbaton/chains/engine"
)

// ResumeRequest asks to go on with a run that is not running.
type ResumeRequest struct {
	// Run names it; by default the last.
	Run       string
	Amendment engine.Amendment
	Mode      Mode
	// Message answers the open question, which Step picks where several ask.
	// Without a question it steers the run, unless Reply insists on one.
	Message, Step string
	Reply         bool
}

// Resume takes a run, has it approved, gives it the message, and carries it on.
// The Result says how far it got, also with an error.
func (a *App) Resume(ctx context.Context, request ResumeRequest, front Frontend) (Result, error) {
	e, err := a.Engine()
	if err != nil {
		return Result{}, err
	}
	run, err := e.Runs.FindResumable(ctx, request.Run)
	if err != nil {
		return Result{}, err
	}
	x, err := e.Resume(ctx, run, request.Amendment)
	if err != nil {
		return Result{Refused: run.ID}, err
	}
	err = front.approve(e.Settings, x.Approvals)
	if err == nil {
		err = request.deliver(x)
	}
	if err != nil {
		x.Release()
		return Result{Refused: run.ID}, err
	}
	return drive(ctx, e, x, request.Mode, front)
}

func (r ResumeRequest) deliver(x *engine.Execution) error {
	if r.Message == "" && !r.Reply {
		return nil
	}
	questions, err := engine.Questions(x.Trail)
	switch {
	case err != nil:
		return err
	case r.Reply || len(questions) > 0:
		return x.Reply(r.Step, r.Message)
	case x.Trail.Complete():
		return fmt.Errorf("run %s is done and takes no more messages; start a new run", x.Trail.ID)
	case r.Mode.Background:
		return errors.New("resume it without message, and then steer it")
	}
	x.Tell(r.Message)
	return nil
}
