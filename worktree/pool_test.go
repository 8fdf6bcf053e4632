package worktree

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"gitbaton/gitops"
	"gitbaton/gitops/gittest"
)

func everyone(string) bool { return true }

func (f *fixture) abandoned() *step {
	f.t.Helper()
	leases, err := f.pool.Abandoned(f.t.Context(), everyone)
	check(f.t, err)
	if len(leases) != 1 {
		f.t.Fatalf("%d leases are abandoned, want 1", len(leases))
	}
	return &step{Lease: leases[0], f: f}
}

func (f *fixture) states() map[State]int {
	slots, err := f.pool.List()
	check(f.t, err)
	states := map[State]int{}
	for _, s := range slots {
		states[s.State]++
	}
	return states
}

func TestLeaseIsALinkedWorktreeOnItsBranch(t *testing.T) {
	f := newFixture(t, small)
	want := f.want()
	f.Commit("Second", files{"a": "later"})
	want.Tree = f.Hash("HEAD^{tree}")
	s := f.leaseWant(want)
	s.holds(with(small, files{"a": "later"}))
	equal(t, f.sh("git worktree list --porcelain | tail -4"),
		"worktree "+s.Dir()+"\nHEAD "+want.Commit.String()+"\nbranch "+string(want.Branch))

	check(t, s.Release(t.Context(), Done{KeepBranchAt: f.Hash("HEAD")}))
	equal(t, f.Hash("baton/run/1"), f.Hash("main"))
	f.Git("switch", "baton/run/1") // refused while a worktree is on it
	fails(t, s.Release(t.Context(), Done{}), "ended")
}

func TestIdleDamageIsMended(t *testing.T) {
	for name, script := range map[string]string{
		"edits":         "printf uno >a; rm b; chmod +x dir/c; echo >x.o; mkdir -p e/f; git init -q n; git init -q dir",
		"staged":        "echo >a; echo >n; git add -A; git update-index --skip-worktree a",
		"merge":         "git rev-parse HEAD >$(git rev-parse --git-dir)/MERGE_HEAD",
		"locks":         "touch ../index.lock $(git rev-parse --git-dir)/index.lock",
		"index":         "echo junk >../index",
		"record":        "echo junk >../slot.json",
		"deleted":       `rm -rf "$PWD"`,
		"slot deleted":  `rm -rf "$(dirname "$PWD")"`,
		"state deleted": `rm -rf "$STATE"/*`,
		"pruned":        `rm -rf "$PWD"; git -C "$USERS" worktree prune`,
		"removed":       `git -C "$USERS" worktree remove "$PWD"`,
		"moved folder":  `mv dir "$OUTSIDE"; ln -s "$OUTSIDE/dir" dir`,
		"links out":     `rm -r dir; ln -s "$OUTSIDE" dir; ln -s "$OUTSIDE" node_modules; ln -sf "$OUTSIDE/c" a; ln -sf "$OUTSIDE/c" .git`,
		"is a link":     `cd ..; rm -rf work; ln -s "$OUTSIDE" work`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, small)
			outside := gittest.At(t, t.TempDir())
			outside.Write(files{"c": "precious"})
			t.Setenv("OUTSIDE", outside.Dir)
			t.Setenv("USERS", f.Dir)
			t.Setenv("STATE", f.options.State)
			s := f.lease()
			s.release()
			f.reopen()
			s.sh(script)
			before := contents(t, outside.Dir)

			s = f.lease()
			s.holds(small)
			equal(t, s.sh("git status --short --branch; ! git rev-parse -q --verify MERGE_HEAD"), "## baton/run/2")
			s.sh(`echo >a; ln -s "$OUTSIDE" out`)
			s.capture("M a|A out")
			s.release()
			_, err := f.pool.Prune(t.Context(), 0)
			check(t, err)
			equal(t, contents(t, outside.Dir), before)
			equal(t, f.sh("git worktree list | wc -l"), "1")
		})
	}
}

func TestDependenciesDoNotOutliveALease(t *testing.T) {
	f := newFixture(t, small)
	s := f.lease()
	s.sh("mkdir node_modules dir/node_modules; echo >node_modules/m; echo >dir/node_modules/m")
	s.capture("")
	s.release()
	f.lease().holds(small)
}

func TestCopiesAreFreshAndNeverCaptured(t *testing.T) {
	f := newFixture(t, small)
	f.sh("printf secret >.env; mkdir certs; ln -s ../.env certs/key; echo mine >a")
	f.options.Copy = []string{".env", "certs", "a", "absent*", ".git"}
	f.reopen()
	for range 2 {
		s := f.lease()
		s.holds(with(small, files{".env": "secret", "certs/key": "secret"}))
		s.sh("echo changed >.env; echo >.gitignore")
		s.capture("M .gitignore")
		s.release()
	}
	equal(t, f.sh("cat .env"), "secret")

	f.sh(`echo private >"$HOME/key"; ln -sf "$HOME/key" .env`)
	l, err := f.pool.Lease(t.Context(), f.want())
	check(t, err)
	fails(t, l.Ready(t.Context()), "escapes")
}

func TestManyAtOnce(t *testing.T) {
	f := newFixture(t, small)
	config := f.sh("git pack-refs --all; cat .git/config")
	pools := []*Pool{f.pool, f.another(), f.another()}
	leases := make([]*Lease, maxIdle+2)
	var group errgroup.Group
	for i := range leases {
		want := f.want()
		group.Go(func() (err error) {
			if leases[i], err = pools[i%len(pools)].Lease(t.Context(), want); err != nil {
				return err
			}
			return leases[i].Ready(t.Context())
		})
	}
	check(t, group.Wait())
	equal(t, f.states(), map[State]int{Leased: len(leases)})
	for _, l := range leases {
		group.Go(func() error { return l.Release(t.Context(), Done{}) })
	}
	check(t, group.Wait())
	for _, pool := range pools {
		check(t, pool.Close())
	}
	equal(t, f.states(), map[State]int{Idle: maxIdle})
	equal(t, f.sh("cat .git/config"), config)
	equal(t, f.Git("branch", "--list", "baton/*"), "")
}

func TestAbandonedWorkSurvives(t *testing.T) {
	for name, script := range map[string]string{
		"as it is": `echo "$PWD"`,
		"gc":       `git gc -q --prune=now; echo "$PWD"`,
		"pruned":   `rm -r .git/worktrees; echo "$PWD"`,
		"moved":    `mkdir ../moved; mv .git .gitignore * ../moved; cd ../moved; pwd -P`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, small)
			s := f.lease()
			s.sh("echo first >new")
			s.capture("A new")
			s.sh("echo >a; touch ../index.lock")
			s.Leave()
			f.Repo = gittest.At(t, f.sh(script))
			f.reopen()
			equal(t, f.states(), map[State]int{Abandoned: 1})

			other := f.lease()
			_, err := f.pool.Prune(t.Context(), 0)
			check(t, err)
			s = f.abandoned()
			equal(t, s.Owner(), "baton/run/1")
			equal(t, f.Git("show", s.capture("M a|A new").Tree.String()+":new"), "first")
			s.release()
			other.release()
			equal(t, f.Git("branch", "--list", "baton/*"), "")
			equal(t, f.sh("git worktree prune; git worktree list | wc -l"), "3")
		})
	}
}

func TestDeletedInUseIsNotADeletionOfEveryFile(t *testing.T) {
	f := newFixture(t, small)
	s := f.lease()
	check(t, os.RemoveAll(s.Dir()))
	_, err := s.Capture(t.Context())
	fails(t, err, "was deleted")
	s.Leave()
	s = f.abandoned()
	equal(t, len(s.capture("").Left), 1)
	s.release()
	f.lease().holds(small)
}

func TestHalfACheckoutIsNeverReady(t *testing.T) {
	for name, script := range map[string]string{
		"missing filter": "git config filter.x.smudge false; git config filter.x.required true; echo 'b filter=x' >.git/info/attributes",
		"missing object": "rm -f .git/objects/$(git rev-parse HEAD:b | sed 's|..|&/|')",
		"branch taken":   "git branch baton",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, small)
			f.sh(script)
			l, err := f.pool.Lease(t.Context(), f.want())
			check(t, err)
			fails(t, l.Ready(t.Context()), "cannot prepare")
			s := &step{Lease: l, f: f}
			s.capture("")
			check(t, s.Release(t.Context(), Done{Untouched: true}))

			f.sh("rm -f .git/info/attributes; git hash-object -w b; git branch -D baton || true")
			f.lease().holds(small)
		})
	}
}

func TestCancelledCheckoutCanBeReleased(t *testing.T) {
	f := newFixture(t, small)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	l, err := f.pool.Lease(ctx, f.want())
	check(t, err)
	fails(t, l.Ready(t.Context()), "canceled")
	check(t, l.Release(ctx, Done{Untouched: true}))
	f.lease().holds(small)
}

func TestOtherWorktreesAreLeftAlone(t *testing.T) {
	f := newFixture(t, small)
	s := f.lease()
	s.release()
	f.reopen()
	taken := filepath.Join(t.TempDir(), "taken")
	f.Git("worktree", "move", s.Dir(), taken)
	f.sh(`git worktree add -q --detach ../unmounted; rm -r ../unmounted`)
	sh(t, taken, "echo mine >a")
	before := f.Git("worktree", "list")

	f.lease().release()
	removed, err := f.pool.Prune(t.Context(), 0)
	check(t, err)
	equal(t, removed, 1)
	equal(t, f.Git("worktree", "list"), before)
	equal(t, sh(t, taken, "git status --short"), "M a")
}

func TestACopyOfTheRepositoryHasItsOwnPool(t *testing.T) {
	f := newFixture(t, small)
	s := f.lease()
	s.sh("echo >a")
	copied := Open(gittest.At(t, f.sh(`cp -R . ../copy; cd ../copy; pwd`)).Open(), f.options)
	l, err := copied.Lease(t.Context(), Want{Commit: f.Hash("HEAD"), Branch: gitops.Branch("x")})
	check(t, err)
	check(t, l.Ready(t.Context()))
	check(t, l.Release(t.Context(), Done{}))
	_, err = copied.Prune(t.Context(), 0)
	check(t, err)
	s.capture("M a")
}

func TestGitGCSparesWhatWasCaptured(t *testing.T) {
	f := newFixture(t, small)
	s := f.lease()
	s.sh("echo work >dir/new")
	tree := s.capture("A dir/new").Tree
	f.Git("gc", "-q", "--prune=now")
	equal(t, f.Git("show", tree.String()+":dir/new"), "work")
	s.release()
	f.Git("fsck", "--strict")
}

func TestUnneededFilesAreNeverCheckedOut(t *testing.T) {
	f := newFixture(t, small)
	forgo := func(done Done) {
		l, err := f.pool.Lease(t.Context(), f.want())
		check(t, err)
		check(t, l.Release(t.Context(), done))
		fails(t, l.Ready(t.Context()), "ended")
	}
	forgo(Done{Untouched: true, KeepBranchAt: f.Hash("HEAD")})
	equal(t, f.Hash("baton/run/1"), f.Hash("main"))
	equal(t, f.states(), map[State]int{})
	equal(t, f.sh("git worktree list | grep -c ."), "1")

	// The pool must not take the worktree to hold a tree that it was only asked for.
	s := f.lease()
	check(t, s.Release(t.Context(), Done{Untouched: true}))
	f.Commit("Second", files{"a": "later"})
	forgo(Done{Untouched: true})
	s.holds(small)
	f.lease().holds(with(small, files{"a": "later"}))
}
