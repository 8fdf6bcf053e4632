package gitops

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

func TestPlainLayoutAgreesWithGit(t *testing.T) {
	for _, c := range []struct {
		setUp, from string
		plain       bool
	}{
		{"", ".", true},
		{"", "a/b", true},
		{"ln -s a/b link", "link/..", true},
		{"git init -q a", "a/b", true},
		{"", ".git/refs", false},
		{"mkdir a/.git", "a/b", false},
		{"git init -q --bare a", "a/b", false},
		{"git config core.bare true", ".", false},
		{"git config core.worktree $PWD/a", "a", false},
		{"git config core.repositoryFormatVersion 2", ".", false},
		{"rm -r .git; git init -q --object-format=sha256", ".", false},
		{"mv .git moved; ln -s moved .git", ".", false},
		{"echo gitdir: ../.git > a/.git", "a", false},
		{"echo broken > .git/HEAD", ".", false},
	} {
		root := t.TempDir()
		setUp := exec.Command("sh", "-ec", "git init -q --object-format=sha1; mkdir -p a/b; "+c.setUp)
		setUp.Dir, setUp.Env = root, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + root, "GIT_CONFIG_NOSYSTEM=1"}
		if out, err := setUp.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", c.setUp, err, out)
		}
		dir := root + string(filepath.Separator) + c.from
		found, plain := plainLayout(dir)
		if plain != (c.plain && runtime.GOOS == "linux") {
			t.Errorf("after %q, %s is plain: %v", c.setUp, c.from, plain)
		}
		facts, err := discover(t.Context(), dir, "--show-toplevel", "--absolute-git-dir", "--git-common-dir")
		if plain && (err != nil || found != layout{facts[0], facts[1], facts[2]}) {
			t.Errorf("after %q, %s is in %v; git says %v, %v", c.setUp, c.from, found, facts, err)
		}
	}
}
