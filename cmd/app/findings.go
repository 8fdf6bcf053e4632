package app

import (
	"context"
	"slices"

	"gitbaton/gitops"
	"gitbaton/hooks/review"
	"gitbaton/hooks/review/coverage"
	"gitbaton/hooks/review/dismissal"
	"gitbaton/hooks/review/followup"
	"gitbaton/hooks/review/ranges"
)

func (a *App) desk(warn func(string)) (*review.Desk, error) {
	e, err := a.ReviewEngine()
	if err != nil {
		return nil, err
	}
	return review.NewDesk(e, warn), nil
}

// Dismissed is what Dismiss did.
type Dismissed struct {
	Findings []review.Finding
	// Ignored means that git ignores the files that were written.
	Ignored bool
}

// Dismiss lets findings through, each named by its id or as PATH:LINE, and writes a file for each.
func (a *App) Dismiss(ctx context.Context, names []string, reason string, warn func(string)) (done Dismissed, err error) {
	desk, err := a.desk(warn)
	if err != nil {
		return done, err
	}
	done.Findings, err = desk.Dismiss(names, reason)
	if err != nil || len(done.Findings) == 0 {
		return done, err
	}
	ignored, err := a.opened.OwnIndex().Ignored(ctx, []string{done.Findings[0].DismissalFile})
	done.Ignored = len(ignored) > 0
	return done, err
}

// Reopen withdraws the dismissals of findings, and deletes their files.
func (a *App) Reopen(ids []string, warn func(string)) ([]dismissal.Dismissal, error) {
	desk, err := a.desk(warn)
	if err != nil {
		return nil, err
	}
	return desk.Reopen(ids)
}

// FindingList is what the last reviews found, as --json prints it.
type FindingList struct {
	Reviews []review.Latest `json:"reviews"`
	// OtherReviews counts those of other branches that were left out, and found something.
	OtherReviews int `json:"otherReviews"`
	// Dismissals are all that are in force in the checkout.
	Dismissals []dismissal.Dismissal `json:"dismissals"`
}

// Findings lists the newest review and those of the current branch, or with all the last of every branch.
func (a *App) Findings(ctx context.Context, all bool, warn func(string)) (FindingList, error) {
	desk, err := a.desk(warn)
	if err != nil {
		return FindingList{}, err
	}
	branch, err := a.opened.CurrentBranch(ctx)
	if err != nil {
		return FindingList{}, err
	}
	list := FindingList{Reviews: []review.Latest{}, Dismissals: append([]dismissal.Dismissal{}, desk.Dismissals()...)}
	for i, last := range desk.Reviews() {
		switch found := len(last.Findings)+len(last.Dropped) > 0; {
		case i == 0 || gitops.Branch(last.Name) == branch || all && found:
			list.Reviews = append(list.Reviews, last)
		case found:
			list.OtherReviews++
		}
	}
	return list, nil
}

// Finding returns the finding that has an id or stands at a PATH:LINE, or else the one that was dismissed so.
func (a *App) Finding(name string, warn func(string)) (review.Located, error) {
	desk, err := a.desk(warn)
	if err != nil {
		return review.Located{}, err
	}
	found, unknown := desk.Find(name)
	if unknown == nil {
		return found, nil
	}
	all := desk.Dismissals()
	i := slices.IndexFunc(all, func(d dismissal.Dismissal) bool { return d.ID == name || d.Place() == name })
	if i < 0 {
		return found, unknown
	}
	return review.Located{Finding: review.FindingOf(all[i])}, nil
}

// AskAbout starts a run in which an agent answers a question about a finding.
func (a *App) AskAbout(ctx context.Context, about review.Located, question string, request StartRequest, front Frontend) (Result, error) {
	followup.Question(&request.Run, about, question)
	return a.Start(ctx, request, front)
}

// Learn starts a run in which an agent proposes rules for REVIEW.md from the dismissals.
func (a *App) Learn(ctx context.Context, request StartRequest, front Frontend, warn func(string)) (Result, error) {
	desk, err := a.desk(warn)
	if err != nil {
		return Result{}, err
	}
	if err := followup.Learn(&request.Run, desk.Dismissals()); err != nil {
		return Result{}, err
	}
	return a.Start(ctx, request, front)
}

// Coverage says which commits of a range have had a verdict.
func (a *App) Coverage(ctx context.Context, text string) (coverage.Report, error) {
	repo, err := a.Repo()
	if err != nil {
		return coverage.Report{}, err
	}
	r, err := ranges.Parse(ctx, repo, text)
	if err != nil {
		return coverage.Report{}, err
	}
	return coverage.Of(ctx, repo, r)
}
