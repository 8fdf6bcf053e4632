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
