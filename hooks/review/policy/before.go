package policy

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"gitbaton/agents/settings"
	"gitbaton/chains/findings"
	"gitbaton/gitops"
	"gitbaton/gitops/ignore"
	"gitbaton/hooks/review/ranges"
)

// Before is a hook's settings as they were before the changes that edit them.
// It is zero if none does.
type Before struct {
	hooks []settings.Hook
	// files are those of all the changes, which one gate judges together.
	files []gitops.Change
}

// ReadBefore returns the settings that changes replace. Where they leave the
// settings alone, it only looks at trees that a review reads anyway.
func ReadBefore(repo *gitops.Repo, hook string, changes []ranges.Range) (Before, error) {
	var before Before
	for _, r := range changes {
		if !editsSettings(repo, r) {
			continue
		}
		s, err := settingsAt(repo, r.Base.Hash)
		if err != nil {
			return Before{}, fmt.Errorf("read the settings from before %s: %w", r.Name, err)
		}
		before.hooks = append(before.hooks, For(s, hook))
	}
	if before.hooks == nil {
		return before, nil
	}
	for _, r := range changes {
		files, err := repo.Changes(r.Base.Tree, r.Tip.Tree)
		if err != nil {
			return Before{}, fmt.Errorf("list the files of %s: %w", r.Name, err)
		}
		before.files = append(before.files, files...)
	}
	return before, nil
}

// editsSettings takes a file that cannot be reached for one that is not there.
func editsSettings(repo *gitops.Repo, r ranges.Range) bool {
	_, old, _ := Tree{Repo: repo, Hash: r.Base.Tree}.resolve(settingsFile)
	_, now, _ := Tree{Repo: repo, Hash: r.Tip.Tree}.resolve(settingsFile)
	return old.Hash != now.Hash
}

func settingsAt(repo *gitops.Repo, commit gitops.Hash) (*settings.Settings, error) {
	dir, err := Export(repo, commit.String())
	defer os.RemoveAll(dir)
	if err != nil {
		return nil, err
	}
	// What could be read of a broken file decides, or the change that mends it could never pass.
	s, _ := settings.Load(settings.FindPlaces(dir).ForReview())
	return s, nil
}

// Stricter returns h without what it has loosened. A list of files that it has to
// replace names those of the changes, since no patterns say what two lists share.
func (b Before) Stricter(h settings.Hook) settings.Hook {
	own := h
	for _, old := range b.hooks {
		// Nothing tells which of two chains is the stricter. Prove suits only some.
		if old.Chain != own.Chain {
			h.Chain, h.Prove = old.Chain, old.Prove
		}
		if findings.SeverityRank(old.FailOn) < findings.SeverityRank(h.FailOn) {
			h.FailOn = old.FailOn
		}
		if depthRank(old.Depth) > depthRank(h.Depth) {
			h.Depth = old.Depth
		}
		if old.OnError != "allow" {
			h.OnError = old.OnError
		} else if h.OnError == "allow" { // then a short deadline lets a change through
			h.Deadline = max(h.Deadline, old.Deadline)
		}
		if len(old.Branches) == 0 && len(h.Branches) > 0 {
			h.Branches = nil
		} else if len(h.Branches) > 0 {
			h.Branches = union(h.Branches, old.Branches)
		}
		// New commands stand, since the old ones may not write what the change has.
		if len(h.Generate) == 0 && len(old.Generate) > 0 {
			h.Generate = old.Generate
		}
		h.Checks = union(h.Checks, old.Checks)
		h.Risky = union(h.Risky, without(b.matching(old.Risky), b.matching(h.Risky)))
		ignored := b.matching(h.Ignore)
		if newly := without(ignored, b.matching(old.Ignore)); len(newly) > 0 {
			h.Ignore = without(ignored, newly)
		}
	}
	return h
}

func depthRank(depth string) int { return slices.Index([]string{"quick", "auto", "deep"}, depth) }

// matching returns a pattern for each of the changed files that patterns match.
func (b Before) matching(patterns []string) (literals []string) {
	matcher, _ := ignore.Compile(patterns) // a list that is not valid matches nothing
	for _, file := range b.files {
		if matcher.Match(file.Path, cmp.Or(file.New.Mode, file.Old.Mode) == gitops.ModeSubmodule) {
			literals = append(literals, ignore.Literal(file.Path))
		}
	}
	return literals
}

// union returns own and then what only others has.
func union(own, others []string) []string {
	return append(slices.Clip(own), without(others, own)...)
}

// without returns the items that others lacks.
func without(items, others []string) []string {
	has := map[string]bool{}
	for _, other := range others {
		has[other] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return has[item] })
}
