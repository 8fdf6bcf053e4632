package engine

import (
	"gitbaton/agents/session"
	"gitbaton/chains/list"
	"gitbaton/chains/redact"

	"context"
	"encoding/json"
	"errors"
	"fmt"

	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

// owner is written on a lease: all that is needed to commit its files after
// the process that held it was killed.
type owner struct {
	Run   trail.ID      `json:"run"`
	Step  chains.StepID `json:"step"`
	Agent string        `json:"agent,omitempty"`
	Title string        `json:"title,omitempty"`
	Base  string        `json:"base,omitempty"`
	Call  string        `json:"call,omitempty"`
	// Scratch marks a worktree whose files are no step's work.
	Scratch bool `json:"scratch,omitempty"`
	// User marks a worktree that was left for the user to resolve a conflict in.
	User bool `json:"user,omitempty"`
}

func (o owner) String() string {
	text, _ := json.Marshal(o) // strings cannot fail
	return string(text)
}

func parseOwner(text string) (o owner) {
	_ = json.Unmarshal([]byte(text), &o) // one that cannot be read matches no run
	return o
}

// Recover commits the work that killed runs left in their worktrees, and frees
// those. Every run does this as it starts.
func (e *Engine) Recover(ctx context.Context, pool *worktree.Pool) (err error) {
	own := e.salvage(ctx, pool, nil, func(other error) { err = errors.Join(err, other) })
	return errors.Join(own, err, e.removeSpentLayers(pool))
}

// salvage fails only for the run that is held; others' troubles go to warn.
func (e *Engine) salvage(ctx context.Context, pool *worktree.Pool, held *trail.Run, warn func(error)) error {
	leases, err := pool.Abandoned(ctx, func(text string) bool {
		who := parseOwner(text)
		if !who.Run.Valid() {
			return false
		}
		if who.User { // theirs for as long as the run exists
			tip, err := e.Repo.ReadRef(who.Run.Ref())
			return err == nil && tip.IsZero()
		}
		// A run that is being resumed salvages its own, and must find them free.
		liveness, err := e.Runs.Liveness(who.Run)
		return held != nil && who.Run == held.ID || err == nil && !liveness.Alive
	})
	for _, lease := range leases {
		who := parseOwner(lease.Owner())
		own := held != nil && who.Run == held.ID
		var failure error
		if own {
			failure = e.rescue(ctx, held, lease)
		} else {
			failure = e.rescueOther(ctx, lease)
		}
		if failure == nil {
			failure = lease.Release(ctx, worktree.Done{})
		} else {
			lease.Leave()
		}
		if failure == nil || errors.Is(failure, trail.ErrRunning) {
			continue
		}
		failure = fmt.Errorf("save the work of %s in %s: %w", who.Step, lease.Dir(), failure)
		if own {
			err = errors.Join(err, failure)
		} else {
			warn(failure)
		}
	}
	return err
}

func (e *Engine) rescueOther(ctx context.Context, lease *worktree.Lease) error {
	id := parseOwner(lease.Owner()).Run
	run, err := e.Runs.Reload(ctx, id)
	if errors.Is(err, gitops.ErrNotFound) {
		return nil // the user has removed the run
	} else if err != nil {
		return err
	}
	lock, err := run.Lock()
	if err != nil {
		return err
	}
	defer lock.Release()
	if run, err = e.Runs.Reload(ctx, id); err != nil {
		return err
	}
	return e.rescue(ctx, run, lease)
}

// rescue commits an abandoned worktree as its step, stopped.
func (e *Engine) rescue(ctx context.Context, run *trail.Run, lease *worktree.Lease) error {
	who := parseOwner(lease.Owner())
	prior, _ := run.Step(who.Step)
	if prior.Finished() || who.Scratch {
		return nil
	}
	base, err := e.Repo.ReadCommit(gitops.ParseHash(who.Base))
	if err != nil {
		return err
	}
	e.Repo.AwaitPruning()
	captured, err := e.captureAndSeal(ctx, run.ID, who.Step, lease)
	if err == nil {
		captured.Tree, err = e.withoutSetUp(savedSetUp(run, who.Step), captured.Tree)
	}
	if err != nil {
		return err
	}
	sifted, err := redact.Worktree(e.Repo, e.Models.Secrets(), run.ID, lease.Dir(), base.Tree, captured)
	if err != nil {
		return err
	}
	const reason = "its process died"
	work := trail.Work{
		Step:  trail.Step{ID: who.Step, Agent: who.Agent, Status: trail.Stopped, Error: reason, Usage: prior.Usage, Duration: prior.Duration, Call: who.Call},
		Title: who.Title, Parents: []gitops.Hash{base.Hash}, Before: base.Tree, After: sifted.Tree,
		Files: map[string]string{trail.ErrorFile: reason},
	}
	work.LeftOut = list.Distinct(append(leftPaths(sifted), e.stillLeftOut(prior.LeftOut, sifted.Tree)...))
	// The transcript knows of requests that no commit does.
	if spent := session.Spent(run.Transcript(who.Step)); spent.InputTotal() > prior.Usage.InputTotal() {
		work.Usage = spent
	}
	if err := addHistory(run, &work); err != nil {
		return err
	}
	step, err := e.commitWhole(run, work)
	if err != nil {
		return err
	}
	return run.Keep(step)
}
