package land

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/chains/trail"
)

// Whatever the user does before and during a run, a landing is either refused
// or can be undone, destroys none of their text, and commits none of it.
func TestLandAmongRandomWork(t *testing.T) {
	for seed := range uint64(16) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s, random := newSite(t), rand.New(rand.NewPCG(seed, 0))
			pick := func(names ...string) string { return names[random.IntN(len(names))] }
			anywhere := func() string {
				return pick("a", "b", "b/in", "dir", "dir/c", "dir/d", "x.local", "y", "z", workerMemory)
			}
			work := func(text string) {
				for range random.IntN(3) {
					name := anywhere()
					if strings.HasPrefix(name, ".pi") {
						text = "- remembered\n"
					}
					if above := userFiles(s.Dir).fileAbove(name); above != "" {
						s.OK(os.Remove(filepath.Join(s.Dir, above)))
					}
					s.OK(os.RemoveAll(filepath.Join(s.Dir, name)))
					if action := pick("remove", "write", "write", "stage"); action != "remove" {
						s.Write(edit{name: text})
						if action == "stage" {
							s.Git("add", "-f", name)
						}
					}
				}
			}
			work("private before\n")
			run := s.Run("main", edit{anywhere(): pick("", "- first\n")}, edit{anywhere(): "- second\n"})
			work("private after\n")

			before := s.State()
			landed, err := Run(t.Context(), run, Request{Squash: random.IntN(3) == 0})
			if errors.As(err, new(*trail.Refusal)) || landed.Method == Already {
				s.Is("after a refusal", s.State(), before)
				return
			}
			s.OK(err)
			s.Is("later work", fmt.Sprint(strings.Count(s.State(), "private after")), fmt.Sprint(strings.Count(before, "private after")))
			s.Is("commits with the user's work", s.Git("log", "--format=%s", "-Sprivate"), "")
			s.OK(s.undo())
			s.Is("after undo", s.State(), before)
		})
	}
}
