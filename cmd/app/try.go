package app

import (
	"cmp"
	"context"
	"fmt"

	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// TryRequest asks to run a command, or a shell, in the result of a run.
type TryRequest struct {
	// Run is named as in a DiffRequest. Step, if set, gives the files as that step left them.
	Run, Step string
	// Cwd is the folder to start in, from the root, if the result has it.
	Cwd string
	// Unconfined runs it outside the sandbox.
	Unconfined bool
	// Attach, if set, returns what a person runs there. It is called once all is ready.
	Attach func(trail.ID) tools.Attachment
	// Script is run otherwise, as a model's command is, and its output returned.
	Script string
	// Warn is told what the sandbox refused, and what the result lacks.
	Warn func(string)
}

// Tried is what came of trying a run, as --json prints it.
type Tried struct {
	Run      trail.ID      `json:"id"`
	Step     chains.StepID `json:"step,omitempty"`
	Commit   string        `json:"commit"`
	ExitCode int           `json:"exitCode"`
	// Edited is the files that were changed there, and Patch the file that keeps those edits.
	Edited []gitops.FileStat `json:"edited"`
	Patch  string            `json:"patch,omitempty"`
	// Output is the Script's, masked and shortened.
	Output string `json:"-"`
}

// Try runs a command in a worktree that holds a run's result and dependencies.
// The run stays as it is, and edits made there are saved as a patch, also with an error.
func (a *App) Try(ctx context.Context, request TryRequest, front Frontend) (Tried, error) {
	e, err := a.Engine()
	if err != nil {
		return Tried{}, err
	}
	tryout, step, err := a.findTryout(ctx, request)
	if err != nil {
		return Tried{}, err
	}
	if err := front.approve(e.Settings, e.TryApprovals(tryout)); err != nil {
		return Tried{}, err
	}
	tried := Tried{Run: tryout.Run.ID, Step: step, Commit: tryout.Commit.Hash.String(), Edited: []gitops.FileStat{}}
	edits, err := e.Try(ctx, tryout, func(w *tools.Workspace) (err error) {
		if request.Attach != nil {
			tried.ExitCode, err = w.Attach(ctx, request.Attach(tried.Run))
			return err
		}
		outcome, err := w.Shell(ctx, request.Script, 0)
		tried.ExitCode, tried.Output = outcome.ExitCode, outcome.Output
		return err
	})
	tried.Edited, tried.Patch = append(tried.Edited, edits.Files...), edits.Patch
	return tried, err
}

func (a *App) findTryout(ctx context.Context, request TryRequest) (tryout engine.Tryout, id chains.StepID, err error) {
	run, details, err := a.describeWork(ctx, request.Run)
	if err != nil {
		return tryout, "", err
	}
	tryout = engine.Tryout{Run: run, Commit: run.Tip(), Unconfined: request.Unconfined, Warn: request.Warn}
	if request.Step != "" {
		run, picked, err := audit.FindStep(ctx, run, details, request.Step)
		if err != nil {
			return tryout, "", err
		}
		step, committed := run.Step(picked.ID)
		if !committed {
			return tryout, "", noCommit(picked)
		}
		id, tryout.Run, tryout.Commit = step.ID, run, step.Commit
	} else if !run.Complete() {
		request.Warn(fmt.Sprintf("run %s is %s, so this is only what its finished steps left; --step gives another step's files", run.ID, details.Status))
	}
	folder, err := run.Repo.Lookup(tryout.Commit.Tree, cmp.Or(request.Cwd, "."))
	if err == nil && folder.Mode == gitops.ModeDir {
		tryout.Cwd = request.Cwd
	}
	return tryout, id, nil
}
