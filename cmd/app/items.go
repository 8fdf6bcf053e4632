package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
)

// continueItems is Continue where that is about a fan-out's items, and reports whether it is.
// It does a sample again with the text, or tries again the items that failed.
func (a *App) continueItems(ctx context.Context, parent *trail.Run, request ContinueRequest, front Frontend) (result Result, handled bool, err error) {
	text := strings.TrimSpace(request.Text)
	missing, err := parent.Missing()
	if err != nil {
		return result, true, err
	}
	hasFailedMember := slices.ContainsFunc(parent.Unfinished(), func(step trail.Step) bool {
		return step.Status == trail.Failed && step.ID.Position().Depth() > 0
	})
	var run plan.Request
	switch sampling := parent.Sampling(); {
	case request.Agent != "":
		return result, false, nil
	case text == "" && hasFailedMember && request.canResume(parent):
		result, err = a.Resume(ctx, ResumeRequest{Run: string(parent.ID), Amendment: request.Amendment, Mode: request.Mode}, front)
		return result, true, err
	case sampling != "" && text == "" && request.Verify == "" && request.Amendment.Model+request.Amendment.Thinking == "":
		err = fmt.Errorf("run %s has done its sample; do the rest with `git baton resume %[2]s`, or the sample again with `git baton continue %[2]s 'what to change'`",
			parent.ID, parent.ID.Short())
	case sampling != "":
		run, err = plan.Redo(parent, string(sampling), text, nil)
	case len(missing) > 0 && (parent.Complete() || text == ""):
		run, err = plan.Retry(parent, missing, text)
	case len(parent.Lacked) > 0 && text == "":
		err = fmt.Errorf("run %s has nothing of its own to try again; `git baton continue %s` retries what it started without",
			parent.ID, trail.ToRetry(parent.ID, parent.Lacked).Short())
	default:
		return result, false, nil
	}
	if err == nil {
		result, err = a.Start(ctx, request.start(run), front)
	}
	return result, true, err
}
