package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/redact"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Peek reads what a run's steps have in their worktrees: all, or only the one named.
func (e *Engine) Peek(ctx context.Context, run *trail.Run, only chains.StepID) ([]step.Uncommitted, error) {
	redact.LearnCopied(e.Models, e.Repo.Dir, e.Settings.Worktree.Copy)
	pool := e.Pool()
	defer pool.Close()
	return e.worktrees(pool).Peek(ctx, run, only)
}

// Tryout is commands to run in a commit of a run, as an sh step's would be.
type Tryout struct {
	Run    *trail.Run
	Commit gitops.Commit
	// Cwd is the folder that they start in, from the root.
	Cwd string
	// Unconfined runs them outside the sandbox.
	Unconfined bool
	// Warn is told what the sandbox refused.
	Warn func(string)
}

// TryApprovals lists what the user has yet to grant for a tryout. It is what a
// command of the run would need: the code runs with the same files and network.
func (e *Engine) TryApprovals(tryout Tryout) []settings.Approval {
	asked := e.Settings.Approvals(settings.ApproveProject, settings.ApproveCopy, settings.ApproveKeep, settings.ApproveNetwork)
	if !tryout.Run.Trail.IsOwn(tryout.Run.ID) {
		where := "in the sandbox"
		if tryout.Unconfined || e.Settings.Sandbox.Off {
			where = "with all your rights"
		}
		what := fmt.Sprintf("run the code of %s %s, which was made in another clone (commit %s)", tryout.Run.ID, where, tryout.Commit.Hash)
		asked = append(asked, settings.NewApproval("run", what))
	}
	return slices.DeleteFunc(asked, e.Settings.Approved)
}

// Try calls use with the tools of a worktree that holds the tryout's commit and
// its dependencies, and saves the edits made there. The run stays as it is.
func (e *Engine) Try(ctx context.Context, tryout Tryout, use func(*tools.Workspace) error) (step.Edits, error) {
	if err := e.Planner.CheckApproved(e.TryApprovals(tryout)); err != nil {
		return step.Edits{}, err
	}
	chosen := *e.Settings
	chosen.Sandbox.Off = chosen.Sandbox.Off || tryout.Unconfined
	if _, err := plan.DetectSandbox(&chosen); err != nil {
		return step.Edits{}, err
	}
	redact.LearnCopied(e.Models, e.Repo.Dir, e.Settings.Worktree.Copy)
	worktrees := e.worktrees(e.Pool())
	defer worktrees.Pool.Close()
	runner := &step.Runner{
		Run: tryout.Run, Options: trail.Options{Unlisted: true}, Settings: &chosen, Models: e.Models, Planner: e.Planner, Agents: e.Agents,
		Worktrees: worktrees, Report: warnings(tryout.Warn),
	}
	// Any number of tryouts may be open at once, each with dependencies of its own.
	position := chains.Position("try" + strings.ToLower(rand.Text()[:8]))
	spec := step.Spec{Position: position, Step: &chains.Step{Sh: "try", Cwd: tryout.Cwd}, Base: tryout.Commit, Depth: e.depth}
	edits, err := runner.Try(ctx, spec, use)
	return edits, errors.Join(err, worktrees.RemoveUnusedLayers())
}

// warnings is a [step.Reporter] for commands that are not shown as steps.
type warnings func(string)

func (warnings) Started(trail.Activity)                     {}
func (warnings) Changed(trail.Activity)                     {}
func (warnings) Ended(trail.Activity, trail.Status, string) {}
func (w warnings) Notice(_ trail.Activity, text string)     { w(text) }
func (w warnings) Warn(format string, args ...any)          { w(fmt.Sprintf(format, args...)) }
