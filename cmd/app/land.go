package app

import (
	"context"

	"gitbaton/chains/land"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// LandRequest asks to bring a finished run onto its branch.
type LandRequest struct {
	// Run names it; by default this clone's newest that is not a review.
	Run     string
	Options land.Request
	// Confirm, if set, asks the user first. Its error refuses the landing.
	Confirm func(*trail.Run, []gitops.FileStat) error
}

// Land lands a run, with the user's hooks and signing. The id comes with an
// error too, if the run was found.
func (a *App) Land(ctx context.Context, request LandRequest) (trail.ID, land.Result, error) {
	_, run, err := a.find(ctx, request.Run, (*trail.Trail).FindLandable)
	if err != nil {
		return "", land.Result{}, err
	}
	// An unfinished run is refused by landing, and is not worth a question.
	if request.Confirm != nil && run.Complete() {
		changes, err := run.DiffStat(ctx)
		if err == nil {
			err = request.Confirm(run, changes)
		}
		if err != nil {
			return run.ID, land.Result{}, err
		}
	}
	landed, err := land.Run(ctx, run, request.Options)
	return run.ID, landed, err
}

// Undo takes back the last landing made from this checkout.
func (a *App) Undo(ctx context.Context) (land.Undone, error) {
	repo, err := a.Repo()
	if err != nil {
		return land.Undone{}, err
	}
	return land.Undo(ctx, repo)
}

// AcceptMemory merges what the named run learnt into the checkout's files.
func (a *App) AcceptMemory(ctx context.Context, name string) (land.Accepted, error) {
	_, run, err := a.find(ctx, name, (*trail.Trail).FindOwn)
	if err != nil {
		return land.Accepted{}, err
	}
	return land.AcceptMemory(ctx, run)
}
