package review

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gitbaton/chains/findings"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/review/dismissal"
	"gitbaton/hooks/store"
)

// latest holds the last review under each name.
const latest store.Table[Latest] = "latest"

// Latest is what the last review of a branch found, as it is stored and as --json prints it.
type Latest struct {
	Name string    `json:"name"`
	When time.Time `json:"when"`
	// Commit is empty for work that is not committed.
	Commit string `json:"commit,omitempty"`
	// BaseTree and Tree hold the code before and after the change.
	BaseTree string             `json:"baseTree"`
	Tree     string             `json:"tree"`
	Partial  bool               `json:"partial"`
	Run      trail.ID           `json:"run,omitempty"`
	FailOn   string             `json:"failOn"`
	Findings []Finding          `json:"findings"`
	Dropped  []findings.Dropped `json:"dropped"`
}

// keepLatest stores a report under a key, for its findings to be read and dismissed.
func (g *Gate) keepLatest(key string, report Report) error {
	last := Latest{
		Name: report.Name, When: time.Now(), BaseTree: report.Range.Base.Tree.String(), Tree: report.Range.Tip.Tree.String(),
		Partial: report.Partial, Run: report.Run, FailOn: report.FailOn, Findings: report.Findings, Dropped: report.Dropped,
	}
	if !report.Range.Staged {
		last.Commit = report.Commit
	}
	return latest.Put(g.repo, key, last)
}

func (d *Desk) setOf(review Latest) *dismissal.Set {
	return d.store.For(gitops.ParseHash(review.BaseTree), gitops.ParseHash(review.Tree))
}

// Reviews returns the last review of each branch, newest first, with its findings marked as things stand now.
func (d *Desk) Reviews() []Latest {
	reviews := latest.All(d.repo)
	slices.SortFunc(reviews, func(a, b Latest) int { return b.When.Compare(a.When) })
	known := map[string]bool{}
	for _, review := range reviews {
		for _, f := range review.Findings {
			known[f.ID] = true
		}
	}
	// Release 1 kept only what blocked.
	for _, old := range blocks.All(d.repo) {
		if len(old.Findings) > 0 && !known[old.Findings[0].ID] {
			commit, _ := d.repo.ReadCommit(gitops.ParseHash(old.Commit)) // without it, the finding's own line serves
			name := cmp.Or(fmt.Sprintf("%.12s", old.Commit), "the staged changes")
			reviews = append(reviews, Latest{Name: name, When: commit.When, Commit: old.Commit, Tree: commit.Tree.String(), Findings: old.Findings, Dropped: []findings.Dropped{}})
		}
	}
	for _, review := range reviews {
		set := d.setOf(review)
		for i := range review.Findings {
			review.Findings[i].mark(set, review.FailOn)
		}
	}
	return reviews
}

// Located is a finding with the review that reported it.
type Located struct {
	Finding
	In Latest `json:"-"`
}

// Find returns the newest finding that has an id, or else stands at a PATH:LINE.
func (d *Desk) Find(name string) (Located, error) {
	var open []string
	for _, review := range d.Reviews() {
		for _, f := range review.Findings {
			if f.ID == name || f.Line > 0 && f.Place() == name {
				return Located{f, review}, nil
			}
			if f.Dismissed == "" {
				open = append(open, f.ID)
			}
		}
	}
	return Located{}, fmt.Errorf("no finding has the id %q; the open ones: %s", name, cmp.Or(trail.ShortList(list.Distinct(open)), "none"))
}
