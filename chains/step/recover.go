package step

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"gitbaton/agents/models"
	"gitbaton/agents/session"
	"gitbaton/agents/settings"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

// Worktrees is a repository's pool of worktrees, with the dependency layers
// that its runs keep there.
type Worktrees struct {
	Pool     *worktree.Pool
	Repo     *gitops.Repo
	Runs     *trail.Trail
	Settings *settings.Settings
	Models   *models.Registry
}

// owner is written on a lease: all that is needed to commit its files after
// the process that held it was killed.
type owner struct {
	Run   trail.ID      `json:"run"`
	Step  chains.StepID `json:"step"`
	Agent string        `json:"agent,omitempty"`
	Title string        `json:"title,omitempty"`
	Base  string        `json:"base,omitempty"`
	Call  string        `json:"call,omitempty"`
	// Shard is set if a worker on that shard held it.
	Shard trail.Shard `json:"shard,omitzero"`
	// Scratch marks a worktree whose files are no step's work.
	Scratch bool `json:"scratch,omitempty"`
	// Try marks a scratch worktree in which the user may edit the files of Base.
	Try bool `json:"try,omitempty"`
	// Keep says that the step's branch stays once the step has finished.
	Keep bool `json:"keep,omitempty"`
	// User marks a worktree that was left for the user to resolve a conflict in.
	User bool `json:"user,omitempty"`
}

func (o owner) String() string {
	text, _ := json.Marshal(o) // strings cannot fail
	return string(text)
}

// keptAt returns where the branch of the owner's step stays, or zero if it goes.
func (o owner) keptAt(step trail.Step) gitops.Hash {
	if !o.Keep || !step.Finished() {
		return gitops.Hash{}
	}
	return step.Commit.Hash
}

func parseOwner(text string) (o owner) {
	_ = json.Unmarshal([]byte(text), &o) // one that cannot be read matches no run
	return o
}

// Recover commits the work that killed runs left in their worktrees, and frees
// those. held is the run that the caller has locked, if any. Failures with
// other runs go to warn. Edits left in a killed `try` become a patch, which tell
// announces; where it is nil, they stay for a caller that has someone to tell.
func (w *Worktrees) Recover(ctx context.Context, held *trail.Run, warn func(error), tell func(string)) error {
	isHeld := func(who owner) bool {
		return held != nil && who.Run == held.ID && who.Shard == held.Trail.Shard && !who.Try
	}
	leases, err := w.Pool.Abandoned(ctx, func(text string) bool {
		who := parseOwner(text)
		if !who.Run.Valid() {
			return false
		}
		if who.Try {
			return tell != nil
		}
		if who.User { // theirs for as long as the run exists
			tip, err := w.Repo.ReadRef(who.Run.Ref())
			return err == nil && tip.IsZero()
		}
		// A run that is being resumed recovers its own, and must find them free.
		liveness, err := w.Runs.OfShard(who.Shard).Liveness(who.Run)
		return isHeld(who) || err == nil && !liveness.Alive
	})
	for _, lease := range leases {
		who := parseOwner(lease.Owner())
		var step trail.Step
		var failure error
		switch {
		case who.Try:
			failure = w.saveAbandonedTry(ctx, who, lease, tell)
		case isHeld(who):
			step, failure = w.commitAbandoned(ctx, held, who, lease)
		default:
			step, failure = w.lockAndCommit(ctx, who, lease)
		}
		if failure == nil {
			failure = lease.Release(ctx, worktree.Done{KeepBranchAt: who.keptAt(step)})
		} else {
			lease.Leave()
		}
		if failure == nil || errors.Is(failure, trail.ErrRunning) {
			continue
		}
		failure = fmt.Errorf("save the work of %s in %s: %w", who.Step, lease.Dir(), failure)
		if isHeld(who) {
			err = errors.Join(err, failure)
		} else {
			warn(failure)
		}
	}
	return err
}

func (w *Worktrees) lockAndCommit(ctx context.Context, who owner, lease *worktree.Lease) (trail.Step, error) {
	runs := w.Runs.OfShard(who.Shard)
	run, err := runs.Reload(ctx, who.Run)
	if errors.Is(err, gitops.ErrNotFound) {
		return trail.Step{}, nil // the user has removed the run
	} else if err != nil {
		return trail.Step{}, err
	}
	lock, err := run.Lock()
	if err != nil {
		return trail.Step{}, err
	}
	defer lock.Release()
	if run, err = runs.Reload(ctx, who.Run); err != nil {
		return trail.Step{}, err
	}
	return w.commitAbandoned(ctx, run, who, lease)
}

// abandoned returns the files of a killed process's worktree, and the commit that they began as.
func (w *Worktrees) abandoned(run *trail.Run, who owner, lease *worktree.Lease) (*checkout, gitops.Commit, error) {
	base, err := w.Repo.ReadCommit(gitops.ParseHash(who.Base))
	if err != nil {
		return nil, base, err
	}
	files := &checkout{run: run, id: who.Step, models: w.Models, layers: w.layers(run), lease: lease, given: base.Tree, written: true}
	_ = readLocal(run.LocalFile(who.Step, setUpSuffix), &files.setUp) // most setups change nothing, and leave no file
	return files, base, nil
}

// commitAbandoned commits a worktree as its step, stopped, unless the step had finished. It returns the step.
func (w *Worktrees) commitAbandoned(ctx context.Context, run *trail.Run, who owner, lease *worktree.Lease) (trail.Step, error) {
	prior, _ := run.Step(who.Step)
	if prior.Finished() || who.Scratch {
		return prior, nil
	}
	files, base, err := w.abandoned(run, who, lease)
	if err != nil {
		return prior, err
	}
	captured, err := files.finalCapture(ctx)
	if err != nil {
		return prior, err
	}
	step, err := files.commit(trail.Work{
		Step: trail.Step{
			ID: who.Step, Agent: who.Agent, Status: trail.Stopped, Error: "its process died", Call: who.Call,
			Usage: usageSoFar(run, who.Step), Duration: prior.Duration, LeftOut: prior.LeftOut,
		},
		Title: who.Title, Parents: []gitops.Hash{base.Hash}, Before: base.Tree, Files: map[string]string{},
	}, captured)
	if err != nil {
		return prior, err
	}
	return step, run.Keep(step)
}

// usageSoFar returns what a step's earlier attempts used. After a kill, its
// transcript knows of requests that no commit does.
func usageSoFar(run *trail.Run, id chains.StepID) models.Usage {
	prior, _ := run.Step(id)
	if spent := session.Spent(run.Transcript(id)); spent.InputTotal() > prior.Usage.InputTotal() {
		return spent
	}
	return prior.Usage
}
