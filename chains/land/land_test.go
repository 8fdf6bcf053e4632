package land

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/chains/trail"
	"gitbaton/chains/trailtest"

	"gitbaton/gitops/gittest"
)

func TestLandFastForwards(t *testing.T) {
	s := newSite(t)
	run := s.Run("main", edit{"a": "new\n", "b": "", "b/inner": "x\n"}, edit{"dir/c": "", "dir": "file\n", "新 \"x\"\n\xff*": "odd\n"})
	s.Write(edit{"mine": "staged\n", ".gitignore": "*.local\nmore\n"})
	s.Git("add", "mine")
	s.OK(os.Chmod(filepath.Join(s.Dir, "a"), 0o600))
	s.lands(run, Request{}, FastForward)
	s.status("M .gitignore", "A mine")
	s.Is("parent", s.Git("rev-parse", "HEAD^"), run.Tip().Hash.String())
	s.Is("files", s.File("a")+s.File("b/inner")+s.File("dir")+s.File("新 \"x\"\n\xff*"), "new\nx\nfile\nodd\n")
	s.Is("folder", s.Git("ls-tree", "HEAD", ".pi"), "")
	s.Is("reflog", s.Git("log", "-g", "-1", "--format=%gs"), "baton: "+string(run.ID))
}

func TestLandMergesWithABranchThatMovedOn(t *testing.T) {
	s := newSite(t)
	s.Commit("Memory", edit{workerMemory: "- old\n"})
	run := s.Run("main", edit{"a": lineChanged(tenLines, "1", "one"), workerMemory: "- old\n- run\n"})
	moved := s.Commit("Later", edit{"a": lineChanged(tenLines, "9", "nine"), workerMemory: "- old\n- later\n"})
	s.lands(run, Request{}, Merge)
	s.status()
	s.Is("parents", s.Git("rev-parse", "HEAD^", "HEAD^2^"), moved.String()+"\n"+run.Tip().Hash.String())
	s.Is("a", s.File("a"), lineChanged(lineChanged(tenLines, "1", "one"), "9", "nine"))
	s.Is("memory", s.File(workerMemory), "- old\n- later\n- run\n")
}

func TestLandDoesNotBringBackARewrittenCommit(t *testing.T) {
	s := newSite(t)
	s.Commit("Oops", edit{"secret": "hunter2\n"})
	run := s.Run("main", edit{"a": "new\n"})
	s.Git("reset", "-q", "--hard", "HEAD^")
	s.lands(run, Request{}, Replay)
	s.Is("history of the secret", s.Git("log", "--full-history", "--format=%s", "--", "secret"), "")
	s.Is("a", s.File("a"), "new\n")
}

func TestLandRefusals(t *testing.T) {
	for name, test := range map[string]struct {
		prepare func(*site)
		want    string
	}{
		"conflict":  {func(s *site) { s.Commit("Later", edit{"a": "other\n"}) }, "conflicts with what main"},
		"unstaged":  {func(s *site) { s.Write(edit{"a": "mine\n"}) }, "in the way:\n  a\n"},
		"untracked": {func(s *site) { s.Write(edit{"new/file": "mine\n"}) }, "in the way:\n  new/file\n"},
		"ignored":   {func(s *site) { s.Write(edit{"x.local": "mine\n"}) }, "in the way:\n  x.local\n"},
		"a folder":  {func(s *site) { s.Write(edit{"x.local/deep/f": "mine\n"}) }, "x.local/deep/f"},
		"a link":    {func(s *site) { s.OK(os.Symlink("dir", filepath.Join(s.Dir, "new"))) }, "in the way:\n  new\n"},
		"staged only": {func(s *site) {
			s.Write(edit{"a": "mine\n"})
			s.Git("add", "a")
			s.Write(edit{"a": tenLines})
		}, "in the way:\n  a\n"},
		"assumed unchanged": {func(s *site) {
			s.Git("update-index", "--assume-unchanged", "a")
			s.Write(edit{"a": "mine\n"})
		}, "in the way:\n  a\n"},
		"pre-commit":   {func(s *site) { s.Hook("pre-commit", "echo scribble >>a; git add a; exit 1") }, "pre-commit hook failed"},
		"commit-msg":   {func(s *site) { s.Hook("commit-msg", "exit 1") }, "commit-msg hook failed"},
		"ref hook":     {func(s *site) { s.Hook("reference-transaction", "exit 1") }, "update-ref"},
		"locked index": {func(s *site) { s.Write(edit{".git/index.lock": ""}) }, "index.lock"},
		"no signing key": {func(s *site) {
			s.Git("config", "commit.gpgsign", "true")
			s.Git("config", "gpg.program", "false")
		}, "could not be signed"},
		"failing filter": {func(s *site) {
			s.Write(edit{".git/info/attributes": "x.local filter=broken\n"})
			s.Git("config", "filter.broken.smudge", "false")
			s.Git("config", "filter.broken.required", "true")
		}, "smudge"},
		"mid-merge": {func(s *site) {
			s.Git("merge", "--no-ff", "--no-commit", s.Git("commit-tree", "-p", "HEAD", "-m", "Side", "HEAD^{tree}"))
		}, "`git merge`"},
		"mid-rebase": {func(s *site) {
			s.Commit("Later", nil)
			s.Git("-c", "sequence.editor=echo break >", "rebase", "-i", "HEAD^")
		}, "`git rebase`"},
		"another worktree": {func(s *site) {
			s.Git("switch", "-qc", "other")
			s.Git("worktree", "add", s.T.TempDir(), "main")
		}, "main is checked out in"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			run := s.Run("main", edit{"a": "new\n", "b": "", "new/file": "x\n", "x.local": "x\n"})
			test.prepare(s)
			s.refusesToLand(s.reopened(run), test.want)
			s.Refuses("no landing to undo", s.undo)
		})
	}
}

func TestLandRefusesReviewsAndUnfinishedRuns(t *testing.T) {
	s := newSite(t)
	unfinished := s.Unfinished("main", edit{"a": "new\n"})
	s.refusesToLand(unfinished, "has not finished")
	review, lock := s.Begin(trail.Record{Options: trail.Options{Review: true}})
	lock.Release()
	s.refusesToLand(review, "is a review")
	last, err := s.Runs.FindLandable(t.Context(), "last")
	s.OK(err)
	s.Is("last", string(last.ID), string(unfinished.ID))
}

func TestLandOnABranchThatIsNotCheckedOut(t *testing.T) {
	for _, exists := range []bool{true, false} {
		s := newSite(t)
		if exists {
			s.Git("branch", "side")
		}
		run := s.Run("side", edit{"a": "new\n"})
		s.Write(edit{"a": "mine\n", ".hooks.local/pre-commit": "#!/bin/sh\ngrep -q new a && test \"$(git diff --cached --name-only)\" = a && echo fixed >b && git add b\n"})
		s.OK(os.Chmod(filepath.Join(s.Dir, ".hooks.local/pre-commit"), 0o755))
		s.Git("config", "core.hooksPath", ".hooks.local")
		s.lands(run, Request{}, FastForward)
		s.status("M a")
		s.Is("side", s.Git("show", "side:a", "side:b"), "new\nfixed")

		s.Git("checkout", "-qf", "side")
		if !exists {
			s.Refuses("deletes the branch side", s.undo)
			continue
		}
		s.OK(s.undo())
		s.status()
		s.Is("after undo", s.File("a")+s.Git("rev-parse", "side"), tenLines+s.Git("rev-parse", "main"))
	}
}

func TestLandOnADetachedHead(t *testing.T) {
	s := newSite(t)
	s.Git("switch", "-q", "--detach")
	s.lands(s.Run("", edit{"a": "new\n"}), Request{}, FastForward)
	s.Is("a here and on main", s.File("a")+s.Git("show", "main:a")+"\n", "new\n"+tenLines)
}

func TestLandRunsTheUsersHooks(t *testing.T) {
	s := newSite(t)
	run := s.Run("main", edit{"a": "new\n"})
	s.Write(edit{"b": "mine\n"})
	s.Hook("pre-commit", `grep -q new a && echo formatted >a && git add -A`)
	s.Hook("commit-msg", `printf '\nChange-Id: I1\n' >>"$1"`)
	s.Hook("post-commit", `git log -1 --format=%s >.git/told`)
	s.lands(run, Request{Message: "fix: it"}, FastForward)
	s.status("M b")
	s.Is("commit", s.Git("show", "HEAD:a", "HEAD:b")+s.Git("log", "-1", "--format=%(trailers:key=Change-Id)"), "formatted\nbChange-Id: I1")
	s.Is("post-commit", s.File(".git/told"), "fix: it\n")

	s.OK(s.undo())
	s.Hook("pre-commit", "exit 1")
	s.lands(run, Request{NoVerify: true}, FastForward)
}

func TestLandInterruptedInAHook(t *testing.T) {
	s := newSite(t)
	run, before := s.Run("main", edit{"a": "new\n"}), s.State()
	s.Hook("pre-commit", "echo waiting; while kill -0 $PPID; do sleep 0.01; done")
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Run(ctx, run, Request{HookOutput: cancelOnWrite(cancel)}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	s.Is("checkout", s.State(), before)
}

type cancelOnWrite func()

func (c cancelOnWrite) Write(p []byte) (int, error) {
	c()
	return len(p), nil
}

func TestLandSignsEveryCommit(t *testing.T) {
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		t.Skip("ssh-keygen is not installed")
	}
	s, key := newSite(t), filepath.Join(t.TempDir(), "key")
	s.OK(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	run := s.Run("main", edit{"a": "new\n"})
	moved := s.Commit("Later", edit{"b": "later\n"})
	public, err := os.ReadFile(key + ".pub")
	s.OK(errors.Join(err, os.WriteFile(key+".allowed", append([]byte("test@example.com "), public...), 0o600)))
	for name, value := range map[string]string{"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": key, "gpg.ssh.allowedSignersFile": key + ".allowed"} {
		s.Git("config", name, value)
	}
	s.lands(s.reopened(run), Request{}, Merge)
	s.Is("signatures", s.Git("log", "--topo-order", "--format=%G? %an", moved.String()+".."), "G Test\nG Test\nG Test\nG worker\nG Test")
}

func TestLandLeavesTheSnapshotBehind(t *testing.T) {
	s := newSite(t)
	s.Write(edit{"b": "private\n", "notes": "private\n"})
	// The first step touches the user's work, and the second puts it back.
	run := s.Run("main", edit{"a": "new\n", "b": "private\nmore\n"}, edit{"b": "private\n"})
	s.lands(run, Request{}, Replay)
	s.status("M b", "?? notes")
	s.Is("commits with the user's work", s.Git("log", "--format=%s", "-Sprivate")+s.Git("log", "--grep="+trail.SnapshotTrailer), "")
	original, _ := run.Step("1-worker")
	s.Is("message", s.Git("log", "-1", "--format=%an %B", "HEAD~3"), "worker "+strings.TrimSpace(original.Commit.Message))
	s.Is("handoff", s.Git("rev-parse", "HEAD~3:"+run.ID.Dir()+"/plan.md"), original.Wrote[0].Blob.String())
}

func TestLandOnTopOfUncommittedWork(t *testing.T) {
	s := newSite(t)
	mine := lineChanged(tenLines, "1", "one")
	s.Write(edit{"a": mine})
	run, head := s.Run("main", edit{"a": lineChanged(mine, "5", "five"), "new": "x\n"}), s.Git("rev-parse", "HEAD")

	s.Write(edit{"a": lineChanged(mine, "5", "mine")})
	s.refusesToLand(run, "conflicts with how these files")
	s.Write(edit{"a": lineChanged(mine, "9", "nine")})
	s.lands(run, Request{}, Uncommitted)
	s.status("M a", "?? new")
	s.Is("a", s.File("a"), lineChanged(lineChanged(mine, "5", "five"), "9", "nine"))
	s.Is("HEAD", s.Git("rev-parse", "HEAD"), head)

	// Once that work is committed, the run's commits can follow it.
	s.OK(s.undo())
	s.Commit("Mine", edit{"a": mine})
	s.lands(run, Request{}, Replay)
	s.status()
}

func TestLandMergesIgnoredMemory(t *testing.T) {
	s := newSite(t)
	s.Commit("Ignore", edit{".gitignore": ".pi\n"})
	s.Write(edit{workerMemory: "- stale\n- old\n"})
	run := s.Run("main", edit{workerMemory: "- old\n- run\n"})
	s.Write(edit{workerMemory: "- stale\n- old\n- since\n"})
	s.lands(run, Request{}, FastForward)
	s.Is("committed", s.Git("show", "HEAD:"+workerMemory), "- old\n- run")
	s.Is("in the checkout", s.File(workerMemory), "- old\n- since\n- run\n")
}

func TestLandFollowsTheCheckoutsSettings(t *testing.T) {
	s := newSite(t)
	s.Git("config", "core.autocrlf", "true")
	s.OK(os.Remove(filepath.Join(s.Dir, "a")))
	s.Git("checkout", "a")
	s.Git("sparse-checkout", "set", "--sparse-index", "other")
	s.Hook("pre-commit", "git diff --quiet")
	s.lands(s.Run("main", edit{"a": "new\n", "dir/c": "new\n"}), Request{}, FastForward)
	s.status()
	s.Is("files", s.File("a")+s.File("dir/c")+s.Git("show", "HEAD:dir/c"), "new\r\nnew")
}

func TestLandFromALinkedWorktree(t *testing.T) {
	s, dir := newSite(t), filepath.Join(t.TempDir(), "linked")
	s.Git("worktree", "add", "-qb", "side", dir)
	s.Hook("pre-commit", "grep -q new a")
	linked := &site{trailtest.In(t, gittest.At(t, dir))}
	linked.lands(linked.Run("side", edit{"a": "new\n"}), Request{}, FastForward)
	s.Refuses("no landing to undo", s.undo)
}

func TestSquashIsOneShortCommit(t *testing.T) {
	s := newSite(t)
	run := s.Run("main", edit{}, edit{"a": lineChanged(tenLines, "5", "five")})
	moved := s.Commit("Later", edit{"a": "0\n" + tenLines})
	s.Hook("commit-msg", `printf '\nSigned-off-by: Test\n' >>"$1"`)
	s.lands(run, Request{Squash: true}, Squashed)
	s.Is("commit", s.Git("log", "-1", "--format=%P %B"), fmt.Sprintf("%s Work\n\nSigned-off-by: Test\nBaton-Run: %s\nBaton-Landed: %[2]s", moved, run.ID))
	landings, err := s.Runs.Landings(t.Context())
	s.OK(err)
	if !landings[run.ID].OnlySquashed() {
		t.Errorf("the refs are not known to be the only record: %+v", landings[run.ID])
	}
}

func TestUndoRefusesToLoseLaterWork(t *testing.T) {
	s := newSite(t)
	before := s.State()
	s.lands(s.Run("main", edit{"a": "new\n"}), Request{}, FastForward)
	s.Write(edit{"a": "edited\n"})
	s.Refuses("would lose that:\n  a\n", s.undo)
	s.Git("add", "a")
	s.Write(edit{"a": "new\n"})
	s.Refuses("would lose that:\n  a\n", s.undo)
	s.Commit("Later", nil)
	s.Refuses("main has moved", s.undo)
	s.Git("reset", "-q", "HEAD^")
	s.Git("switch", "-q", "--detach")
	s.Refuses("no longer checked out", s.undo)
	s.Git("switch", "-q", "main")

	s.lands(s.Run("main", edit{"b": "new\n"}), Request{}, FastForward)
	s.OK(errors.Join(s.undo(), s.undo()))
	s.Is("after undoing both", s.State(), before)
}

func TestAcceptMemoryTakesNothingElse(t *testing.T) {
	s := newSite(t)
	s.Commit("Memory", edit{workerMemory: "- old\n"})
	run := s.Unfinished("main", edit{"a": "new\n", workerMemory: "- old\n- done\n"})
	s.OK(run.Keep(s.Step(run, run.Tip(), trail.Step{ID: "2-worker", Status: trail.Failed}, edit{workerMemory: "- old\n- done\n- failed\n"})))
	s.Write(edit{workerMemory: "- old\n- mine\n"})
	before := s.State()
	for _, files := range []int{1, 0} {
		accepted, err := AcceptMemory(t.Context(), run)
		s.OK(err)
		s.Is("memory", fmt.Sprint(len(accepted.Files), s.File(workerMemory)), fmt.Sprint(files, "- old\n- mine\n- done\n- failed\n"))
	}
	s.status("M " + workerMemory)
	s.OK(s.undo())
	s.Is("after undo", s.State(), before)
}
