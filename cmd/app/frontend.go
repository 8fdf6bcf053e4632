package app

import (
	"context"
	"io"

	"gitbaton/agents/settings"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
)

// Frontend is how a use reaches the user. Its fields are in the order in which
// a run calls them, and all are optional.
type Frontend struct {
	// Clarify lets the user change a plan, and choose to run it in the background.
	Clarify func(ctx context.Context, draft *Draft, background bool) (bool, error)
	// Approve asks the user to grant what a run needs, and records that in the
	// settings. The engine refuses a run that still lacks an approval.
	Approve func(*settings.Settings, []settings.Approval) error
	// BeforeRun is given a run just before it goes on, to lower its cost cap.
	BeforeRun func(x *engine.Execution, background bool)
	// Watch starts showing a run in the foreground, until done is called.
	Watch func(*trail.Run) (host engine.Host, done func())
	// Decide asks the user about a step that waits for approval. Without it, or
	// with no decision, the run stays paused.
	Decide func(context.Context, *trail.Run, engine.Approval) (Decision, error)
	// AfterRun is given a run that has ended in the foreground, with the error
	// that kept it from recording that. Its own error keeps the run from landing.
	AfterRun func(state RunState, runErr error, willLand bool) error
	// HookOutput receives what the user's git hooks print during a landing.
	HookOutput io.Writer
}

func (f Frontend) approve(s *settings.Settings, asked []settings.Approval) error {
	if f.Approve == nil || len(asked) == 0 {
		return nil
	}
	return f.Approve(s, asked)
}

// StartWatching calls Watch, if there is one.
func (f Frontend) StartWatching(run *trail.Run) (host engine.Host, done func()) {
	if f.Watch == nil {
		return engine.Host{}, func() {}
	}
	return f.Watch(run)
}
