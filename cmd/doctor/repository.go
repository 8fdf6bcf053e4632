package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"gitbaton/gitops"
	"gitbaton/hooks"
	"gitbaton/worktree"
)

func (x *exam) git(ctx context.Context) {
	version, err := gitops.Version(ctx)
	if err != nil {
		x.add("git", Problem, err.Error(), "install git 2.39 or newer, and put it first on PATH")
		return
	}
	x.ok("git", "version %s", version)
}

func (x *exam) repository(ctx context.Context, openErr error) {
	const area = "repository"
	switch {
	case errors.Is(openErr, gitops.ErrNoRepository):
		x.add(area, Warning, "not inside a git checkout, so no project was examined", "cd into one, or make one with `git init`")
		return
	case openErr != nil:
		x.add(area, Problem, openErr.Error(), "")
		return
	}
	branch, err := x.repo.CurrentBranch(ctx)
	if err == nil {
		_, err = x.repo.Resolve("HEAD")
	}
	switch {
	case errors.Is(err, gitops.ErrNotFound):
		x.add(area, Problem, "there is no commit to start a run from", "git commit --allow-empty -m Start")
	case err != nil:
		x.add(area, Problem, err.Error(), "see what `git fsck` says")
	default:
		x.ok(area, "%s, on %s", x.repo.Dir, cmp.Or(branch.Short(), "a detached HEAD"))
	}
	if tip, err := x.repo.ReadRef(gitops.Branch("baton")); err == nil && !tip.IsZero() {
		x.add(area, Problem, `the branch "baton" is in the way of the steps' branches`, "git branch -m baton <name>")
	}
	if operation := x.repo.Unfinished(); operation != "" {
		x.add(area, Warning, "git "+operation+" is under way, so runs cannot land", "finish it or abort it; `git status` says how")
	}
}

func (x *exam) hooks(ctx context.Context) {
	const area = "hooks"
	before := len(x.findings)
	states, err := hooks.Status(ctx, x.repo, x.settings)
	for _, state := range states {
		switch {
		case state.Problem != "":
			x.add(area, Warning, state.Hook+": "+state.Problem, "")
		case state.Installed:
			x.ok(area, "%s runs the chain %s, from %s", state.Hook, state.Chain, state.File)
		}
	}
	if err != nil {
		x.add(area, Problem, err.Error(), "")
	} else if len(x.findings) == before {
		x.ok(area, "none is installed; `git baton hooks install` reviews what you push")
	}
}

func (x *exam) pool() {
	const area = "pool"
	s := x.settings
	if err := writable(s.State); err != nil {
		x.add(area, Problem, fmt.Sprintf("worktrees cannot be kept in %s: %v", s.State, err), "point XDG_STATE_HOME at a folder that you can write to")
		return
	}
	if x.repo == nil {
		return
	}
	pool := worktree.Open(x.repo, worktree.Options{State: s.State})
	slots, err := pool.List()
	if err := errors.Join(err, pool.Close()); err != nil {
		x.add(area, Problem, err.Error(), "check the permissions of "+pool.Dir())
		return
	}
	count := map[worktree.State]int{}
	for _, slot := range slots {
		count[slot.State]++
	}
	x.ok(area, "%d idle and %d in use, in %s", count[worktree.Idle], count[worktree.Leased], pool.Dir())
	for _, slot := range slots {
		if slot.State == worktree.Abandoned {
			x.add(area, Warning, fmt.Sprintf("%s was killed or paused, and its work is still in %s", slot.Owner, slot.Dir),
				"`git baton resume` goes on with the run; `git baton gc` commits what a killed step left")
		}
	}
}

// writable fails unless files can be made in dir, or dir itself can be.
func writable(dir string) error {
	for {
		info, err := os.Stat(dir)
		switch {
		case errors.Is(err, os.ErrNotExist) && dir != filepath.Dir(dir):
			dir = filepath.Dir(dir)
		case err != nil:
			return err
		case !info.IsDir():
			return fmt.Errorf("%s is not a folder", dir)
		default:
			return unix.Access(dir, unix.W_OK)
		}
	}
}
