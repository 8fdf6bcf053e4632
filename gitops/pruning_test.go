package gitops_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"gitbaton/gitops"
	"gitbaton/gitops/gittest"
)

// fakeGC stands for a gc that runs script, and ends with the test at the latest.
func fakeGC(t *testing.T, user *gittest.Repo, script string) {
	gc := exec.CommandContext(t.Context(), "sh", "-c", script, "--prune=now")
	gc.Dir = user.Dir
	input, err := gc.StdinPipe()
	if err == nil {
		err = gc.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = gc.Wait() })
	user.Write(map[string]string{".git/gc.pid": fmt.Sprint(gc.Process.Pid, " host")})
	if _, err := fmt.Fprintln(input); err != nil {
		t.Fatal(err)
	}
}

func TestNoLooseRefIsDeletedUnderAGC(t *testing.T) {
	user := gittest.New(t, nil)
	user.Git("update-ref", "refs/x", "HEAD")
	if user.UsesReftable() {
		t.Skip("reftable has no loose refs")
	}
	fakeGC(t, user, "read go; for i in $(seq 30); do git rev-parse refs/x || touch broken; done; rm .git/gc.pid")
	if err := user.Open().MoveRef("refs/x", user.Hash("HEAD"), gitops.Hash{}); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{".git/gc.pid", "broken", ".git/refs/x"} {
		if _, err := os.Stat(filepath.Join(user.Dir, name)); err == nil {
			t.Errorf("%s exists", name)
		}
	}
}

func TestAnInterruptEndsTheWaitForAGC(t *testing.T) {
	user := gittest.New(t, nil)
	user.Git("update-ref", "refs/x", "HEAD")
	fakeGC(t, user, "read go; read never")
	ctx, interrupt := context.WithCancel(t.Context())
	repo, err := gitops.Open(ctx, user.Dir)
	if err != nil {
		t.Fatal(err)
	}
	defer repo.Close()
	go interrupt()
	repo.AwaitPruning()
	if err := repo.MoveRef("refs/x", user.Hash("HEAD"), gitops.Hash{}); err != nil {
		t.Fatal(err)
	}
}

func TestCheckStoredMissesATreeThatWasReadBefore(t *testing.T) {
	user := gittest.New(t, map[string]string{"a": "text"})
	repo, base := user.Open(), user.Hash("HEAD^{tree}")
	tree, err := repo.EditTree(base, gitops.Edits{"dir/a": {Mode: gitops.ModeFile, Hash: user.Hash("HEAD:a")}})
	if err == nil {
		err = repo.CheckStored(base, tree)
	}
	if err != nil {
		t.Fatal(err)
	}
	user.Git("prune", "--expire=now")
	if err := repo.CheckStored(base, tree); !errors.Is(err, gitops.ErrNotFound) {
		t.Errorf("after pruning: %v", err)
	}
}
