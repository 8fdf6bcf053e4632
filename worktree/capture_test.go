package worktree

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"gitbaton/gitops/disk"
)

var small = files{"a": "one", "b": "two", "dir/c": "three", ".gitignore": "*.o\nnode_modules/\n.pi/\n.env\n"}

func with(base, more files) files {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

// Whatever a step does, the capture is its files and the next lease is clean.
func TestCaptureTakesTheFiles(t *testing.T) {
	for _, c := range []struct{ name, script, want string }{
		{"nothing", "true", ""},
		{"edits", "printf uno >a; rm b; mkdir -p x/y; echo >x/y/z", "M a|D b|A x/y/z"},
		{"ignored", "echo >a.o; mkdir -p x empty; echo >x/y.o; echo >x/y", "A x/y"},
		{"commit", "echo >a; git commit -qam x; echo >b", "M a|M b"},
		{"switch", "git switch -q other; echo >a", "M a"},
		{"detach", "git switch -q --detach; echo >a; git commit -qam x", "M a"},
		{"index flags", "git update-index --assume-unchanged a; git update-index --skip-worktree b; echo >a; echo >b", "M a|M b"},
		{"staging", "git rm -q --cached a; echo >f.o; git add -f f.o", "A f.o"},
		{"spoilt index", "cd $(git rev-parse --git-dir); echo junk >index; touch index.lock HEAD.lock", ""},
		{"spoilt HEAD", "echo >a; echo junk >$(git rev-parse --git-dir)/HEAD", "M a"},
		{".git file", "echo 'gitdir: /nowhere' >.git; echo >a", "M a"},
		{"git init", "rm .git; git init -q; echo >a", "M a"},
		{"pruned", "common=$(git rev-parse --git-common-dir); rm .git; git -C $common worktree prune; echo >a", "M a"},
		{"mode", "chmod +x a", "M a"},
		{"link", "rm a; ln -s b a; ln -s /nowhere l", "T a|A l"},
		{"file to folder", "rm a; mkdir a; echo >a/x; echo >a/x.o", "D a|A a/x"},
		{"folder to file", "rm -r dir; echo >dir", "A dir|D dir/c"},
		{"folder to link", "mv dir real; ln -s real dir", "A dir|D dir/c|A real/c"},
		{"folder emptied", "rm dir/c", "D dir/c"},
		{"pipe", "rm a; mkfifo a", "D a"},
		{"unreadable", "echo >n; echo >dir/c; chmod 0 n dir", "M dir/c|A n"},
		{"unreadable new folder", "mkdir -p x/y; echo >x/y/z; chmod 0 x/y", "A x/y/z"},
		{"read-only", "mkdir -p x/y; echo >x/y/z.o; chmod 555 x/y x", ""},
		{"names", "mkdir ':(x) *'; echo >':(x) */\"q\n中文'; echo >./-rf", "A -rf|A :(x) */\"q\n中文"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, small)
			const user = "git for-each-ref; git symbolic-ref HEAD; git status --short; cat .git/config"
			before := f.sh("git branch other; " + user)
			s := f.lease()
			s.sh(c.script)
			equal(t, s.capture(c.want).Left, nil)
			s.capture(c.want)
			s.release()
			equal(t, f.sh(user), before)

			next := f.lease()
			equal(t, next.Dir(), s.Dir())
			next.holds(small)
			equal(t, next.sh("git status --short --branch; git ls-files -v a b"), "## baton/run/2\nH a\nH b")
		})
	}
}

func TestEditsRightAfterALargeCheckoutAreSeen(t *testing.T) {
	many := files{}
	for i := range 600 {
		many[fmt.Sprintf("f%03d", i)] = fmt.Sprintf("%03d", i)
	}
	f := newFixture(t, many)
	s := f.lease()
	const overwrite = "cp -p $F was; printf yyy >$F; touch -r was $F; rm was"
	s.sh("printf xxx >f599; cp -p f597 f598; F=f596; " + overwrite)
	s.capture("M f596|M f598|M f599")
	s.sh("F=f595; " + overwrite)
	s.release()
	f.reopen()
	f.lease().holds(many)
}

func TestChangesInsideTrackedFoldersAreSeen(t *testing.T) {
	content := files{"a/b/one": "1", "c/two": "2", "d/three": "3"}
	f := newFixture(t, content)
	s := f.lease()
	s.capture("")
	s.sh("touch -r a/b was; echo new >a/b/new; touch -r was a/b; rm was")
	s.capture("A a/b/new")
	s.release()
	s.sh("echo idle >c/stray; git init -q d; chmod a-w c/two")
	f.reopen()
	s = f.lease()
	s.holds(content)
	s.sh("test ! -e d/.git; ls -l c/two | grep ^-rw")
}

func TestAlwaysFoldersAreCapturedThoughIgnored(t *testing.T) {
	f := newFixture(t, small)
	f.always = []string{".pi/runs/1", ".pi/agent-memory"}
	s := f.lease()
	s.holds(with(small, files{".pi/runs/1/": "", ".pi/agent-memory/": ""}))
	s.sh("echo >.pi/runs/1/plan.o; echo >.pi/other")
	s.capture("A .pi/runs/1/plan.o")
	s.sh("mkdir .pi/agent-memory/x; echo >.pi/agent-memory/x/M; echo >.pi/runs/1/b")
	s.capture("A .pi/agent-memory/x/M|A .pi/runs/1/b|A .pi/runs/1/plan.o")
	s.release()

	f.always = []string{".pi/runs/2"}
	s = f.lease()
	s.holds(with(small, files{".pi/runs/2/": ""}))
	check(t, s.Release(t.Context(), Done{Untouched: true}))
	f.always = nil
	f.lease().holds(small)
}

func TestWhatIsLeftIsNamedAndKept(t *testing.T) {
	f := newFixture(t, small)
	s := f.lease()
	s.sh("git init -q x/nested; echo work >x/nested/f; echo >x/y; git init -q dir; git clone -q . top; echo >.GIT; dd if=/dev/null of=big bs=1 seek=524288000")
	left := s.capture("A x/y").Left
	s.sh("test -f big")
	s.release()
	f.lease().holds(small)

	got := files{}
	for _, l := range left {
		why, place, _ := strings.Cut(l.Why, "; kept at ")
		got[l.Path] = why
		if !disk.Exists(place) {
			t.Errorf("%s is not at %q", l.Path, place)
		}
	}
	equal(t, got, files{"big": whyLarge, "top": whyRepository, "x/nested": whyRepository, "dir/.git": whyRepository, ".GIT": whyName})
}

func TestLoadKeepsIgnoredFiles(t *testing.T) {
	f := newFixture(t, small)
	f.sh("git switch -qc merged; printf merged >a; git rm -q b; git commit -qam x; git switch -q main")
	s := f.lease()
	s.sh("printf o >x.o; echo >new")
	s.capture("A new")
	check(t, s.Load(t.Context(), f.Hash("merged^{tree}")))
	want := with(small, files{"a": "merged", "x.o": "o"})
	delete(want, "b")
	s.holds(want)
	s.capture("M a|D b")
}
