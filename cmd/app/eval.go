package app

import (
	"context"
	"slices"

	"gitbaton/agents/settings"
	"gitbaton/chains/engine"
	"gitbaton/gitops"
	"gitbaton/hooks/eval"
	"gitbaton/hooks/eval/mine"
	"gitbaton/hooks/review"
)

// MineCases draws cases from the history.
func (a *App) MineCases(ctx context.Context, query mine.Query) (mine.Found, error) {
	repo, err := a.wholeRepo(ctx)
	if err != nil {
		return mine.Found{}, err
	}
	return mine.Mine(ctx, repo, query)
}

// ReadCases returns those cases of a file that the query selects.
func (a *App) ReadCases(ctx context.Context, file string, query mine.Query) ([]mine.Case, error) {
	repo, err := a.wholeRepo(ctx)
	if err != nil {
		return nil, err
	}
	cases, err := mine.Read(repo, file)
	if err != nil {
		return nil, err
	}
	return mine.Narrow(repo, cases, query)
}

func (a *App) wholeRepo(ctx context.Context) (*gitops.Repo, error) {
	repo, err := a.Repo()
	if err != nil {
		return nil, err
	}
	return repo, repo.CheckWhole(ctx)
}

// PrepareEval checks a request to measure the gate, and estimates its cost. Of
// the Frontend it uses Approve, and of the host OnProgress and Warn.
func (a *App) PrepareEval(ctx context.Context, request eval.Request, host eval.Host, front Frontend) (*eval.Evaluation, error) {
	e, err := a.Engine()
	if err != nil {
		return nil, err
	}
	// A sealed review gets nothing else that a project can ask for.
	trust := slices.DeleteFunc(e.Settings.Approvals(settings.ApproveProject), e.Settings.Approved)
	if err := front.approve(e.Settings, trust); err != nil {
		return nil, err
	}
	if err := e.Planner.CheckApproved(trust); err != nil {
		return nil, err
	}
	host.Review = func(sealed *engine.Engine) review.Host { return reviewHost(sealed, Frontend{}) }
	return eval.Prepare(ctx, e, request, host)
}

// EvalFixes returns the fixes of the bugs that a set-up missed, by the bug's commit, with secrets masked.
func (a *App) EvalFixes(ctx context.Context, report eval.Report) (map[string]eval.Fix, error) {
	e, err := a.Engine()
	if err != nil {
		return nil, err
	}
	fixes := map[string]eval.Fix{}
	for _, result := range report.Results {
		for _, r := range result.Reviews {
			if _, known := fixes[r.Commit]; known || r.Outcome != eval.Missed {
				continue
			}
			fix, err := eval.FixOf(ctx, e.Repo, r.Case)
			if err != nil {
				return nil, err
			}
			fixes[r.Commit] = eval.Fix{Message: e.Models.Mask(fix.Message), Patch: e.Models.Mask(fix.Patch)}
		}
	}
	return fixes, nil
}
