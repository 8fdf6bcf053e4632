package gitops_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gitbaton/gitops"
	"gitbaton/gitops/gittest"
)

// Whatever two sides do to a few files, a conflict has paths, and preferring
// ours leaves nothing that git made up for it.
func TestConflictsOfRandomChanges(t *testing.T) {
	repo := gittest.New(t, map[string]string{"a": "a\n"}).Open()
	base, places := filesNamed("f", "d/a", "d/b"), []string{"f", "g", "d", "e", "f/a", "d/new", "e/a", "e/b", "e/new", "g/b"}
	conflicts := 0
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 0))
		ours := treeOf(t, repo, changedAtRandom(random, base, places, 4))
		merged, err := repo.MergeTrees(t.Context(), treeOf(t, repo, base), ours, treeOf(t, repo, changedAtRandom(random, base, places, 4)))
		must(t, err)
		if merged.Clean() {
			continue
		}
		conflicts++
		if len(merged.Conflicts) == 0 {
			t.Errorf("seed %d: no path for %q", seed, merged.Messages)
		}
		tree, err := repo.PreferOurs(t.Context(), merged, ours)
		must(t, err)
		files, err := repo.Changes(gitops.Hash{}, tree)
		must(t, err)
		for _, file := range files {
			text, err := repo.ReadBlob(file.New.Hash)
			must(t, err)
			if strings.Contains(file.Path, "~") || strings.Contains(string(text), "=======") {
				t.Errorf("seed %d: %s is left of %q:\n%s", seed, file.Path, merged.Messages, text)
			}
		}
	}
	if conflicts < 60 {
		t.Errorf("only %d merges had a conflict", conflicts)
	}
}

func changedAtRandom(random *rand.Rand, base map[string]string, places []string, changes int) map[string]string {
	files := maps.Clone(base)
	for range changes {
		names := slices.Sorted(maps.Keys(files))
		name, place := names[random.IntN(len(names))], places[random.IntN(len(places))]
		text := files[name]
		switch random.IntN(6) {
		case 4:
			if len(files) > 1 {
				delete(files, name)
			}
		case 5:
			files[place] = "what any side may write\n"
		case 0:
			files[name] += fmt.Sprintln(random.Int())
		case 1:
			files[place] = fmt.Sprintln(random.Int())
		default:
			delete(files, name)
			files[place] = text
		}
	}
	return files
}

// However many sides do whatever to a few files, a Merger says what git does.
func TestMergerAgreesWithGit(t *testing.T) {
	repo := gittest.New(t, map[string]string{"a": "a\n"}).Open()
	base := filesNamed("f", "h", "d/a", "d/b", "p/only", "q/r/a", "q/r/b", "q/s")
	places := []string{"f", "g", "d", "e", "f/a", "d/new", "d/other", "e/a", "e/b", "p/new", "p/x/new", "q/new", "q/r/new", "q/t/a", "q/t/b"}
	baseTree := treeOf(t, repo, base)
	withoutGit, conflicts := 0, 0
	for seed := range uint64(*mergeSeeds) {
		random := rand.New(rand.NewPCG(seed, 1))
		merger, want := repo.NewMerger(baseTree), baseTree
		for side := range 4 {
			theirs := treeOf(t, repo, changedAtRandom(random, base, places, 1+random.IntN(2)))
			changes, err := repo.Changes(baseTree, theirs)
			must(t, err)
			got, err := merger.Add(t.Context(), changes)
			must(t, err)
			byGit, err := repo.MergeTrees(t.Context(), baseTree, want, theirs)
			must(t, err)
			if !slices.Equal(got.Messages, byGit.Messages) {
				t.Fatalf("seed %d, side %d: it says %q, and git %q", seed, side, got.Messages, byGit.Messages)
			}
			if side > 0 && got.Tree.IsZero() {
				withoutGit++
			}
			want = byGit.Tree
			if !byGit.Clean() {
				conflicts++
				want = theirs
				must(t, merger.Reset(want))
			}
		}
		if got, err := merger.Tree(); got != want || err != nil {
			t.Fatalf("seed %d: it gives %s (%v), and git %s", seed, got, err, want)
		}
	}
	if withoutGit < *mergeSeeds/2 || conflicts < *mergeSeeds/2 {
		t.Errorf("only %d merges did without git, and %d had a conflict", withoutGit, conflicts)
	}
}

var mergeSeeds = flag.Int("merges", 60, "how many random groups TestMergerAgreesWithGit merges")

func filesNamed(names ...string) map[string]string {
	files := map[string]string{}
	for _, name := range names {
		files[name] = strings.Repeat("a line of "+name+"\n", 10)
	}
	return files
}

func treeOf(t *testing.T, repo *gitops.Repo, files map[string]string) gitops.Hash {
	t.Helper()
	edits := gitops.Edits{}
	for name, text := range files {
		must(t, repo.Put(edits, name, []byte(text)))
	}
	tree, err := repo.EditTree(gitops.Hash{}, edits)
	must(t, err)
	return tree
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
