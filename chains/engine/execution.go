package engine

import (
	"gitbaton/chains/audit"
	"gitbaton/chains/redact"

	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"gitbaton/agents/sandbox"
	"gitbaton/agents/spend"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

// Execution is a run that this process holds.
type Execution struct {
	*Engine
	Checked
	// Trail is the run, which changes as it goes.
	Trail *trail.Run

	options trail.Options
	lock    *trail.Lock
	host    Host
	pool    *worktree.Pool
	layers  *runLayers
	board   *board
	limit   *spend.Limit
	inbox   *inbox
	// slots bounds the steps that work at once; asking, the open questions.
	slots, asking *semaphore.Weighted
	sandbox       func() *sandbox.Host
	branchLog     func() (string, error)

	diffsMu sync.Mutex
	diffs   map[gitops.Hash]string
}

func (e *Engine) execution(run *trail.Run, lock *trail.Lock, checked Checked, options trail.Options) *Execution {
	redact.LearnCopied(e.Models, e.Repo.Dir, e.Settings.Worktree.Copy)
	return &Execution{
		Engine: e, Checked: checked, Trail: run, options: options, lock: lock,
		slots: semaphore.NewWeighted(int64(e.Settings.Run.Concurrency)), asking: semaphore.NewWeighted(1),
		inbox: openInbox(run), diffs: map[gitops.Hash]string{},
	}
}

// Options returns the run's options, as amended.
func (x *Execution) Options() trail.Options { return x.options }

// Release gives the run up, for any process to resume.
func (x *Execution) Release() { x.lock.Release() }

// Accept fails unless the run's approvals are granted, and then stores its
// amended options, which hold for any process that resumes it.
func (x *Execution) Accept() error {
	if err := x.Planner.CheckApproved(x.Approvals); err != nil {
		return err
	}
	return x.saveOptions()
}

// Run carries the run on until it is done or can go no further. How it ended
// is in the summary. An error means that it could not record or read that, and
// a summary that comes with one says that it failed.
func (x *Execution) Run(ctx context.Context, host Host) (audit.Summary, error) {
	var err error
	if !x.Trail.Complete() {
		if err := x.Accept(); err != nil {
			return audit.Summary{}, err
		}
		err = x.carryOut(ctx, host)
	}
	summary, readErr := audit.Summarize(x.Trail, trail.Liveness{})
	err = errors.Join(err, readErr)
	if err != nil {
		reason := err.Error()
		summary.Status, summary.Error = trail.Failed, &reason
	}
	return summary, err
}

func (x *Execution) carryOut(ctx context.Context, host Host) error {
	x.host, x.pool = host, x.Pool()
	defer x.pool.Close()
	x.board = &board{lock: x.lock, onEvent: host.OnEvent, steps: map[chains.StepID]trail.Activity{}, warned: map[string]bool{}, stale: true}
	x.board.publish()
	x.layers = x.openLayers(x.pool, x.Trail.ID)
	defer x.closeLayers()
	for _, warning := range x.Warnings {
		x.board.warn("%s", warning)
	}

	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)
	watching.Go(func() { x.watch(ctx, cancel) })
	x.sandbox = sync.OnceValue(x.confinement)
	x.branchLog = sync.OnceValues(func() (string, error) { return x.readBranchLog(ctx) })

	if err := x.salvage(ctx, x.pool, x.Trail, func(err error) { x.board.warn("%v", err) }); err != nil {
		return err
	}
	if err := x.Trail.ClearEntryErrors(); err != nil {
		return err
	}
	x.limit = host.Limit
	if x.limit == nil {
		x.limit = x.ownLimit()
	}
	err := (&flow{Execution: x, outputs: map[string]output{}}).run(ctx)
	if err == nil {
		return x.Trail.Finish()
	}
	if _, recorded := errors.AsType[halted](err); recorded {
		return nil
	}
	return err
}

// watch publishes progress, and ends the run when told to or out of time.
func (x *Execution) watch(ctx context.Context, cancel context.CancelCauseFunc) {
	tick := time.NewTicker(50 * time.Millisecond)
	defer tick.Stop()
	for started := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		x.board.publish()
		if x.inbox.stopRequested() {
			cancel(errors.New("stopped with `git baton stop`"))
		} else if x.host.Timeout > 0 && time.Since(started) >= x.host.Timeout {
			cancel(pause{fmt.Sprintf("the time limit of %s has passed", x.host.Timeout)})
		}
	}
}

// pause is an error after which the run can go on once the user has acted.
type pause struct{ reason string }

func (p pause) Error() string { return p.reason }

// halted is a step or an entry that did not finish, and whose commit says why.
type halted struct{ step trail.Step }

func (h halted) Error() string { return string(h.step.ID) + ": " + h.step.Error }

// outcome tells what an error makes of a step, and in which words.
func outcome(ctx context.Context, err error) (trail.Status, string) {
	if err == nil {
		return trail.Done, ""
	}
	status := trail.Failed
	if ctx.Err() != nil {
		status, err = trail.Stopped, context.Cause(ctx)
	}
	if p, ok := errors.AsType[pause](err); ok {
		return trail.Paused, p.reason
	}
	if reached, ok := errors.AsType[*spend.CapError](err); ok {
		return trail.Paused, reached.Error()
	}
	if errors.Is(err, context.Canceled) {
		return status, "interrupted"
	}
	return status, err.Error()
}

// yield gives up a step's slot while it waits for children or for an answer,
// so that waiting steps never starve working ones.
func (x *Execution) yield(wait func()) {
	x.slots.Release(1)
	// Even when cancelled: the step releases a slot as it ends.
	defer x.slots.Acquire(context.Background(), 1) //nolint:errcheck // that context never ends
	wait()
}
