package land

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func singles(names []string) (sets [][]string) {
	slices.SortFunc(names, byFolder)
	return slices.Collect(slices.Chunk(slices.Compact(names), 1))
}

func TestGroupCutsBetweenFolders(t *testing.T) {
	for _, c := range []struct {
		files string
		most  int
		want  string
	}{
		{"a/1 a/2 b/1", 3, "a/1 a/2 b/1"},
		{"a/1 a/2 a/3 b/1", 2, "a/ b/1"},
		{"a/x/1 a/x/2 a/y/1 a/y/2 b/1 b/2", 3, "a/x/ a/y/ b/"},
		{"a/1 a/2 a/3 a/4", 2, "a/ a/"},
		{"a/1 a/2 b/1 b/2 c/1 c/2", 4, "a/ b/ c/"},
	} {
		var places []string
		for _, g := range group(singles(strings.Fields(c.files)), c.most) {
			places = append(places, g.place)
		}
		if got := strings.Join(places, " "); got != c.want {
			t.Errorf("%s in %d parts: got %s, want %s", c.files, c.most, got, c.want)
		}
	}
}

func TestGroupKeepsEveryFileOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		names := make([]string, 1+random.IntN(60))
		for i := range names {
			for range random.IntN(4) {
				names[i] += fmt.Sprintf("d%d/", random.IntN(3))
			}
			names[i] += fmt.Sprint(random.IntN(9))
		}
		sets, most := singles(names), 1+random.IntN(12)
		groups := group(sets, most)
		var files []string
		for _, g := range groups {
			files = append(files, g.files...)
		}
		if len(groups) > most || !slices.Equal(files, slices.Concat(sets...)) {
			t.Fatalf("%v in %d parts gave %v", sets, most, groups)
		}
	}
}
