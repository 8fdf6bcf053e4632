package trail

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/gitops"
	"gitbaton/gitops/gittest"
)

func TestLandFastForwards(t *testing.T) {
	s := newSite(t)
	run := s.run("main", edit{"a": "new\n", "b": "", "b/inner": "x\n"}, edit{"dir/c": "", "dir": "file\n", "新 \"x\"\n\xff*": "odd\n"})
	s.Write(edit{"mine": "staged\n", ".gitignore": "*.local\nmore\n"})
	s.Git("add", "mine")
	s.ok(os.Chmod(filepath.Join(s.Dir, "a"), 0o600))
	s.lands(run, LandOptions{}, FastForward)
	s.status("M .gitignore", "A mine")
	s.is("parent", s.Git("rev-parse", "HEAD^"), run.Tip().Hash.String())
	s.is("files", s.file("a")+s.file("b/inner")+s.file("dir")+s.file("新 \"x\"\n\xff*"), "new\nx\nfile\nodd\n")
	s.is("folder", s.Git("ls-tree", "HEAD", ".pi"), "")
	s.is("reflog", s.Git("log", "-g", "-1", "--format=%gs"), "baton: "+string(run.ID))
}

func TestLandMergesWithABranchThatMovedOn(t *testing.T) {
	s := newSite(t)
	s.Commit("Memory", edit{workerMemory: "- old\n"})
	run := s.run("main", edit{"a": lineChanged(tenLines, "1", "one"), workerMemory: "- old\n- run\n"})
	moved := s.Commit("Later", edit{"a": lineChanged(tenLines, "9", "nine"), workerMemory: "- old\n- later\n"})
	s.lands(run, LandOptions{}, Merge)
	s.status()
	s.is("parents", s.Git("rev-parse", "HEAD^", "HEAD^2^"), moved.String()+"\n"+run.Tip().Hash.String())
	s.is("a", s.file("a"), lineChanged(lineChanged(tenLines, "1", "one"), "9", "nine"))
	s.is("memory", s.file(workerMemory), "- old\n- later\n- run\n")
}

func TestLandDoesNotBringBackARewrittenCommit(t *testing.T) {
	s := newSite(t)
	s.Commit("Oops", edit{"secret": "hunter2\n"})
	run := s.run("main", edit{"a": "new\n"})
	s.Git("reset", "-q", "--hard", "HEAD^")
	s.lands(run, LandOptions{}, Replay)
	s.is("history of the secret", s.Git("log", "--full-history", "--format=%s", "--", "secret"), "")
	s.is("a", s.file("a"), "new\n")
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
		"a link":    {func(s *site) { s.ok(os.Symlink("dir", filepath.Join(s.Dir, "new"))) }, "in the way:\n  new\n"},
		"staged only": {func(s *site) {
			s.Write(edit{"a": "mine\n"})
			s.Git("add", "a")
			s.Write(edit{"a": tenLines})
		}, "in the way:\n  a\n"},
		"assumed unchanged": {func(s *site) {
			s.Git("update-index", "--assume-unchanged", "a")
			s.Write(edit{"a": "mine\n"})
		}, "in the way:\n  a\n"},
		"pre-commit":   {func(s *site) { s.hook("pre-commit", "echo scribble >>a; git add a; exit 1") }, "pre-commit hook failed"},
		"commit-msg":   {func(s *site) { s.hook("commit-msg", "exit 1") }, "commit-msg hook failed"},
		"ref hook":     {func(s *site) { s.hook("reference-transaction", "exit 1") }, "update-ref"},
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
			s.Git("worktree", "add", s.t.TempDir(), "main")
		}, "main is checked out in"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			run := s.run("main", edit{"a": "new\n", "b": "", "new/file": "x\n", "x.local": "x\n"})
			test.prepare(s)
			s.refusesToLand(s.reopened(run), test.want)
			s.refuses("no landing to undo", s.undo)
		})
	}
}

func TestLandRefusesReviewsAndUnfinishedRuns(t *testing.T) {
	s := newSite(t)
	unfinished := s.unfinished("main", edit{"a": "new\n"})
	s.refusesToLand(unfinished, "has not finished")
	review, lock := s.begin(Record{Options: Options{Review: true}})
	lock.Release()
	s.refusesToLand(review, "is a review")
	last, err := s.trail.FindLandable(t.Context(), "last")
	s.ok(err)
	s.is("last", string(last.ID), string(unfinished.ID))
}

func TestLandOnABranchThatIsNotCheckedOut(t *testing.T) {
	for _, exists := range []bool{true, false} {
		s := newSite(t)
		if exists {
			s.Git("branch", "side")
		}
		run := s.run("side", edit{"a": "new\n"})
		s.Write(edit{"a": "mine\n", ".hooks.local/pre-commit": "#!/bin/sh\ngrep -q new a && test \"$(git diff --cached --name-only)\" = a && echo fixed >b && git add b\n"})
		s.ok(os.Chmod(filepath.Join(s.Dir, ".hooks.local/pre-commit"), 0o755))
		s.Git("config", "core.hooksPath", ".hooks.local")
		s.lands(run, LandOptions{}, FastForward)
		s.status("M a")
		s.is("side", s.Git("show", "side:a", "side:b"), "new\nfixed")

		s.Git("checkout", "-qf", "side")
		if !exists {
			s.refuses("deletes the branch side", s.undo)
			continue
		}
		s.ok(s.undo())
		s.status()
		s.is("after undo", s.file("a")+s.Git("rev-parse", "side"), tenLines+s.Git("rev-parse", "main"))
	}
}

func TestLandOnADetachedHead(t *testing.T) {
	s := newSite(t)
	s.Git("switch", "-q", "--detach")
	s.lands(s.run("", edit{"a": "new\n"}), LandOptions{}, FastForward)
	s.is("a here and on main", s.file("a")+s.Git("show", "main:a")+"\n", "new\n"+tenLines)
}

func TestLandRunsTheUsersHooks(t *testing.T) {
	s := newSite(t)
	run := s.run("main", edit{"a": "new\n"})
	s.Write(edit{"b": "mine\n"})
	s.hook("pre-commit", `grep -q new a && echo formatted >a && git add -A`)
	s.hook("commit-msg", `printf '\nChange-Id: I1\n' >>"$1"`)
	s.hook("post-commit", `git log -1 --format=%s >.git/told`)
	s.lands(run, LandOptions{Message: "fix: it"}, FastForward)
	s.status("M b")
	s.is("commit", s.Git("show", "HEAD:a", "HEAD:b")+s.Git("log", "-1", "--format=%(trailers:key=Change-Id)"), "formatted\nbChange-Id: I1")
	s.is("post-commit", s.file(".git/told"), "fix: it\n")

	s.ok(s.undo())
	s.hook("pre-commit", "exit 1")
	s.lands(run, LandOptions{NoVerify: true}, FastForward)
}

func TestLandInterruptedInAHook(t *testing.T) {
	s := newSite(t)
	run, before := s.run("main", edit{"a": "new\n"}), s.state()
	s.hook("pre-commit", "echo waiting; while kill -0 $PPID; do sleep 0.01; done")
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := run.Land(ctx, LandOptions{HookOutput: cancelOnWrite(cancel)}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	s.is("checkout", s.state(), before)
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
	s.ok(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	run := s.run("main", edit{"a": "new\n"})
	moved := s.Commit("Later", edit{"b": "later\n"})
	public, err := os.ReadFile(key + ".pub")
	s.ok(errors.Join(err, os.WriteFile(key+".allowed", append([]byte("test@example.com "), public...), 0o600)))
	for name, value := range map[string]string{"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": key, "gpg.ssh.allowedSignersFile": key + ".allowed"} {
		s.Git("config", name, value)
	}
	s.lands(s.reopened(run), LandOptions{}, Merge)
	s.is("signatures", s.Git("log", "--topo-order", "--format=%G? %an", moved.String()+".."), "G Test\nG Test\nG Test\nG worker\nG Test")
}

func TestLandLeavesTheSnapshotBehind(t *testing.T) {
	s := newSite(t)
	s.Write(edit{"b": "private\n", "notes": "private\n"})
	// The first step touches the user's work, and the second puts it back.
	run := s.run("main", edit{"a": "new\n", "b": "private\nmore\n"}, edit{"b": "private\n"})
	s.lands(run, LandOptions{}, Replay)
	s.status("M b", "?? notes")
	s.is("commits with the user's work", s.Git("log", "--format=%s", "-Sprivate")+s.Git("log", "--grep="+SnapshotTrailer), "")
	original, _ := run.Step("1-worker")
	s.is("message", s.Git("log", "-1", "--format=%an %B", "HEAD~3"), "worker "+strings.TrimSpace(original.Commit.Message))
	s.is("handoff", s.Git("rev-parse", "HEAD~3:"+run.ID.Dir()+"/plan.md"), original.Wrote[0].Blob.String())
}

func TestLandOnTopOfUncommittedWork(t *testing.T) {
	s := newSite(t)
	mine := lineChanged(tenLines, "1", "one")
	s.Write(edit{"a": mine})
	run, head := s.run("main", edit{"a": lineChanged(mine, "5", "five"), "new": "x\n"}), s.Git("rev-parse", "HEAD")

	s.Write(edit{"a": lineChanged(mine, "5", "mine")})
	s.refusesToLand(run, "conflicts with how these files")
	s.Write(edit{"a": lineChanged(mine, "9", "nine")})
	s.lands(run, LandOptions{}, Uncommitted)
	s.status("M a", "?? new")
	s.is("a", s.file("a"), lineChanged(lineChanged(mine, "5", "five"), "9", "nine"))
	s.is("HEAD", s.Git("rev-parse", "HEAD"), head)

	// Once that work is committed, the run's commits can follow it.
	s.ok(s.undo())
	s.Commit("Mine", edit{"a": mine})
	s.lands(run, LandOptions{}, Replay)
	s.status()
}

func TestLandMergesIgnoredMemory(t *testing.T) {
	s := newSite(t)
	s.Commit("Ignore", edit{".gitignore": ".pi\n"})
	s.Write(edit{workerMemory: "- stale\n- old\n"})
	run := s.run("main", edit{workerMemory: "- old\n- run\n"})
	s.Write(edit{workerMemory: "- stale\n- old\n- since\n"})
	s.lands(run, LandOptions{}, FastForward)
	s.is("committed", s.Git("show", "HEAD:"+workerMemory), "- old\n- run")
	s.is("in the checkout", s.file(workerMemory), "- old\n- since\n- run\n")
}

func TestLandFollowsTheCheckoutsSettings(t *testing.T) {
	s := newSite(t)
	s.Git("config", "core.autocrlf", "true")
	s.ok(os.Remove(filepath.Join(s.Dir, "a")))
	s.Git("checkout", "a")
	s.Git("sparse-checkout", "set", "--sparse-index", "other")
	s.hook("pre-commit", "git diff --quiet")
	s.lands(s.run("main", edit{"a": "new\n", "dir/c": "new\n"}), LandOptions{}, FastForward)
	s.status()
	s.is("files", s.file("a")+s.file("dir/c")+s.Git("show", "HEAD:dir/c"), "new\r\nnew")
}

func TestLandFromALinkedWorktree(t *testing.T) {
	s, dir := newSite(t), filepath.Join(t.TempDir(), "linked")
	s.Git("worktree", "add", "-qb", "side", dir)
	s.hook("pre-commit", "grep -q new a")
	linked := siteAt(t, gittest.At(t, dir))
	linked.lands(linked.run("side", edit{"a": "new\n"}), LandOptions{}, FastForward)
	s.refuses("no landing to undo", s.undo)
}

func TestSquashTellsWhoWroteEachLine(t *testing.T) {
	s := newSite(t)
	second := lineChanged(tenLines, "5", "five\nand a half")
	run := s.run("main", edit{}, edit{"a": second}, edit{"a": lineChanged(second, "9", "nine"), "odd \"name\"\n": "x\n"})
	moved := s.Commit("Later", edit{"a": "0\n" + tenLines})
	s.hook("commit-msg", `printf '\nSigned-off-by: Test\n' >>"$1"`)
	s.lands(run, LandOptions{Squash: true}, Squashed)
	s.is("commit", s.Git("log", "-1", "--format=%P %s %(trailers:key=Baton-Run,valueonly)"), fmt.Sprint(moved, " Fix it ", run.ID))

	commit, err := s.trail.Repo.ReadCommit(s.Hash("HEAD"))
	s.ok(err)
	squash, _ := ReadSquash(commit)
	s.is("run", fmt.Sprint(squash.Run, len(squash.Steps)), fmt.Sprint(run.ID, 3))
	var writers []string
	for line := 1; line <= 12; line++ {
		step, _ := squash.Writer("a", line)
		writers = append(writers, string(step.ID))
	}
	s.is("writers", strings.Join(writers, ","), ",,,,,2-worker,2-worker,,,,3-worker,")
	step, _ := squash.Writer("odd \"name\"\n", 1)
	s.is("step", fmt.Sprintln(step.Agent, step.Model, step.Task, step.Decisions), "worker scripted/model Task of 3-worker [Why? Because.]\n")
	s.is("plan", squash.Texts[step.Read[0]], "Plan of 2-worker\n\nBaton-Run: forged\nStep 9-x")
}

func FuzzReadSquash(f *testing.F) {
	f.Add("Squashed run 20270102-fix-3fa9\n\nStep 1-w\n  Wrote: \"a\" 1-2,4\n  Read: p x\n\nHandoff p x\n  | text\n")
	f.Fuzz(func(t *testing.T, message string) {
		if squash, ok := ReadSquash(gitops.Commit{Message: message}); ok != squash.Run.Valid() {
			t.Fatalf("ok is %v for the run %q", ok, squash.Run)
		}
	})
}

func TestUndoRefusesToLoseLaterWork(t *testing.T) {
	s := newSite(t)
	before := s.state()
	s.lands(s.run("main", edit{"a": "new\n"}), LandOptions{}, FastForward)
	s.Write(edit{"a": "edited\n"})
	s.refuses("would lose that:\n  a\n", s.undo)
	s.Git("add", "a")
	s.Write(edit{"a": "new\n"})
	s.refuses("would lose that:\n  a\n", s.undo)
	s.Commit("Later", nil)
	s.refuses("main has moved", s.undo)
	s.Git("reset", "-q", "HEAD^")
	s.Git("switch", "-q", "--detach")
	s.refuses("no longer checked out", s.undo)
	s.Git("switch", "-q", "main")

	s.lands(s.run("main", edit{"b": "new\n"}), LandOptions{}, FastForward)
	s.ok(errors.Join(s.undo(), s.undo()))
	s.is("after undoing both", s.state(), before)
}

func TestAcceptMemoryTakesNothingElse(t *testing.T) {
	s := newSite(t)
	s.Commit("Memory", edit{workerMemory: "- old\n"})
	run := s.unfinished("main", edit{"a": "new\n", workerMemory: "- old\n- done\n"})
	s.ok(run.Keep(s.step(run, run.Tip(), Step{ID: "2-worker", Status: Failed}, edit{workerMemory: "- old\n- done\n- failed\n"})))
	s.Write(edit{workerMemory: "- old\n- mine\n"})
	before := s.state()
	for _, files := range []int{1, 0} {
		accepted, err := run.AcceptMemory(t.Context())
		s.ok(err)
		s.is("memory", fmt.Sprint(len(accepted.Files), s.file(workerMemory)), fmt.Sprint(files, "- old\n- mine\n- done\n- failed\n"))
	}
	s.status("M " + workerMemory)
	s.ok(s.undo())
	s.is("after undo", s.state(), before)
}
