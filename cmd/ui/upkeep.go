package ui

import (
	"maps"
	"slices"

	"gitbaton/chains/prune"
	"gitbaton/chains/share"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
	"gitbaton/gitops/shellword"
)

// Swept says what gc removed and what it spared.
func (s *Stream) Swept(swept app.Swept) {
	verb := "Removed"
	if swept.DryRun {
		verb = "Would remove"
	}
	reasons := map[string]string{
		prune.SparedRunning:    "it is running",
		prune.SparedUnlanded:   "its changes have not landed; --force removes it",
		prune.SparedSquashed:   "it is the only record of a squashed landing; --force removes it",
		prune.SparedIncomplete: "only it holds the work of the items that failed; --force removes it",
		prune.SparedFollowed:   "a later run that stays goes on from it",
		prune.SparedDamaged:    "it cannot be read; --force removes it",
	}
	var rows []Row
	for _, id := range swept.Removed {
		rows = append(rows, Row{s.Faint("remove"), Safe(string(id))})
	}
	for _, spared := range swept.Spared {
		rows = append(rows, Row{s.Yellow("keep"), Safe(string(spared.ID)), Safe(reasons[spared.Why])})
	}
	s.Table(rows)
	s.Printf("%s %s and %s.\n", verb, Count(swept.Worktrees, "idle worktree"), Count(len(swept.Removed), "run"))
}

// Dropped says that a run is gone, and how to get it back.
func (s *Stream) Dropped(dropped prune.Dropped) {
	s.Printf("Dropped %s. Until git prunes its commits, this brings them back:\n", dropped.ID)
	for _, ref := range slices.Sorted(maps.Keys(dropped.Refs)) {
		s.Printf("  %s\n", s.Cyan("git update-ref "+shellword.Quote(string(ref))+" "+dropped.Refs[ref]))
	}
}

// Shared says what was sent.
func (s *Stream) Shared(shared share.Sent) {
	if len(shared.Refs) == 0 {
		s.Printf("%s already has %s.\n", shared.Remote, shared.Run)
		return
	}
	s.Printf("%s Shared %s with %s:\n", s.Mark(trail.Done), shared.Run, s.Bold(shared.Remote))
	for _, ref := range shared.Refs {
		s.Printf("  %s\n", ref)
	}
	s.Printf("Others get it with %s\n", s.Cyan("git baton fetch"))
}

// Fetched says what became of each of a remote's runs.
func (s *Stream) Fetched(fetched share.Fetched) {
	reasons := map[share.Outcome]string{
		share.Ahead:    "yours has gone further, and is kept",
		share.Diverged: "yours has gone another way, and is kept",
		share.Busy:     "it is running here; fetch again later",
	}
	var rows []Row
	for _, run := range fetched.Runs {
		result, why := s.Green(string(run.Result)), reasons[run.Result]+run.Error
		if why != "" {
			result = s.Yellow(string(run.Result))
		}
		rows = append(rows, Row{result, Safe(string(run.ID)), Safe(why)})
	}
	s.Table(rows)
	if fetched.Notes {
		s.Printf("Merged the review notes of %s.\n", fetched.Remote)
	} else if len(rows) == 0 {
		s.Printf("%s has nothing new.\n", fetched.Remote)
	}
}
