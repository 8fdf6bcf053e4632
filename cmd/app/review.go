package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"gitbaton/agents/settings"
	"gitbaton/agents/spend"
	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks"
	"gitbaton/hooks/review"
	"gitbaton/hooks/review/policy"
	"gitbaton/hooks/review/ranges"
	"gitbaton/hooks/store"
)

// ReviewRequest asks for a review under the policy of a hook.
type ReviewRequest struct {
	Hook   string
	Ranges []ranges.Range
	// Push, if set, has its tags, runs and notes scanned for secrets as well.
	Push    ranges.Push
	Options review.Options
	// PolicyFrom, if set, is the revision whose definitions replace the checkout's.
	PolicyFrom string
	// DryRun stops at the plan for the first range, if that needs a run.
	DryRun bool
	// OnReport, if set, is given each report as soon as it is ready, and Warn what stops nothing.
	OnReport func(review.Report)
	Warn     func(string)
}

// Review has the gate review commits, or for a dry run returns its plan. Of the
// Frontend it uses Approve and Watch: a review asks nothing else, and never lands.
func (a *App) Review(ctx context.Context, request ReviewRequest, front Frontend) (review.Outcome, *plan.Plan, error) {
	e, cleanUp, err := a.policyEngine(request.PolicyFrom)
	defer cleanUp()
	if err != nil {
		return review.Outcome{}, nil, err
	}
	if request.PolicyFrom != "" {
		from, err := ranges.Resolve(e.Repo, request.PolicyFrom)
		if err != nil {
			return review.Outcome{}, nil, err
		}
		request.Options.PolicyTree = from.Tree
	}
	gate := review.NewGate(e, request.Hook, request.Options, review.Host{
		OnReport: request.OnReport, Warn: request.Warn,
		Begin: func(ctx context.Context, planned *plan.Plan) (*engine.Execution, error) {
			return begin(ctx, e, planned, front)
		},
		Drive: func(ctx context.Context, x *engine.Execution, limit *spend.Limit, timeout time.Duration) (audit.Summary, error) {
			result, err := drive(ctx, e, x, Mode{Timeout: timeout}, Frontend{Watch: func(run *trail.Run) (engine.Host, func()) {
				host, done := front.StartWatching(run)
				return engine.Host{OnEvent: host.OnEvent, Limit: limit}, done
			}})
			return result.Summary, err
		},
	})
	defer gate.Close(ctx)
	if request.DryRun {
		if planned, err := gate.Plan(ctx, request.Ranges[0]); err != nil || planned != nil {
			return review.Outcome{}, planned, err
		}
	}
	return gate.Review(ctx, request.Push, request.Ranges), nil, nil
}

// policyEngine opens the definitions of the checkout, or those of a revision.
func (a *App) policyEngine(revision string) (e *engine.Engine, cleanUp func(), err error) {
	repo, err := a.Repo()
	if err != nil || revision == "" {
		e, err = a.Engine()
		return e, func() {}, err
	}
	dir, err := policy.Export(repo, revision)
	cleanUp = func() { _ = os.RemoveAll(dir) }
	if err != nil {
		return nil, cleanUp, fmt.Errorf("--policy-from: %w", err)
	}
	s, err := settings.Load(settings.FindPlaces(dir))
	if err == nil {
		e, err = engine.Open(repo, s)
	}
	return e, cleanUp, err
}

// HookCall is how git, or a hook manager, has called a hook.
type HookCall struct {
	Hook  string
	Args  []string
	Stdin io.Reader
	// FromGit says that Stdin is git's own, so an empty one means that nothing is pushed.
	FromGit bool
	// Foreground keeps post-commit from handing its review to another process.
	Foreground bool
}

// HookReview returns the review that a call of a hook asks for, or nil if none is
// to be done here. A push that must not go out at all is a [*trail.Refusal].
func (a *App) HookReview(ctx context.Context, call HookCall) (*ReviewRequest, error) {
	repo, err := a.Repo()
	if err != nil {
		return nil, err
	}
	if call.Hook == hooks.PostCommit && !call.Foreground {
		// A rebase makes commit after commit, and only its end is worth a review.
		if engine.InStep() || repo.Unfinished() != "" {
			return nil, nil
		}
		_, err := detach(repo, filepath.Join(store.Dir(repo), "post-commit.log"), "hooks", "run", call.Hook, "--foreground")
		return nil, err
	}
	push, all, err := call.ranges(ctx, repo)
	if _, refused := errors.AsType[*trail.Refusal](err); !refused && engine.InStep() {
		return nil, nil
	}
	if err != nil || len(all) == 0 && len(push.Others()) == 0 {
		return nil, err
	}
	// A push is reviewed even from another tool's agent that may start no more agents.
	return &ReviewRequest{Hook: call.Hook, Ranges: all, Push: push}, engine.ForgetDepth()
}

func (call HookCall) ranges(ctx context.Context, repo *gitops.Repo) (push ranges.Push, all []ranges.Range, err error) {
	switch call.Hook {
	case hooks.PreCommit:
		r, err := ranges.Staged(ctx, repo)
		return push, []ranges.Range{r}, err
	case hooks.PostCommit:
		push = ranges.PushOfHead(ctx, repo)
	default:
		push, err = ranges.ReadPush(call.Args, call.Stdin)
		if err == nil && !call.FromGit {
			err = push.CheckComplete(ctx, repo)
		}
	}
	if err == nil {
		all, err = push.Ranges(ctx, repo)
	}
	return push, all, err
}

// Excuses reports whether a hook's on_error lets through a change that has no verdict for this cause.
func (a *App) Excuses(hook string, cause error) bool {
	s, _ := a.Settings() // what could be read of them decides
	return s != nil && review.Excuses(policy.For(s, hook), cause)
}
