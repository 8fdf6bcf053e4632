package worktree

import (
	"os/exec"
	"strings"
	"testing"
)

func (s *step) isolate() PrivateGit {
	s.f.t.Helper()
	private, err := s.Isolate(s.f.t.Context(), View{})
	check(s.f.t, err)
	return private
}

func TestPrivateGitWorksAndHoldsNoSecret(t *testing.T) {
	f := newFixture(t, small)
	f.sh(`git tag -a -m One v1; git remote add origin https://me:TOKEN@example.com/x; git config http.extraHeader TOKEN
		git update-ref refs/remotes/origin/main HEAD; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main
		git config --global alias.x '!TOKEN'; git config user.name 'A "B" \C'
		mkdir -p ~/.config/git; printf global >~/.config/git/ignore; echo local >.git/info/exclude`)
	const user = "cat .git/config; git for-each-ref refs/tags; git count-objects"
	s := f.lease()
	before := f.sh(user)
	private := s.isolate()
	equal(t, s.sh("git rev-parse --absolute-git-dir; git describe; git symbolic-ref --short refs/remotes/origin/HEAD; git config user.name"),
		private.Dir+"\nv1\norigin/main\n"+`A "B" \C`)
	equal(t, s.sh("echo >global; echo >local; echo new >n; git add n; git mv a z; git rm -q b; git blame z >/dev/null; git status -sb"),
		"## baton/run/1\nD  b\nA  n\nR  a -> z")
	s.sh("! grep -r TOKEN " + private.Dir + "; git config core.hooksPath .husky; git tag mine")
	equal(t, f.sh(user), before)

	// Our own git takes nothing from there, and the step keeps what it staged.
	s.sh(`git config filter.x.clean 'touch "$HOME/ran"; cat'; echo '* filter=x' >` + private.Dir + "/info/attributes; echo more >>n")
	s.capture("D a|D b|A n|A z")
	equal(t, s.isolate(), private)
	s.sh(`test ! -e "$HOME/ran"; test $(git config core.hooksPath) = .husky`)
	s.release()
	s.sh("! git config core.hooksPath")

	next := f.lease()
	next.isolate()
	equal(t, next.sh("git status -s; git tag"), "v1")
}

func TestPrivateGitFollowsALoad(t *testing.T) {
	f := newFixture(t, small)
	s := f.lease()
	s.isolate()
	f.Commit("Second", files{"n": "new"})
	s.capture("D n")
	check(t, s.Load(t.Context(), f.Hash("HEAD^{tree}")))
	s.isolate()
	equal(t, s.sh("git status -s"), "A  n")
}

func TestPrivateGitInKindsOfCheckout(t *testing.T) {
	for name, c := range map[string]struct {
		script  string
		folders int
	}{
		"shallow":      {`git commit -q --allow-empty -m x; git clone -q --depth 1 "file://$PWD" ../c; cd ../c`, 1},
		"shared twice": {`git clone -q --shared . '../b "中'; git clone -q --shared ../b*中 ../c; cd ../c`, 3},
		"sparse":       {`git sparse-checkout set --no-cone /a`, 1},
		"odd path":     {`git clone -q . '../a "b":\c'; cd ../a*c`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, small)
			f.at(c.script)
			s := f.lease()
			equal(t, len(s.isolate().Objects), c.folders)
			equal(t, s.sh("git log -p >/dev/null; echo >>a; git status -s"), "M a")
		})
	}
}

func TestGitCrypt(t *testing.T) {
	if _, err := exec.LookPath("git-crypt"); err != nil {
		t.Skip("git-crypt is not installed")
	}
	f := newFixture(t, small)
	f.sh("git-crypt init")
	f.Commit("Secrets", files{".gitattributes": "*.key filter=git-crypt diff=git-crypt\n", "x.key": "plain\n"})
	drafted := f.drafted(files{"new.key": "new"})
	equal(t, drafted.read("x.key"), "plain\n")
	equal(t, strings.Contains(f.Git("cat-file", "blob", drafted.capture("A new.key").Tree.String()+":new.key"), "GITCRYPT"), true)
	equal(t, drafted.CheckedOut(), false)

	s := f.lease()
	private := s.isolate()
	s.sh("! grep -r GITCRYPTKEY . " + private.Dir)
	equal(t, s.sh("touch x.key; git status -s; cat x.key"), "plain")
	equal(t, s.sh("echo more >>x.key; git diff | tail -2"), "plain\n+more")
	equal(t, s.sh("git restore x.key; cat x.key"), "plain")
	s.capture("")

	s.sh("echo more >>x.key")
	tree := s.capture("M x.key").Tree.String()
	equal(t, strings.Contains(f.Git("cat-file", "blob", tree+":x.key"), "GITCRYPT"), true)
	equal(t, f.Git("cat-file", "--filters", tree+":x.key"), "plain\nmore")
}

func TestFiltersAreTheUsersOwn(t *testing.T) {
	for _, command := range []string{"./up.sh", "sh up.sh", "sh 'up.sh' <%f", `"$(git rev-parse --show-toplevel)"/up.sh %f`} {
		t.Run(command, func(t *testing.T) {
			f := newFixture(t, files{".gitattributes": "*.txt filter=up\n", "up.sh": "#!/bin/sh\ntr a-z A-Z\n"})
			f.sh("chmod +x up.sh; git commit -qam Executable")
			f.Git("config", "filter.up.clean", command)
			s := f.lease()
			s.sh("echo 'echo edited' >>up.sh; echo text >n.txt")
			equal(t, f.Git("show", s.capture("A n.txt|M up.sh").Tree.String()+":n.txt"), "TEXT")
		})
	}
}

// Git has these from 2.54.
func TestHooksInSettingsDoNotRun(t *testing.T) {
	f := newFixture(t, small)
	f.sh(`git config 'hook.my=lint.command' 'echo >>"$HOME/ran"'
		for event in post-index-change reference-transaction post-checkout; do git config --add 'hook.my=lint.event' $event; done`)
	if f.sh(`git hook run post-checkout 2>/dev/null || true; ls "$HOME"; rm -f "$HOME/ran"`) == "" {
		t.Skip("this git takes no hooks from settings")
	}
	f.Write(files{"n": "new"})
	f.snapshot("A n")
	s := f.lease()
	s.sh("echo >a")
	s.capture("M a")
	check(t, s.Release(t.Context(), Done{KeepBranchAt: f.Hash("HEAD")}))
	equal(t, f.sh(`ls "$HOME"`), "")
}

func TestPrivateGitFindsLargeFiles(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("Git LFS is not installed")
	}
	f := newFixture(t, small)
	f.sh("git lfs install --skip-repo; git lfs track '*.bin'")
	f.Commit("Large", files{"x.bin": "large\n"})
	s := f.lease()
	equal(t, len(s.isolate().Objects), 2)
	const store = "find .git/lfs/objects -type f"
	before := f.sh(store)
	equal(t, s.sh("echo more >>x.bin; git add x.bin; git restore --staged --worktree x.bin; git status -s; cat x.bin"), "large")
	equal(t, f.sh(store), before)
}
