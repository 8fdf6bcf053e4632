package gitops_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gitbaton/gitops"
	"gitbaton/gitops/gittest"
)

func looseFile(g *gittest.Repo, hash gitops.Hash) string {
	return filepath.Join(g.Dir, ".git", "objects", hash.String()[:2], hash.String()[2:])
}

func TestGitReadsWhatWeStore(t *testing.T) {
	g := gittest.New(t, nil)
	repo, edits := g.Open(), gitops.Edits{}
	files := map[string]string{"empty": "", "a/small": "text", "a/large": strings.Repeat("a line\n", 50_000) + "end"}
	for name, text := range files {
		if err := repo.Put(edits, name, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	tree, err := repo.EditTree(gitops.Hash{}, edits)
	if err != nil {
		t.Fatal(err)
	}
	when := time.Unix(1_700_000_000, 0).In(time.FixedZone("", -30*60))
	commit, err := repo.WriteCommit(gitops.Commit{Tree: tree, Author: gitops.Person{Name: "A <b>\nc", Email: "a@b"}, When: when, Message: "Subject\n"})
	if err != nil {
		t.Fatal(err)
	}
	g.Git("branch", "stored", commit.String())
	g.Git("fsck", "--strict")
	for name, text := range files {
		if got := g.Git("show", "stored:"+name); got != text {
			t.Errorf("%s holds %.40q", name, got)
		}
	}
	if got := g.Git("log", "--format=%an|%ae|%aI|%s", "stored"); got != "A b c|a@b|2023-11-14T21:43:20-00:30|Subject" {
		t.Errorf("git reads %q", got)
	}
	if read, err := repo.ReadCommit(commit); err != nil || read.When.Format(time.RFC3339) != when.Format(time.RFC3339) {
		t.Errorf("we read %v, %v", read, err)
	}
}

func TestObjectsAreStoredAsConfigured(t *testing.T) {
	text := strings.Repeat("a line\n", 1000)
	for settings, squeezed := range map[string]bool{
		"core.compression=9": true, "core.compression=-1 core.fsync=all core.fsyncMethod=batch": true,
		"core.compression=9 core.looseCompression=0": false, "core.fsyncObjectFiles=true": false,
	} {
		g := gittest.New(t, nil)
		for setting := range strings.FieldsSeq(settings) {
			key, value, _ := strings.Cut(setting, "=")
			g.Git("config", key, value)
		}
		hash, err := g.Open().WriteBlob([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		g.Git("fsck", "--strict")
		if info, err := os.Stat(looseFile(g, hash)); err != nil || (info.Size() < 1000) != squeezed {
			t.Errorf("with %s: %v, %v", settings, info, err)
		}
	}
}

// A hook that receives a push is given a quarantine, which git throws away if it refuses the push.
func TestObjectsAreStoredInTheRepositoryItself(t *testing.T) {
	lender := gittest.New(t, map[string]string{"a": "lent"})
	g := gittest.At(t, t.TempDir())
	g.Git("clone", "--quiet", "--shared", lender.Dir, ".")
	quarantine := t.TempDir()
	t.Setenv("GIT_OBJECT_DIRECTORY", quarantine)
	t.Setenv("GIT_QUARANTINE_PATH", quarantine)
	hash, err := g.Open().WriteBlob([]byte("lent"))
	if _, statErr := os.Stat(looseFile(g, hash)); err != nil || statErr != nil {
		t.Error(err, statErr)
	}
}

func TestStoringAgainKeepsAnObjectFromPruning(t *testing.T) {
	g := gittest.New(t, nil)
	repo, old := g.Open(), time.Now().AddDate(-1, 0, 0)
	hash, err := repo.WriteBlob([]byte("text"))
	if err := errors.Join(err, os.Chtimes(looseFile(g, hash), old, old)); err != nil {
		t.Fatal(err)
	}
	for _, expire := range []string{"1.day.ago", "now", "1.day.ago"} {
		if _, err := repo.WriteBlob([]byte("text")); err != nil {
			t.Fatal(err)
		}
		g.Git("prune", "--expire="+expire)
		if _, err := os.Stat(looseFile(g, hash)); (err != nil) != (expire == "now") {
			t.Errorf("after pruning to %s: %v", expire, err)
		}
	}
}

func TestASharedRepositoryOverridesTheUmask(t *testing.T) {
	g := gittest.New(t, nil)
	g.Git("init", "--quiet", "--shared=group")
	defer syscall.Umask(syscall.Umask(0o077))
	hash, err := g.Open().WriteBlob([]byte("text"))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]os.FileMode{looseFile(g, hash): 0o440, filepath.Dir(looseFile(g, hash)): 0o770} {
		if info, err := os.Stat(name); err != nil || info.Mode()&0o770 != want {
			t.Errorf("%s: %v, %v", name, info.Mode(), err)
		}
	}
}

func TestCurrentBranchAgreesWithGit(t *testing.T) {
	g := gittest.New(t, nil)
	repo := g.Open()
	for _, step := range []struct {
		git  string
		want gitops.Ref
	}{
		{"switch -qc a/b", "refs/heads/a/b"},
		{"symbolic-ref refs/heads/alias refs/heads/main", "refs/heads/a/b"},
		{"symbolic-ref HEAD refs/heads/alias", "refs/heads/main"},
		{"pack-refs --all", "refs/heads/main"},
		{"switch -q --detach", ""},
		{"switch -q --orphan unborn", "refs/heads/unborn"},
	} {
		g.Git(strings.Fields(step.git)...)
		if got, err := repo.CurrentBranch(context.Background()); err != nil || got != step.want {
			t.Errorf("after %s: %q, %v", step.git, got, err)
		}
	}
}
