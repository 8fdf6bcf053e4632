package gitops_test

import (
	"os"
	"path/filepath"
	"testing"

	"gitbaton/gitops/gittest"
)

func TestOthersCanAddWorktreesToASharedRepository(t *testing.T) {
	user := gittest.New(t, nil)
	user.Git("config", "core.sharedRepository", "group")
	repo, entries := user.Open(), filepath.Join(user.Dir, ".git", "worktrees")
	if err := repo.AddWorktree(t.Context(), repo.Linked(t.TempDir(), filepath.Join(entries, "ours")), user.Hash("HEAD"), t.TempDir()); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(entries); err != nil || info.Mode()&0o070 != 0o070 {
		t.Errorf("the group cannot write there: %v, %v", info, err)
	}
}

func TestAnAddedWorktreeIsOneThatGitCanUse(t *testing.T) {
	user := gittest.New(t, nil)
	repo, dir, head := user.Open(), t.TempDir(), user.Hash("HEAD")
	if err := repo.AddWorktree(t.Context(), repo.Linked(dir, filepath.Join(user.Dir, ".git", "worktrees", "ours")), head, t.TempDir()); err != nil {
		t.Fatal(err)
	}
	user.Git("gc", "-q")
	user.Git("fsck", "--strict")
	if got, want := user.Git("-C", dir, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"), head.String()+"\nHEAD"; got != want {
		t.Errorf("its HEAD is %q, want %q", got, want)
	}
}
