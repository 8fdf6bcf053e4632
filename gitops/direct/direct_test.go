package direct_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"gitbaton/gitops/direct"
	"gitbaton/gitops/gittest"
)

// history makes a repository whose versions of one long file pack into chains of deltas.
func history(t *testing.T) *gittest.Repo {
	t.Helper()
	g, random := gittest.New(t, nil), rand.New(rand.NewPCG(1, 2))
	if g.UsesReftable() {
		t.Skip("with reftable, all is left to git")
	}
	lines := make([]string, 7000)
	for i := range lines {
		lines[i] = fmt.Sprint(random.Uint64())
	}
	for i := range 12 {
		lines[random.IntN(len(lines))] = "edited"
		g.Commit(fmt.Sprint("Edit ", i), map[string]string{"a/long": strings.Join(lines, "\n"), "a/short": strings.Join(lines[:300+i], "\n"), "empty": ""})
	}
	g.Git("tag", "-am", "A tag", "v1")
	return g
}

func open(t *testing.T, g *gittest.Repo) *direct.Reader {
	t.Helper()
	r := direct.Open(filepath.Join(g.Dir, ".git"), filepath.Join(g.Dir, ".git"))
	t.Cleanup(r.Close)
	return r
}

func TestEveryObjectIsRead(t *testing.T) {
	g := history(t)
	for _, packing := range []string{"count-objects", "repack -adq", "-c repack.useDeltaBaseOffset=false repack -adfq"} {
		g.Git(strings.Fields(packing)...)
		r := open(t, g)
		for name := range strings.FieldsSeq(g.Git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")) {
			object, known := r.Object(plumbing.NewHash(name))
			if !known || plumbing.ComputeHash(object.Kind, object.Content).String() != name {
				t.Errorf("after %s, %s was not read", packing, name)
			}
		}
	}
}

func TestDamageNeverGivesAWrongObject(t *testing.T) {
	g, random := history(t), rand.New(rand.NewPCG(3, 4))
	g.Git("repack", "-adq")
	names := []plumbing.Hash{g.Hash("HEAD"), g.Hash("HEAD~9:a/long"), g.Hash("HEAD:a/long"), g.Hash("HEAD~3:a")}
	files, _ := filepath.Glob(filepath.Join(g.Dir, ".git", "objects", "pack", "*"))
	for _, file := range files {
		whole, err := os.ReadFile(file)
		if err != nil || os.Chmod(file, 0o600) != nil {
			t.Fatal(file, err)
		}
		for try := range 61 {
			damaged := []byte(string(whole))
			for range (60 - try) * 3 { // the last try mends the file
				damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			}
			if err := os.WriteFile(file, damaged, 0o600); err != nil {
				t.Fatal(err)
			}
			r := open(t, g)
			for _, name := range names {
				object, known := r.Object(name)
				if known && plumbing.ComputeHash(object.Kind, object.Content) != name || !known && try == 60 {
					t.Errorf("%s, try %d: %s is known: %v", filepath.Ext(file), try, name, known)
				}
			}
			r.Close()
		}
	}
}

func TestRefsAgreeWithGit(t *testing.T) {
	g := history(t)
	r := open(t, g)
	g.Git("branch", "a/b", "HEAD~")
	g.Git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/heads/a/b")
	for _, change := range []string{"status", "pack-refs --all", "branch -f a/b HEAD~2", "switch -q --detach HEAD~3"} {
		g.Git(strings.Fields(change)...)
		for _, name := range []string{"HEAD", "refs/heads/main", "refs/heads/a/b", "refs/remotes/origin/HEAD", "refs/tags/v1"} {
			if hash, known := r.Ref(name); !known || hash != g.Hash(name) {
				t.Errorf("after %s, %s is %s, %v", change, name, hash, known)
			}
		}
		for _, name := range []string{"refs/heads/a", "refs/heads/mai", "refs/tags/main"} {
			if hash, known := r.Ref(name); !known || !hash.IsZero() {
				t.Errorf("after %s, %s is %s, %v", change, name, hash, known)
			}
		}
	}
	for _, name := range []string{"main", "refs/heads/main~1", "refs/heads/../../HEAD", "refs/bisect/bad", "MERGE_HEAD"} {
		if _, known := r.Ref(name); known {
			t.Errorf("%s was not left to git", name)
		}
	}
}

func TestListedRefsAgreeWithGit(t *testing.T) {
	g := history(t)
	r := open(t, g)
	folders := []string{"refs/heads/a/", "refs/remotes/", "refs/tags/", "refs/notes/"}
	for _, change := range []string{
		"branch a/b HEAD~", "branch a/c/d HEAD~2", "branch ab", "symbolic-ref refs/remotes/origin/HEAD refs/heads/a/b",
		"pack-refs --all", "branch -f a/b HEAD~3", "branch -D a/c/d",
	} {
		g.Git(strings.Fields(change)...)
		refs, known := r.RefsIn(folders...)
		var lines []string
		for _, name := range slices.Sorted(maps.Keys(refs)) {
			lines = append(lines, refs[name].String()+" "+name)
		}
		want := g.Git(append([]string{"for-each-ref", "--format=%(objectname) %(refname)"}, folders...)...)
		if got := strings.Join(lines, "\n"); !known || got != want {
			t.Errorf("after %s, listed (%v)\n%s\nand git lists\n%s", change, known, got, want)
		}
	}
	// The last two hold a link that leads nowhere, and a ref that is being written.
	g.Git("branch", "-D", "a/b")
	g.Write(map[string]string{".git/refs/tags/v2.lock": ""})
	for _, folders := range [][]string{nil, {"refs/heads"}, {"refs/heads/*/"}, {"refs/bisect/"}, {"refs/remotes/"}, {"refs/tags/"}} {
		if _, known := r.RefsIn(folders...); known {
			t.Errorf("%q was not left to git", folders)
		}
	}
}

func TestReplacementsAreLeftToGit(t *testing.T) {
	g := history(t)
	head := g.Hash("HEAD")
	for _, change := range []string{"replace HEAD HEAD~2", "pack-refs --all"} {
		g.Git(strings.Fields(change)...)
		if _, known := open(t, g).Object(head); known {
			t.Errorf("after %s, the commit was read", change)
		}
	}
}
