package gitops_test

import (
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
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	treeOf := func(files map[string]string) gitops.Hash {
		edits := gitops.Edits{}
		for name, text := range files {
			must(repo.Put(edits, name, []byte(text)))
		}
		tree, err := repo.EditTree(gitops.Hash{}, edits)
		must(err)
		return tree
	}
	base := map[string]string{}
	for _, name := range []string{"f", "d/a", "d/b"} {
		base[name] = strings.Repeat("a line of "+name+"\n", 10)
	}
	conflicts := 0
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 0))
		ours := treeOf(changedAtRandom(random, base))
		merged, err := repo.MergeTrees(t.Context(), treeOf(base), ours, treeOf(changedAtRandom(random, base)))
		must(err)
		if merged.Clean() {
			continue
		}
		conflicts++
		if len(merged.Conflicts) == 0 {
			t.Errorf("seed %d: no path for %q", seed, merged.Messages)
		}
		tree, err := repo.PreferOurs(t.Context(), merged, ours)
		must(err)
		files, err := repo.Changes(gitops.Hash{}, tree)
		must(err)
		for _, file := range files {
			text, err := repo.ReadBlob(file.New.Hash)
			must(err)
			if strings.Contains(file.Path, "~") || strings.Contains(string(text), "=======") {
				t.Errorf("seed %d: %s is left of %q:\n%s", seed, file.Path, merged.Messages, text)
			}
		}
	}
	if conflicts < 60 {
		t.Errorf("only %d merges had a conflict", conflicts)
	}
}

func changedAtRandom(random *rand.Rand, base map[string]string) map[string]string {
	files, places := maps.Clone(base), []string{"f", "g", "d", "e", "f/a", "d/new", "e/a", "e/b", "e/new", "g/b"}
	for range 4 {
		names := slices.Sorted(maps.Keys(files))
		name, place := names[random.IntN(len(names))], places[random.IntN(len(places))]
		text := files[name]
		switch random.IntN(4) {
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
