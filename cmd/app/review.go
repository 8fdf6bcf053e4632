package app

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"gitbaton/agents/settings"
	"gitbaton/agents/spend"
	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/review"
	"gitbaton/hooks/review/policy"
	"gitbaton/hooks/review/ranges"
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

	// definitions, if set, is a ReviewEngine that is being read already.
	definitions func() (*engine.Engine, error)
}

// settingsBefore returns the hook's settings that the request's changes replace.
func (r ReviewRequest) settingsBefore(repo *gitops.Repo) (policy.Before, error) {
	return policy.ReadBefore(repo, r.Hook, slices.Concat(r.Ranges, r.Options.ScanOnly))
}

// readDefinitionsAhead has them read while git finds the repository and the commits to review.
func (a *App) readDefinitionsAhead(request *ReviewRequest) {
	definitions := sync.OnceValues(a.ReviewEngine)
	request.definitions = definitions
	a.ahead.Go(func() {
		if e, err := definitions(); err == nil { // the review says what is wrong
			e.Chains()
		}
	})
}

// Review has the gate review commits, or for a dry run returns its plan. Of the
// Frontend it uses Approve and Watch: a review asks nothing else, and never lands.
func (a *App) Review(ctx context.Context, request ReviewRequest, front Frontend) (review.Outcome, *plan.Plan, error) {
	e, cleanUp, err := a.policyEngine(request)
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
	} else if request.Options.Before, err = request.settingsBefore(e.Repo); err != nil {
		return review.Outcome{}, nil, err
	}
	host := reviewHost(e, front)
	host.OnReport, host.Warn = request.OnReport, request.Warn
	gate := review.NewGate(e, request.Hook, request.Options, host)
	defer gate.Close(ctx)
	if request.DryRun {
		if planned, err := gate.Plan(ctx, request.Ranges[0]); err != nil || planned != nil {
			return review.Outcome{}, planned, err
		}
	}
	return gate.Review(ctx, request.Push, request.Ranges), nil, nil
}

// reviewHost returns what begins and drives the runs of a gate.
func reviewHost(e *engine.Engine, front Frontend) review.Host {
	return review.Host{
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
	}
}

// policyEngine opens the definitions of the checkout, or those of a revision.
func (a *App) policyEngine(request ReviewRequest) (e *engine.Engine, cleanUp func(), err error) {
	repo, err := a.Repo()
	if err != nil || request.PolicyFrom == "" {
		open := a.ReviewEngine
		if request.definitions != nil {
			open = request.definitions
		}
		e, err = open()
		return e, func() {}, err
	}
	dir, err := policy.Export(repo, request.PolicyFrom)
	cleanUp = func() { _ = os.RemoveAll(dir) }
	if err != nil {
		return nil, cleanUp, fmt.Errorf("--policy-from: %w", err)
	}
	e, err = openEngine(repo, settings.FindPlaces(dir).ForReview())
	return e, cleanUp, err
}
