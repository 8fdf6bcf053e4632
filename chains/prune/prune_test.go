package prune

import (
	"fmt"
	"os"
	"testing"
	"time"

	"gitbaton/chains/land"
	"gitbaton/chains/trail"
	"gitbaton/chains/trailtest"
	"gitbaton/gitops/gittest"
)

type edit = trailtest.Edit

func TestPruneSparesLiveAndUnlandedRuns(t *testing.T) {
	s := trailtest.In(t, gittest.New(t, edit{"a": "a\n"}))
	landed := s.Run("main", edit{"a": "landed\n"})
	_, err := land.Run(t.Context(), landed, land.Request{})
	s.OK(err)
	s.Git("branch", landed.ID.StepBranch("1-worker").Short(), landed.Tip().Hash.String())
	unchanged, unlanded, failed := s.Run("main", edit{}), s.Run("main", edit{"a": "new\n"}), s.Unfinished("main")
	// A resumed step's duration includes its earlier attempts, and does not say when it ended.
	s.OK(failed.Keep(s.Step(failed, failed.Tip(), trail.Step{ID: "1-worker", Status: trail.Failed, Duration: time.Hour}, edit{"a": "half\n"})))
	killed, lock := s.Begin(trail.Record{})
	s.OK(lock.Publish(nil))
	lock.Close()
	live, lock := s.Begin(trail.Record{})
	defer lock.Release()

	prunes := func(options Request, want Result) {
		t.Helper()
		pruned, err := Runs(t.Context(), s.Runs, options)
		s.OK(err)
		s.Is("pruned", fmt.Sprint(pruned), fmt.Sprint(want))
	}
	prunes(Request{Before: time.Now().Add(-time.Hour), Force: true}, Result{})
	spared := []Spared{{live.ID, SparedRunning}, {killed.ID, SparedUnlanded}, {failed.ID, SparedUnlanded}, {unlanded.ID, SparedUnlanded}}
	for _, dryRun := range []bool{true, false} {
		prunes(Request{Before: time.Now(), DryRun: dryRun}, Result{[]trail.ID{unchanged.ID, landed.ID}, spared})
	}
	prunes(Request{Before: time.Now(), Force: true}, Result{[]trail.ID{killed.ID, failed.ID, unlanded.ID}, spared[:1]})
	s.Is("refs", s.Git("for-each-ref", "--format=%(refname)"), string(live.ID.Ref())+"\nrefs/heads/main")
	if _, err := os.Stat(failed.Local()); err == nil {
		t.Error("a removed run's transcripts are still there")
	}
}

func TestReviewsKeepsTheNewest(t *testing.T) {
	s := trailtest.In(t, gittest.New(t, edit{"a": "a\n"}))
	other := s.Run("main")
	var reviews []trail.ID
	for range keptReviews + 2 {
		run, lock := s.Begin(trail.Record{Options: trail.Options{Review: true}})
		lock.Release()
		reviews = append(reviews, run.ID)
		_, err := Runs(t.Context(), s.Runs, Request{})
		s.OK(err)
	}
	heads, err := s.Runs.Heads(t.Context())
	s.OK(err)
	s.Is("runs", fmt.Sprint(len(heads), heads[keptReviews-1].ID, heads[keptReviews].ID), fmt.Sprint(keptReviews+1, reviews[2], other.ID))
}
