package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
	"gitbaton/gitops/gittest"
)

// drafted leases a worktree, and writes files in its draft as a tool would.
func (f *fixture) drafted(written files) *step {
	f.t.Helper()
	l, err := f.pool.Lease(f.t.Context(), f.want())
	check(f.t, err)
	s := &step{Lease: l, f: f}
	s.write(written)
	return s
}

func (s *step) write(written files) {
	s.f.t.Helper()
	draft, release := s.HoldDraft()
	defer release()
	for name, text := range written {
		check(s.f.t, draft.Writing(s.f.t.Context(), name))
		check(s.f.t, disk.WriteFile(filepath.Join(draft.Dir(), name), []byte(text), 0o666))
	}
}

func (s *step) read(name string) string {
	s.f.t.Helper()
	draft, release := s.HoldDraft()
	defer release()
	check(s.f.t, draft.Bring(s.f.t.Context(), name))
	return contents(s.f.t, draft.Dir())[name]
}

func TestADraftHasABranchAndNoFiles(t *testing.T) {
	f := newFixture(t, small)
	s := f.drafted(files{"a": "edited", "new/n": "n"})
	equal(t, s.sh("git branch --show-current"), "baton/run/1")
	s.capture("M a|A new/n")
	s.holds(files{})

	// What relies on the last capture finds it in the checkout too.
	check(t, s.Ready(t.Context()))
	check(t, s.Hide(t.Context()))
	s.holds(with(small, files{"a": "edited", "new/n": "n"}))
	check(t, s.Load(t.Context(), f.Hash("HEAD^{tree}")))
	s.holds(small)
	s.release()
	equal(t, f.Git("branch", "--list", "baton/*"), "")
}

func TestADraftLeavesAWorktreesFilesForTheNextStep(t *testing.T) {
	f := newFixture(t, small)
	f.lease().release()
	f.Commit("Change a", files{"a": "later"})
	s := f.drafted(files{"b": "edited"})
	s.capture("M b")
	s.release()
	f.lease().holds(with(small, files{"a": "later"}))
}

func TestADraftSurvivesAKill(t *testing.T) {
	for name, script := range map[string]string{
		"as it is": `echo "$PWD"`,
		"gc":       `git gc -q --prune=now; echo "$PWD"`,
		"pruned":   `rm -r .git/worktrees; echo "$PWD"`,
		"moved":    `mkdir ../moved; mv .git .gitignore * ../moved; cd ../moved; pwd -P`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, small)
			s := f.drafted(files{"a": "edited", "dir/new": "n"})
			peeked, err := f.another().Peek(t.Context(), func(string) bool { return true })
			check(t, err)
			equal(t, f.changed(peeked[0].Tree), "M a|A dir/new")
			s.Leave()
			f.Repo = gittest.At(t, f.sh(script))
			f.reopen()
			s = f.abandoned()
			s.capture("M a|A dir/new")
			s.release()
			f.lease().holds(small)
		})
	}
}

func TestWhatADraftCannotCommitIsNamedAndKept(t *testing.T) {
	for _, killed := range []bool{false, true} {
		f := newFixture(t, with(small, files{".gitignore": "*.log\n"}))
		s := f.drafted(files{"a": "edited", "x.log": "ignored"})
		if killed {
			s.Leave()
			f.reopen()
			s = f.abandoned()
		}
		equal(t, pathsOf(s.capture("M a").Left), []string{"x.log"})
		s.release()
		equal(t, sh(t, f.pool.Dir(), "cat left/*/x.log"), "ignored")
	}
}

func TestADeletedDraftIsNoEmptyChange(t *testing.T) {
	f := newFixture(t, small)
	s := f.drafted(files{"a": "edited"})
	check(t, os.RemoveAll(filepath.Dir(s.Dir())))
	_, err := s.Capture(t.Context())
	fails(t, err, "deleted while in use")
}

func TestAnInterruptedCheckoutLosesNothingOfTheDraft(t *testing.T) {
	s := newFixture(t, small).drafted(files{"a": "edited"})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.Ready(ended); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	s.write(files{"b": "edited"})
	check(t, s.Ready(t.Context()))
	s.capture("M a|M b")
}

// many is enough files for the user's to be searched and copied.
func many() files {
	content := files{".gitattributes": "crlf.txt eol=crlf\nauto.txt text=auto\n", "crlf.txt": "one\n", "auto.txt": "one\n"}
	for i := range 500 {
		content[fmt.Sprint("many/", i%7, "/", i)] = "one\n"
	}
	return content
}

// deceive makes the user's files differ from their commit, mostly unseen by `git status`.
const deceive = `printf 'one\r\n' >auto.txt; git add auto.txt; git update-index --assume-unchanged many/0/0; echo two >many/0/0
	cp -p many/1/1 was; echo two >many/1/1; touch -r was many/1/1; rm many/2/2 many/3/3; mkfifo many/3/3; chmod +x many/4/4; git add many/4/4`

func TestTheUsersFilesAreUsedOnlyIfTheyAreTheSame(t *testing.T) {
	f := newFixture(t, many())
	f.sh(deceive)
	s := f.drafted(nil)
	draft, release := s.HoldDraft()
	grep := func(pattern string) (count int) {
		query := gitops.Grep{Pattern: pattern, Root: draft.Dir(), Path: "."}
		check(t, draft.Grep(t.Context(), query, func(string) bool { return true }, func(gitops.GrepLine) bool { count++; return true }))
		return count
	}
	equal(t, []int{grep("two"), grep("tw."), grep(`\r`)}, []int{0, 0, 1})
	if brought := len(contents(t, draft.Dir())); brought > 250 {
		t.Errorf("%d files were brought for one match", brought)
	}
	equal(t, []int{grep("^one$"), grep("one")}, []int{501, 502})
	release()

	check(t, s.Ready(t.Context()))
	s.holds(with(many(), files{"crlf.txt": "one\r\n"}))
	equal(t, s.sh("test ! -x many/4/4; git status --porcelain; git diff-files"), "")
	s.sh("echo two >many/5/5")
	s.capture("M many/5/5")
}

func TestStockIsForTheStepsToCome(t *testing.T) {
	f := newFixture(t, small)
	reader := f.drafted(nil)
	for range 2 {
		check(t, f.pool.Stock(t.Context(), Want{Commit: f.Hash("HEAD")}, 2))
	}
	equal(t, f.states(), map[State]int{Leased: 1, Idle: 2})
	reader.release()
	f.drafted(nil).holds(small)
	f.drafted(nil).holds(small)
}

func TestALargeCheckoutEncodesItsFiles(t *testing.T) {
	f := newFixture(t, with(many(), files{"many/.gitattributes": "* eol=crlf\nlatin -text working-tree-encoding=ISO-8859-1\n", "many/latin": "\xe9"}))
	equal(t, contents(t, f.lease().Dir())["many/latin"], "\xe9")
}

func TestALargeSparseCheckoutHasOnlyItsSet(t *testing.T) {
	f := newFixture(t, many())
	// The user has a file outside their set.
	f.sh("git sparse-checkout set many/1; git update-index --no-skip-worktree many/2/2; git checkout -q many/2/2; sleep 0.02; touch .git/index")
	s := f.lease()
	equal(t, s.sh("ls many; ls many/1 | wc -l | tr -d ' '"), "1\n72")
	s.capture("")
}

func TestADraftFollowsTheRulesOfAFolderOutsideTheSparseSet(t *testing.T) {
	f := newFixture(t, with(small, files{"out/.gitattributes": "*.txt text\n", "out/.gitignore": "private.txt\n"}))
	f.sh("git sparse-checkout set --no-cone '/*' '!/out/' '*.txt'")
	s := f.drafted(files{"out/new.txt": "one\r\n"})
	equal(t, f.Git("cat-file", "-s", s.capture("A out/new.txt").Tree.String()+":out/new.txt"), "4")
	s.write(files{"out/private.txt": "key"})
	equal(t, pathsOf(s.capture("A out/new.txt").Left), []string{"out/private.txt"})
}

func TestADraftWritesPrunedObjectsAgain(t *testing.T) {
	f := newFixture(t, small)
	s := f.drafted(files{"a": "edited", "dir/new": "work"})
	tree := s.capture("M a|A dir/new").Tree
	f.Git("gc", "-q", "--prune=now")
	equal(t, s.capture("M a|A dir/new").Tree, tree)
	equal(t, f.Git("show", tree.String()+":dir/new"), "work")
}
