package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"gitbaton/chains/engine"
	"gitbaton/chains/share"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks"
	"gitbaton/hooks/review"
	"gitbaton/hooks/review/policy"
	"gitbaton/hooks/review/ranges"
	"gitbaton/hooks/store"
)

// HooksRequest names hooks to install, to take out or to report on.
type HooksRequest struct {
	Names []string
	// Consent allows editing a hook that is tracked, or shared by all repositories.
	Consent bool
	// Warn is told what stops nothing.
	Warn func(string)
}

// InstallHooks adds the gate to the hooks, by default to pre-push, and says how they stand.
func (a *App) InstallHooks(ctx context.Context, request HooksRequest) ([]hooks.State, error) {
	if len(request.Names) == 0 {
		request.Names = []string{hooks.PrePush}
	}
	if err := hooks.CheckNames(request.Names...); err != nil {
		return nil, err
	}
	e, err := a.ReviewEngine()
	if err != nil {
		return nil, err
	}
	for _, name := range request.Names {
		if err := hooks.Install(ctx, e.Repo, name, request.Consent); err != nil {
			return nil, err
		}
		if err := review.Check(e, name); err != nil {
			request.Warn(fmt.Sprintf("%s cannot reach a verdict yet: %v", name, err))
		}
	}
	if err := hooks.RecordProgram(e.Repo); err != nil {
		request.Warn("the hooks will find git-baton only on PATH: " + err.Error())
	}
	return a.HookStatus(ctx, request)
}

// UninstallHooks takes the gate out of the hooks, by default all of them, and says how they stand.
func (a *App) UninstallHooks(ctx context.Context, request HooksRequest) ([]hooks.State, error) {
	if len(request.Names) == 0 {
		request.Names = hooks.Names()
	}
	if err := hooks.CheckNames(request.Names...); err != nil {
		return nil, err
	}
	repo, err := a.Repo()
	if err != nil {
		return nil, err
	}
	for _, name := range request.Names {
		if err := hooks.Uninstall(ctx, repo, name, request.Consent); err != nil {
			return nil, err
		}
	}
	return a.HookStatus(ctx, request)
}

// HookStatus says how the hooks stand, by default all of them.
func (a *App) HookStatus(ctx context.Context, request HooksRequest) ([]hooks.State, error) {
	repo, err := a.Repo()
	if err != nil {
		return nil, err
	}
	s, err := a.Settings()
	if err != nil {
		request.Warn(err.Error()) // a broken file must not keep a hook from coming off
	}
	states, err := hooks.Status(ctx, repo, s)
	if slices.ContainsFunc(states, func(state hooks.State) bool { return state.Installed }) {
		hooks.FollowProgram(repo)
	}
	return slices.DeleteFunc(states, func(state hooks.State) bool {
		return len(request.Names) > 0 && !slices.Contains(request.Names, state.Hook)
	}), err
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
	if call.Hook == hooks.PostCommit && !call.Foreground {
		return nil, a.reviewInBackground(call.Hook)
	}
	// A push is reviewed even from another tool's agent that may start no more agents.
	if err := engine.ForgetDepth(); err != nil {
		return nil, err
	}
	request := &ReviewRequest{Hook: call.Hook}
	a.readDefinitionsAhead(request)
	repo, err := a.Repo()
	if err != nil {
		return nil, err
	}
	push, all, err := call.ranges(ctx, repo)
	if _, refused := errors.AsType[*trail.Refusal](err); !refused && engine.InStep() {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	hooks.FollowProgram(repo)
	if push.FirstRefOnly {
		// Our own lines, if they are installed, have been told of the whole push.
		if seen, err := hooks.RunsBeforeManager(ctx, repo); err != nil || seen {
			return nil, err
		}
		if err := push.CheckNoOthers(ctx, repo); err != nil {
			return nil, err
		}
	}
	request.Ranges, request.Push = all, push
	if err := a.keepToBranches(ctx, repo, request); err != nil {
		return nil, err
	}
	if len(request.Ranges)+len(request.Options.ScanOnly)+len(push.Others()) == 0 {
		return nil, nil
	}
	return request, nil
}

func (a *App) reviewInBackground(hook string) error {
	repo, err := a.Repo()
	// A rebase makes commit after commit, and only its end is worth a review.
	if err != nil || engine.InStep() || repo.Unfinished() != "" {
		return err
	}
	_, err = detach(repo, filepath.Join(store.Dir(repo), "post-commit.log"), "hooks", "run", hook, "--foreground")
	return err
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
		if err == nil && !call.FromGit && !hooks.ManagerPassesInput(ctx, repo) {
			err = push.CheckComplete(ctx, repo)
		}
	}
	if err == nil {
		all, err = push.Ranges(ctx, repo)
	}
	return push, all, err
}

// keepToBranches leaves what is not on one of the hook's branches to the scan for secrets.
func (a *App) keepToBranches(ctx context.Context, repo *gitops.Repo, request *ReviewRequest) (err error) {
	s, _ := a.Settings() // the review reports what is wrong with them
	if s == nil || len(policy.For(s, request.Hook).Branches) == 0 {
		return nil
	}
	before, err := request.settingsBefore(repo)
	globs, all := before.Stricter(policy.For(s, request.Hook)).Branches, request.Ranges
	if err != nil || len(globs) == 0 {
		return err
	}
	if request.Hook == hooks.PrePush {
		request.Ranges, err = request.Push.ToBranches(globs).Ranges(ctx, repo)
	} else {
		var branch gitops.Ref
		if branch, err = repo.CurrentBranch(ctx); !ranges.Listed(globs, branch) {
			request.Ranges = nil
		}
	}
	request.Options.ScanOnly = slices.DeleteFunc(all, func(r ranges.Range) bool {
		return slices.ContainsFunc(request.Ranges, func(read ranges.Range) bool { return read.Holds(r.Tip) })
	})
	return err
}

// Excuses reports whether a hook's on_error lets through a change that has no verdict for this cause.
func (a *App) Excuses(request ReviewRequest, cause error) bool {
	s, _ := a.Settings() // what could be read of them decides
	if s == nil {
		return false
	}
	before, err := request.settingsBefore(a.opened)
	return err == nil && review.Excuses(before.Stricter(policy.For(s, request.Hook)), cause)
}

// ShareWithPush sends the review notes, and the runs that a push's commits have
// landed, if the hook's settings ask for that.
func (a *App) ShareWithPush(ctx context.Context, request ReviewRequest, hookOutput io.Writer) (share.Sent, error) {
	s, err := a.Settings()
	// What is shared goes through the hook too, and must not be shared again.
	if err != nil || !s.Hooks[request.Hook].Share || request.Push.SendsRecords() || hooks.InDryRun(ctx) {
		return share.Sent{}, err
	}
	runs, err := a.landedIn(ctx, slices.Concat(request.Ranges, request.Options.ScanOnly), request.Warn)
	if err != nil {
		return share.Sent{}, err
	}
	return share.SendAll(ctx, a.opened, runs, share.Request{Remote: request.Push.Remote, HookOutput: hookOutput})
}

// landedIn returns the runs of this clone whose commits are in the ranges, but for those that hold uncommitted work.
func (a *App) landedIn(ctx context.Context, all []ranges.Range, warn func(string)) (landed []*trail.Run, err error) {
	ids := map[trail.ID]bool{}
	for _, r := range all {
		for _, commit := range r.Commits {
			ids[trail.RunOf(commit)] = true
		}
	}
	runs := trail.Open(a.opened)
	heads, err := runs.Heads(ctx)
	if err != nil {
		return nil, err
	}
	for _, head := range heads {
		if !ids[head.ID] {
			continue
		}
		run, err := runs.Load(head)
		if err != nil {
			return nil, err
		}
		private, err := run.HoldsUncommitted(ctx)
		switch {
		case err != nil:
			return nil, err
		case private:
			warn(fmt.Sprintf("run %s holds a snapshot of uncommitted work, and was not shared; to send it, run `git baton share %s --with-snapshot`", run.ID, run.ID.Short()))
		default:
			landed = append(landed, run)
		}
	}
	return landed, nil
}
