package share

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/chains/land"
	"gitbaton/chains/trail"
	"gitbaton/chains/trailtest"

	"gitbaton/chains"
	"gitbaton/gitops/gittest"
)

type (
	site struct{ *trailtest.Clone }
	edit = trailtest.Edit
)

// twoSites returns two clones of one remote.
func twoSites(t *testing.T) (ada, bob *site) {
	ada = &site{trailtest.In(t, gittest.New(t, edit{"a": "a\n", "b": "b\n"}))}
	remote, dir := filepath.Join(t.TempDir(), "remote.git"), t.TempDir()
	ada.Git("clone", "-q", "--bare", ".", remote)
	ada.Git("remote", "add", "hub", remote)
	ada.Git("clone", "-q", "-c", "user.name=Bob", "-c", "user.email=bob@example.com", remote, dir)
	return ada, &site{trailtest.In(t, gittest.At(t, dir))}
}

func (s *site) share(id trail.ID, options Request) error {
	run, err := s.Runs.Reload(s.T.Context(), id)
	if err == nil {
		_, err = Send(s.T.Context(), run, options)
	}
	return err
}

func (s *site) fetches(want ...Outcome) {
	s.T.Helper()
	fetched, err := Fetch(s.T.Context(), s.Runs, "")
	s.OK(err)
	var got []Outcome
	for _, run := range fetched.Runs {
		got = append(got, run.Result)
	}
	s.Is("outcomes", fmt.Sprint(got), fmt.Sprint(want))
}

func (s *site) addStep(id trail.ID, step, text string) {
	run, err := s.Runs.Reload(s.T.Context(), id)
	s.OK(err)
	s.OK(run.Advance(s.Step(run, run.Tip(), trail.Step{ID: chains.StepID(step), Status: trail.Done}, edit{"a": text})))
}

func TestShareAndFetchOnlyMoveARunForward(t *testing.T) {
	ada, bob := twoSites(t)
	ada.Hook("pre-push", `test "$BATON_NO_GATE" = 1`)
	ada.Unfinished("main") // is not sent
	run := ada.Unfinished("main", edit{"a": "1\n"})
	ada.OK(run.Keep(ada.Step(run, run.Tip(), trail.Step{ID: "2-worker", Status: trail.Failed}, nil)))
	ada.OK(ada.share(run.ID, Request{}))
	bob.fetches(Added)
	patterns := []string{"for-each-ref", string(run.ID.Ref()), trail.StepRefs}
	bob.Is("refs", bob.Git("for-each-ref", trail.RunRefs, trail.StepRefs), ada.Git(patterns...))
	bob.fetches()

	bob.addStep(run.ID, "2-worker", "2\n")
	bob.fetches(Ahead)
	bob.OK(bob.share(run.ID, Request{}))
	lock, err := run.Lock()
	ada.OK(err)
	ada.fetches(Busy)
	lock.Release()
	ada.fetches(Updated)

	ada.addStep(run.ID, "3-worker", "ada\n")
	bob.addStep(run.ID, "3-worker", "bob\n")
	bob.OK(bob.share(run.ID, Request{}))
	ada.Refuses("gone another way", func() error { return ada.share(run.ID, Request{}) })
	ada.fetches(Diverged)
	ada.Is("a", ada.Git("show", string(run.ID.Ref())+":a"), "ada")
}

func TestShareKeepsASnapshotUnlessAsked(t *testing.T) {
	ada, bob := twoSites(t)
	ada.Write(edit{"notes": "private\n"})
	run := ada.Run("main", edit{"a": "new\n"})
	ada.Refuses("--with-snapshot", func() error { return ada.share(run.ID, Request{}) })
	bob.fetches()
	ada.OK(ada.share(run.ID, Request{WithSnapshot: true}))
	bob.fetches(Added)
	fetched, err := bob.Runs.Find(t.Context(), "last")
	bob.OK(err)
	landed, err := land.Run(t.Context(), fetched, land.Request{})
	bob.OK(err)
	bob.Is("method", string(landed.Method), string(land.Replay))
	bob.Is("files", bob.File("a")+bob.File("notes"), "new\n")
}

func TestNotesKeepBothSidesLines(t *testing.T) {
	ada, bob := twoSites(t)
	run := ada.Run("main")
	note := func(s *site, object, text string) { s.Git("notes", "--ref=baton", "add", "-fm", text, object) }
	note(ada, "HEAD", "pass\nby ada")
	note(ada, "HEAD:a", "only ada")
	note(bob, "HEAD", "pass\nby bob")
	note(bob, "HEAD:b", "only bob")
	ada.OK(ada.share(run.ID, Request{}))
	bob.fetches(Added)
	bob.OK(bob.share(run.ID, Request{}))
	note(ada, "HEAD", "pass\nby ada\nagain")
	ada.OK(ada.share(run.ID, Request{}))
	bob.fetches()
	for _, s := range []*site{ada, bob} {
		var notes []string
		for _, object := range []string{"HEAD", "HEAD:a", "HEAD:b"} {
			notes = append(notes, s.Git("notes", "--ref=baton", "show", object))
		}
		s.Is("notes", strings.Join(notes, "|"), "pass\nby ada\nagain\nby bob|only ada|only bob")
	}
}

func TestShareAndFetchFollowAStepsAttempts(t *testing.T) {
	ada, bob := twoSites(t)
	id := ada.Unfinished("main").ID
	fail := func(s *site, text string) {
		run, err := s.Runs.Reload(t.Context(), id)
		s.OK(err)
		s.OK(run.Keep(s.Step(run, run.Tip(), trail.Step{ID: "1-worker", Status: trail.Failed}, edit{"a": text})))
	}
	fail(ada, "first\n")
	ada.OK(ada.share(id, Request{}))
	bob.fetches(Added)
	fail(bob, "second\n")
	bob.fetches()
	bob.OK(bob.share(id, Request{}))
	ada.OK(ada.share(id, Request{}))
	ada.fetches(Updated)
	ada.Is("attempt", ada.Git("show", string(id.StepRef("1-worker"))+":a"), "second")

	fail(ada, "ada\n")
	fail(bob, "bob\n")
	bob.OK(bob.share(id, Request{}))
	ada.fetches(Diverged)
	ada.Refuses("gone another way", func() error { return ada.share(id, Request{}) })
}
