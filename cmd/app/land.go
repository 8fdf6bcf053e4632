package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gitbaton/agents/settings"
	"gitbaton/chains/engine"
	"gitbaton/chains/land"
	"gitbaton/chains/redact"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// LandRequest asks to bring a finished run onto its branch.
type LandRequest struct {
	// Run names it; by default this clone's newest that is not a review.
	Run string
	// Step names a member of a pick to take in place of the one that was kept.
	Step string
	// Paths, from the root, limit the landing to those files and folders.
	Paths []string
	// Squash makes one commit in place of the run's. If it is nil, land.squash decides, and a
	// record that tells of uncommitted work is squashed too.
	Squash *bool
	// Branch replaces the run's own, and Message the last commit's.
	Branch, Message string
	// Split, if above 0, makes at most so many new branches, each with a part of the run. Branch then starts their names.
	Split int
	// Edit opens the message in the user's editor.
	Edit bool
	// Force lands work that is not ready.
	Force bool
	// Resolve gives a conflict, or a merge that fails its check, to the resolver.
	// Amendment may give that a model, and the run a higher cap.
	Resolve   bool
	Amendment engine.Amendment
	// NoCheck passes over the run's checks, and NoVerify over the user's hooks.
	NoCheck, NoVerify bool
	// Confirm, if set, asks the user first. Its error refuses the landing.
	Confirm func(*trail.Run, []gitops.FileStat) error
}

// Land lands a run, with the user's hooks and signing. The id comes with an
// error too, if the run was found.
func (a *App) Land(ctx context.Context, request LandRequest, front Frontend) (trail.ID, land.Result, error) {
	_, run, err := a.find(ctx, request.Run, (*trail.Trail).FindLandable)
	if err != nil {
		return "", land.Result{}, err
	}
	// An unfinished run is refused by landing, and is not worth a question.
	if request.Confirm != nil && (run.Complete() || request.Step != "") {
		changes, err := run.DiffStat(ctx)
		if err == nil {
			changes = slices.DeleteFunc(changes, func(file gitops.FileStat) bool { return !gitops.Selects(request.Paths, file.Path) })
			err = request.Confirm(run, changes)
		}
		if err != nil {
			return run.ID, land.Result{}, err
		}
	}
	if request.Squash == nil {
		s, err := a.Settings()
		if err != nil {
			return run.ID, land.Result{}, err
		}
		request.Squash = squashOf(s)
	}
	l := &lander{run: run, request: request, front: front, engine: a.Engine}
	landed, err := l.land(ctx)
	return run.ID, landed, err
}

// landFinished lands a run that this process has just finished, and still holds.
func landFinished(ctx context.Context, e *engine.Engine, x *engine.Execution, front Frontend) (land.Result, error) {
	request := LandRequest{Squash: squashOf(e.Settings)}
	l := &lander{run: x.Trail, request: request, front: front, held: x, engine: func() (*engine.Engine, error) { return e, nil }}
	return l.land(ctx)
}

// squashOf returns land.squash as a LandRequest has it. Only the flag can ask for a record that is private.
func squashOf(s *settings.Settings) *bool {
	if s.Land.Squash {
		return new(true)
	}
	return nil
}

// lander joins a landing, which runs nothing, to the engine, which runs its
// checks and its resolver. A landing that needs neither opens no engine.
type lander struct {
	run     *trail.Run
	request LandRequest
	front   Frontend
	engine  func() (*engine.Engine, error)
	// held is the run, if the caller has taken it.
	held *engine.Execution
	// open is set while the resolver works, whose checks share it.
	open *engine.Landing
}

func (l *lander) land(ctx context.Context) (land.Result, error) {
	asked := l.request
	request := land.Request{
		Branch: asked.Branch, Step: asked.Step, Paths: asked.Paths, Message: asked.Message, Edit: asked.Edit,
		Force: asked.Force, NoVerify: asked.NoVerify, NoCheck: asked.NoCheck, HookOutput: l.front.HookOutput, Split: asked.Split,
	}
	if asked.Squash != nil {
		request.Squash, request.KeepRecord = *asked.Squash, !*asked.Squash
	}
	if owner := engine.ChecksOwner(l.run); owner != nil {
		request.Check, request.Files, request.AlwaysCheck = l.check, l.files, owner != l.run
	}
	if asked.Resolve {
		request.Resolve = l.resolve
	}
	if asked.Split == 0 || request.Check == nil || asked.NoCheck || !l.run.Complete() {
		return land.Run(ctx, l.run, request)
	}
	// Every part is checked, so the run is taken once for all of them.
	var landed land.Result
	err := l.withEngine(ctx, nil, func(ctx context.Context, _ *engine.Landing) (err error) {
		landed, err = land.Run(ctx, l.run, request)
		return err
	})
	return landed, err
}

func (l *lander) check(ctx context.Context, tree gitops.Hash) (failure, err error) {
	err = l.withEngine(ctx, nil, func(ctx context.Context, landing *engine.Landing) (err error) {
		failure, err = landing.Check(ctx, tree)
		return err
	})
	if errors.Is(err, engine.ErrNoCheckRan) {
		return nil, land.ErrCannotCheck
	}
	return failure, err
}

func (l *lander) files(ctx context.Context, head gitops.Commit) (gitops.Hash, error) {
	e, err := l.engine()
	if err != nil {
		return gitops.Hash{}, err
	}
	work, err := redact.Snapshot(ctx, e.Repo, e.Models.Secrets(), head)
	return work.Tree, err
}

func (l *lander) resolve(ctx context.Context, conflict land.Conflict) (resolver trail.Step, err error) {
	err = l.withEngine(ctx, l.front.BeforeRun, func(ctx context.Context, landing *engine.Landing) (err error) {
		resolver, err = landing.Resolve(ctx, engine.LandingConflict(conflict))
		return err
	})
	if resolver.ID == "" || resolver.Finished() || ctx.Err() != nil {
		return resolver, err
	}
	return resolver, &trail.Refusal{
		Reason: fmt.Sprintf("the resolver did not merge run %s with %s: %s", l.run.ID, conflict.Branch, resolver.Error),
		Remedy: fmt.Sprintf("Nothing was changed. `git baton diff %s --step %s` shows how far it got; without --resolve, `land` says how to merge by hand.", l.run.ID.Short(), resolver.ID),
	}
}

// withEngine takes the run, with the user's approval if it is another's, and shows its progress during use.
// onTaking, if set, may lower the cap of a run that the caller did not hold.
func (l *lander) withEngine(ctx context.Context, onTaking func(*engine.Execution, bool), use func(context.Context, *engine.Landing) error) error {
	if l.open != nil {
		return use(ctx, l.open)
	}
	e, err := l.engine()
	if err == nil {
		err = l.approve(ctx, e)
	}
	if err != nil {
		return err
	}
	x := l.held
	if x == nil {
		if x, err = e.Resume(ctx, l.run, l.request.Amendment); err != nil {
			return err
		}
		defer x.Release()
		if onTaking != nil {
			onTaking(x, false)
		}
	}
	host, done := l.front.StartWatching(x.Trail)
	defer done()
	ctx, landing, err := x.OpenLanding(ctx, host)
	if err != nil {
		return err
	}
	defer landing.Close()
	l.open = landing
	defer func() { l.open = nil }()
	return use(ctx, landing)
}

func (l *lander) approve(ctx context.Context, e *engine.Engine) error {
	approvals, err := engine.LandingApprovals(ctx, l.run)
	if err == nil {
		err = l.front.approve(e.Settings, approvals)
	}
	if err != nil {
		return err
	}
	return e.Planner.CheckApproved(approvals)
}

// Undo takes back the last landing made from this checkout, and with force one that has been pushed.
func (a *App) Undo(ctx context.Context, force bool) (land.Undone, error) {
	repo, err := a.Repo()
	if err != nil {
		return land.Undone{}, err
	}
	return land.Undo(ctx, repo, force)
}

// AcceptMemory merges what the named run learnt into the checkout's files.
func (a *App) AcceptMemory(ctx context.Context, name string) (land.Accepted, error) {
	_, run, err := a.find(ctx, name, (*trail.Trail).FindOwn)
	if err != nil {
		return land.Accepted{}, err
	}
	return land.AcceptMemory(ctx, run)
}
