package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"gitbaton/chains/engine"
	"gitbaton/gitops"
	"gitbaton/gitops/disk"
	"gitbaton/hooks"
	"gitbaton/hooks/eval/mine"
	"gitbaton/hooks/review/policy"
	"gitbaton/hooks/review/ranges"
	"gitbaton/hooks/store"
	"gitbaton/worktree"
)

const (
	hook = hooks.PrePush
	// branch is the name under which every case is reviewed, so that it tells nothing.
	branch = "change"
)

// stage is where one review takes place: a repository that ends at the case's
// commit, and an empty home. It is kept while its review can still go on.
type stage struct {
	dir    string
	repo   *gitops.Repo
	engine *engine.Engine
}

// stagesDir lies in the state folder, which the sandbox closes, so no review sees another's stage.
func (v *Evaluation) stagesDir() string { return filepath.Join(v.user.Settings.State, "eval") }

// openStage returns a trial's stage, which it makes unless an earlier try has left one.
func (v *Evaluation) openStage(ctx context.Context, t *trial) (*stage, error) {
	dir := filepath.Join(v.stagesDir(), store.Digest(v.user.Repo.CommonDir, t.key)[:16])
	home := filepath.Join(dir, "home") // it is made last, so a stage that has it is whole
	if v.request.NoCache || !disk.Exists(home) {
		if err := v.removeStage(ctx, dir); err != nil {
			return nil, err
		}
		commit, err := v.user.Repo.ReadCommit(gitops.ParseHash(t.Commit))
		if err != nil {
			return nil, err
		}
		if err := v.user.Repo.CopyPast(ctx, checkoutIn(dir), commit, branch); err != nil {
			return nil, errors.Join(fmt.Errorf("copy the history up to it: %w", err), disk.RemoveAll(dir))
		}
		if err := os.Mkdir(home, 0o700); err != nil {
			return nil, err
		}
	}
	repo, err := openCheckout(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("%w; start the review anew with --no-cache", err)
	}
	s := &stage{dir: dir, repo: repo}
	if s.engine, err = v.sealed(s.repo, t.setup, s.repo.Dir, home); err != nil {
		s.repo.Close()
		return nil, err
	}
	return s, nil
}

func checkoutIn(stage string) string { return filepath.Join(disk.Resolve(stage), "checkout") }

// openCheckout opens the repository of a stage, and never one that lies around it.
func openCheckout(ctx context.Context, stage string) (*gitops.Repo, error) {
	dir := checkoutIn(stage)
	repo, err := gitops.Open(ctx, dir)
	if err == nil && repo.Dir != dir {
		repo.Close()
		err = gitops.ErrNoRepository
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", dir, err)
	}
	return repo, nil
}

// sealed returns an engine that reviews as a set-up says, and whose steps see only repo and project.
func (v *Evaluation) sealed(repo *gitops.Repo, setup Setup, project, home string) (*engine.Engine, error) {
	user := v.user.Repo
	e, err := engine.OpenSealed(repo, v.user.Settings.Places, project, home, append(user.WorktreeDirs(), user.CommonDir))
	if err != nil {
		return nil, err
	}
	policy := e.Settings.Hooks[hook]
	policy.Chain = cmp.Or(setup.Chain, policy.Chain)
	policy.OnError = "block" // so that a review which fails in part has no verdict
	e.Settings.Hooks[hook] = policy
	return e, nil
}

// removeStage removes a stage with its worktrees.
func (v *Evaluation) removeStage(ctx context.Context, dir string) error {
	repo, err := openCheckout(context.WithoutCancel(ctx), dir)
	if err != nil {
		return disk.RemoveAll(dir) // one that was never whole has no worktrees
	}
	defer repo.Close()
	pool := worktree.Open(repo, worktree.Options{State: v.user.Settings.State})
	return errors.Join(disk.RemoveAll(pool.Dir()), disk.RemoveAll(dir))
}

// removeOldStages removes the stages that nobody came back to.
func (v *Evaluation) removeOldStages(ctx context.Context) {
	const kept = 14 * 24 * time.Hour
	entries, _ := os.ReadDir(v.stagesDir()) // none before the first review
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > kept {
			if err := v.removeStage(ctx, filepath.Join(v.stagesDir(), entry.Name())); err != nil {
				v.warn("an old review's files were not removed: " + err.Error())
			}
		}
	}
}

// changeOf returns a case as the hook would have got it. A merge brings all that it merges.
func changeOf(ctx context.Context, repo *gitops.Repo, c mine.Case) (ranges.Range, error) {
	commit, base, err := c.Commits(repo)
	if err != nil {
		return ranges.Range{}, err
	}
	commits, err := repo.Log(ctx, gitops.LogQuery{Tips: []gitops.Hash{commit.Hash}, Not: []gitops.Hash{base.Hash}})
	return ranges.Range{Name: branch, Base: base, Tip: commit, Commits: commits}, err
}

// givenRules returns the rules that a set-up brings for the files of a case.
func (t *trial) givenRules(repo *gitops.Repo) ([]policy.Rule, error) {
	if t.rules.IsZero() {
		return nil, nil
	}
	paths, err := t.Paths(repo)
	rules, _ := policy.Rules(policy.Tree{Repo: repo, Hash: t.rules}, paths) // the gate tells the problems
	return rules, err
}
