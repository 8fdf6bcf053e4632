package trail

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/chains"
	"gitbaton/gitops/gittest"
)

// twoSites returns two clones of one remote.
func twoSites(t *testing.T) (ada, bob *site) {
	ada, remote, dir := newSite(t), filepath.Join(t.TempDir(), "remote.git"), t.TempDir()
	ada.Git("clone", "-q", "--bare", ".", remote)
	ada.Git("remote", "add", "hub", remote)
	ada.Git("clone", "-q", "-c", "user.name=Bob", "-c", "user.email=bob@example.com", remote, dir)
	return ada, siteAt(t, gittest.At(t, dir))
}

func (s *site) share(id ID, options ShareOptions) error {
	run, err := s.trail.Reload(s.t.Context(), id)
	if err == nil {
		_, err = run.Share(s.t.Context(), options)
	}
	return err
}

func (s *site) fetches(want ...Arrival) {
	s.t.Helper()
	fetched, err := s.trail.Fetch(s.t.Context(), "")
	s.ok(err)
	var got []Arrival
	for _, run := range fetched.Runs {
		got = append(got, run.Result)
	}
	s.is("arrivals", fmt.Sprint(got), fmt.Sprint(want))
}

func (s *site) addStep(id ID, step, text string) {
	run, err := s.trail.Reload(s.t.Context(), id)
	s.ok(err)
	s.ok(run.Advance(s.step(run, run.Tip(), Step{ID: chains.StepID(step), Status: Done}, edit{"a": text})))
}

func TestShareAndFetchOnlyMoveARunForward(t *testing.T) {
	ada, bob := twoSites(t)
	ada.hook("pre-push", `test "$BATON_NO_GATE" = 1`)
	ada.unfinished("main") // is not sent
	run := ada.unfinished("main", edit{"a": "1\n"})
	ada.ok(run.Keep(ada.step(run, run.Tip(), Step{ID: "2-worker", Status: Failed}, nil)))
	ada.ok(ada.share(run.ID, ShareOptions{}))
	bob.fetches(Added)
	patterns := []string{"for-each-ref", string(run.ID.Ref()), StepRefs}
	bob.is("refs", bob.Git("for-each-ref", RunRefs, StepRefs), ada.Git(patterns...))
	bob.fetches()

	bob.addStep(run.ID, "2-worker", "2\n")
	bob.fetches(Ahead)
	bob.ok(bob.share(run.ID, ShareOptions{}))
	lock, err := run.Lock()
	ada.ok(err)
	ada.fetches(Busy)
	lock.Release()
	ada.fetches(Updated)

	ada.addStep(run.ID, "3-worker", "ada\n")
	bob.addStep(run.ID, "3-worker", "bob\n")
	bob.ok(bob.share(run.ID, ShareOptions{}))
	ada.refuses("gone another way", func() error { return ada.share(run.ID, ShareOptions{}) })
	ada.fetches(Diverged)
	ada.is("a", ada.Git("show", string(run.ID.Ref())+":a"), "ada")
}

func TestShareKeepsASnapshotUnlessAsked(t *testing.T) {
	ada, bob := twoSites(t)
	ada.Write(edit{"notes": "private\n"})
	run := ada.run("main", edit{"a": "new\n"})
	ada.refuses("--with-snapshot", func() error { return ada.share(run.ID, ShareOptions{}) })
	bob.fetches()
	ada.ok(ada.share(run.ID, ShareOptions{WithSnapshot: true}))
	bob.fetches(Added)
	fetched, err := bob.trail.Find(t.Context(), "last")
	bob.ok(err)
	bob.lands(fetched, LandOptions{}, Replay)
	bob.is("files", bob.file("a")+bob.file("notes"), "new\n")
}

func TestNotesKeepBothSidesLines(t *testing.T) {
	ada, bob := twoSites(t)
	run := ada.run("main")
	note := func(s *site, object, text string) { s.Git("notes", "--ref=baton", "add", "-fm", text, object) }
	note(ada, "HEAD", "pass\nby ada")
	note(ada, "HEAD:a", "only ada")
	note(bob, "HEAD", "pass\nby bob")
	note(bob, "HEAD:b", "only bob")
	ada.ok(ada.share(run.ID, ShareOptions{}))
	bob.fetches(Added)
	bob.ok(bob.share(run.ID, ShareOptions{}))
	note(ada, "HEAD", "pass\nby ada\nagain")
	ada.ok(ada.share(run.ID, ShareOptions{}))
	bob.fetches()
	for _, s := range []*site{ada, bob} {
		var notes []string
		for _, object := range []string{"HEAD", "HEAD:a", "HEAD:b"} {
			notes = append(notes, s.Git("notes", "--ref=baton", "show", object))
		}
		s.is("notes", strings.Join(notes, "|"), "pass\nby ada\nagain\nby bob|only ada|only bob")
	}
}

func TestShareAndFetchFollowAStepsAttempts(t *testing.T) {
	ada, bob := twoSites(t)
	id := ada.unfinished("main").ID
	fail := func(s *site, text string) {
		run, err := s.trail.Reload(t.Context(), id)
		s.ok(err)
		s.ok(run.Keep(s.step(run, run.Tip(), Step{ID: "1-worker", Status: Failed}, edit{"a": text})))
	}
	fail(ada, "first\n")
	ada.ok(ada.share(id, ShareOptions{}))
	bob.fetches(Added)
	fail(bob, "second\n")
	bob.fetches()
	bob.ok(bob.share(id, ShareOptions{}))
	ada.ok(ada.share(id, ShareOptions{}))
	ada.fetches(Updated)
	ada.is("attempt", ada.Git("show", string(id.StepRef("1-worker"))+":a"), "second")

	fail(ada, "ada\n")
	fail(bob, "bob\n")
	bob.ok(bob.share(id, ShareOptions{}))
	ada.fetches(Diverged)
	ada.refuses("gone another way", func() error { return ada.share(id, ShareOptions{}) })
}
