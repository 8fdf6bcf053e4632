package worktree

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/gitops/gittest"
)

// at moves the fixture to the checkout that script ends in.
func (f *fixture) at(script string) {
	f.t.Helper()
	out := f.sh(script + "; pwd")
	f.Repo = gittest.At(f.t, out[strings.LastIndex(out, "\n")+1:])
	f.reopen()
}

func (f *fixture) snapshot(wantChanges string) Captured {
	f.t.Helper()
	const state = "cksum <$(git rev-parse --git-dir)/index; git for-each-ref; ls $(git rev-parse --git-dir)"
	before := f.sh(state)
	captured, err := Snapshot(f.t.Context(), f.Open(), f.Hash("HEAD"), nil)
	check(f.t, err)
	equal(f.t, f.changed(captured.Tree), wantChanges)
	equal(f.t, f.sh(state), before)
	return captured
}

func TestKindsOfCheckout(t *testing.T) {
	for name, script := range map[string]string{
		"shallow":     `git commit -q --allow-empty -m x; git clone -q --depth 1 "file://$PWD" ../c; cd ../c`,
		"partial":     `git config uploadpack.allowFilter true; git clone -q --filter=blob:none "file://$PWD" ../c; cd ../c`,
		"shared":      `git clone -q --shared . ../c; cd ../c`,
		"subfolder":   `cd dir`,
		"linked":      `git worktree add -q ../c; cd ../c`,
		"bare":        `git clone -q --bare . ../c.git; git -C ../c.git worktree add -q ../c main; cd ../c`,
		"detached":    `git switch -q --detach`,
		"odd path":    `git clone -q . "../a \"b\" 中"; cd ../a*中`,
		"many files":  `git config feature.manyFiles true; rm .git/index; git reset -q`,
		"split index": `git config core.splitIndex true; git update-index --split-index`,
		"relative":    `git config worktree.useRelativePaths true`,
		"no identity": `git config --remove-section user; git config user.useConfigOnly true`,
		"loud config": `mkdir ../hooks; for h in post-checkout reference-transaction post-index-change; do
			printf '#!/bin/sh\necho >>"$HOME/ran"\n' >../hooks/$h; chmod +x ../hooks/$h; done
			git config color.ui always; git config diff.external false; git config commit.gpgsign true; git config core.hooksPath "$PWD/../hooks"`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, small)
			f.at(script)
			const traces = `cat "$(git rev-parse --git-common-dir)/config"; ls "$HOME"`
			before := f.sh(traces)
			f.snapshot("")
			drafted := f.drafted(files{"a": "uno", "n": ""})
			drafted.capture("M a|A n")
			equal(t, drafted.CheckedOut(), false)
			drafted.release()
			for range 2 {
				s := f.lease()
				s.holds(small)
				s.sh("printf uno >a; echo >n")
				s.capture("M a|A n")
				s.release()
			}
			equal(t, f.sh(traces), before)
		})
	}
}

func TestAHooksVariablesDoNotReachTheWorktree(t *testing.T) {
	f := newFixture(t, small)
	t.Setenv("GIT_DIR", filepath.Join(f.Dir, ".git"))
	t.Setenv("GIT_WORK_TREE", f.Dir)
	t.Setenv("GIT_INDEX_FILE", filepath.Join(f.Dir, ".git", "index"))
	f.reopen()
	s := f.lease()
	s.sh("echo >a")
	s.capture("M a")
	s.release()
	equal(t, f.Git("status", "--short", "--branch"), "## main")
}

func TestSparseCheckout(t *testing.T) {
	for name, set := range map[string]string{
		"cone":         "git sparse-checkout set --cone dir",
		"sparse index": "git sparse-checkout set --cone --sparse-index dir",
		"patterns":     "git sparse-checkout set --no-cone '/*' '!/out/' '!*.md'",
		"partial":      `git config uploadpack.allowFilter true; git clone -q --sparse --filter=blob:none "file://$PWD" ../c; cd ../c; git sparse-checkout set dir`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, with(small, files{"out/x": "x", "out/y": "y", "notes/m.md": "m"}))
			f.always = []string{"notes"}
			f.at(set)
			f.snapshot("")
			f.sh("echo >dir/c; mkdir out; echo >out/new")
			f.snapshot("M dir/c|A out/new")
			for range 2 {
				s := f.lease()
				s.holds(with(small, files{"notes/m.md": "m"}))
				equal(t, s.sh("git status --short"), "")
				s.capture("")
				s.sh("mkdir out; echo >out/x; echo >out/z; echo >notes/n.md; rm b")
				s.capture("D b|A notes/n.md|M out/x|A out/z")
				s.release()
			}
			f.sh("git sparse-checkout disable")
			f.reopen()
			equal(t, f.lease().sh("cat out/y"), "y")
		})
	}
}

func TestUntouchedFilesStayByteForByte(t *testing.T) {
	f := newFixture(t, files{"lf": "a\nb\n", "crlf": "a\r\nb\r\n", "old.txt": "a\r\nb\r\n", "mixed.bat": "a\r\nb\n", "edit": "a\n"})
	f.sh(`printf '*.txt text\n*.bat text eol=crlf\n' >.gitattributes; echo >run; chmod +x run; ln -s lf link
		git add .gitattributes run link; git commit -qm x; git config core.autocrlf true; git config core.safecrlf true`)
	s := f.lease()
	equal(t, contents(t, s.Dir())["lf"], "a\r\nb\r\n")
	s.capture("")
	s.sh(`test -x run; test -L link; printf 'b\r\n' >>edit; printf 'x\n' >new`)
	tree := s.capture("M edit|A new").Tree
	equal(t, f.Git("show", tree.String()+":edit"), "a\nb")
}

func TestLFS(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("git-lfs is not installed")
	}
	f := newFixture(t, files{"before.bin": "committed before LFS"})
	f.sh("git lfs install --local; git lfs track '*.bin'; printf large >a.bin; git add .gitattributes a.bin; git commit -qm x")
	s := f.lease()
	equal(t, s.sh("cat a.bin; printf new >b.bin"), "large")
	tree := s.capture("A b.bin").Tree
	equal(t, f.sh("git show "+tree.String()+":b.bin | head -1"), "version https://git-lfs.github.com/spec/v1")
}

func TestSubmodules(t *testing.T) {
	f := newFixture(t, small)
	f.sh(`git config --global protocol.file.allow always; git config --global user.name T; git config --global user.email t@example.com
		for m in inner lib unused; do git init -q ../$m; printf $m >../$m/f; git -C ../$m add f; git -C ../$m commit -qm x; done
		git -C ../lib submodule -q add ../inner; git -C ../lib commit -qm x
		git submodule -q add ../lib; git submodule -q add ../unused; git commit -qm x
		git submodule -q update --init --recursive; git submodule -q deinit unused; rm -rf ../inner ../lib ../unused`)
	const user = "cat .git/config .git/modules/lib/config; git status --short; git submodule status --recursive"
	before := f.sh(user)
	for range 2 {
		s := f.lease()
		equal(t, s.sh("cat lib/f lib/inner/f; ls lib unused | wc -l; git status --short"), "libinner5")
		equal(t, s.capture("").Left, nil)
		s.sh("echo edit >lib/inner/f; echo >lib/new; echo >unused/x; echo >a")
		left := s.capture("M a").Left
		s.release()
		var paths []string
		for _, l := range left {
			paths = append(paths, l.Path)
		}
		equal(t, paths, []string{"lib/new", "lib/inner/f", "unused"})
		equal(t, sh(t, f.Dir, "cat "+strings.TrimPrefix(left[1].Why, whySubmodule+"; kept at ")), "edit")
	}
	equal(t, f.sh(user), before)

	equal(t, f.snapshot("").Left, nil)
	f.sh("git -C lib commit -q --allow-empty -m x; echo >lib/f")
	equal(t, f.snapshot("M lib").Left, []Left{{"lib", whySubmodule}})
	s := f.lease()
	s.capture("")
	f.sh("git rm -qf lib; git commit -qm x")
	check(t, s.Load(t.Context(), f.Hash("HEAD^{tree}")))
	s.capture("")
	s.release()
	f.lease().sh("test ! -e lib")
}

func TestSnapshot(t *testing.T) {
	const conflict = "git switch -qc x; echo x >a; echo x >b; git commit -qam x; git switch -q main; echo y >a; git commit -qam y; git merge x || true"
	for _, c := range []struct {
		name, script, want string
		left               []Left
	}{
		{name: "clean", script: "echo >x.o; touch a"},
		{name: "edits", script: "printf uno >a; rm b; mkdir n; echo >'n/ \n中'; echo >n/x.o", want: "M a|D b|A n/ \n中"},
		{name: "staged", script: "git mv a z; echo >f.o; git add -f f.o; touch e; git add -N e", want: "D a|A e|A f.o|A z"},
		{name: "staged and undone", script: "echo >a; git add a; printf one >a; git rm -q --cached b"},
		{name: "file to folder", script: "rm a; mkdir a; echo >a/x", want: "D a|A a/x"},
		{name: "mid-merge", script: conflict, want: "M a|M b"},
		{name: "conflict undone", script: conflict + "; echo y >a", want: "M b"},
		{name: "index locked", script: "echo >a; touch .git/index.lock", want: "M a"},
		{name: "left", script: "git init -q n; dd if=/dev/null of=big bs=1 seek=524288000", left: []Left{{"big", whyLarge}, {"n", whyRepository}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, small)
			f.sh(c.script)
			equal(t, f.snapshot(c.want).Left, c.left)
		})
	}
}
