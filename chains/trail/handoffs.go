package trail

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"gitbaton/chains"
	"gitbaton/gitops"
)

// Handoffs names the handoffs of the run, in the order they were first written.
func (r *Run) Handoffs() (names []string) {
	seen := map[string]bool{}
	for _, step := range r.Steps() {
		for _, handoff := range step.Wrote {
			if !seen[handoff.Name] {
				names, seen[handoff.Name] = append(names, handoff.Name), true
			}
		}
	}
	return names
}

// inFolder takes the name of a file of the run's folder, or its whole path.
func (r *Run) inFolder(name string) string {
	return strings.TrimPrefix(path.Clean(name), r.ID.Dir()+"/")
}

// File returns a file of the run's folder as a step left it or, if step is "",
// at its newest. It fails with gitops.ErrNotFound if there is none.
func (r *Run) File(name string, step chains.StepID) (Version, error) {
	name = r.inFolder(name)
	steps, trees := r.Steps(), []gitops.Hash{r.Tip().Tree}
	// What a failed step wrote is worth seeing, though the tip does not hold it.
	for _, s := range slices.Backward(steps) {
		trees = append(trees, s.Commit.Tree)
	}
	if step != "" {
		s, _ := r.Step(step)
		trees = []gitops.Hash{s.Commit.Tree}
	}
	for _, tree := range trees {
		entry, err := r.Repo.Lookup(tree, r.ID.Dir()+"/"+name)
		if err != nil {
			return Version{}, err
		}
		if entry.IsFile() {
			return r.version(writersOf(steps), Handoff{Name: name, Blob: entry.Hash})
		}
	}
	return Version{}, r.noFile(name)
}

func (r *Run) noFile(name string) error {
	return fmt.Errorf("%s: %w in run %s, which has %s", name, gitops.ErrNotFound, r.ID, ShortList(append(r.Handoffs(), recordFile)))
}

func (r *Run) version(w writers, handoff Handoff) (Version, error) {
	text, err := r.Repo.ReadBlob(handoff.Blob)
	return Version{Name: handoff.Name, Blob: handoff.Blob.String(), By: w[handoff], Text: string(text)}, err
}

// Revision is one step's change to a handoff.
type Revision struct {
	Version
	Agent  string    `json:"agent,omitempty"`
	Commit string    `json:"commit"`
	When   time.Time `json:"when"`
	// Patch is the hunks that lead to it from what the step was given.
	Patch  string   `json:"patch"`
	ReadBy []string `json:"readBy"`
}

// Revisions returns the history of one handoff, oldest first. The merge that
// joins the versions of parallel steps is a revision too.
func (r *Run) Revisions(ctx context.Context, name string) ([]Revision, error) {
	name = r.inFolder(name)
	var revisions []Revision
	newest := map[gitops.Hash]int{}
	for _, step := range r.Steps() {
		for _, read := range step.Read {
			if at, ok := newest[read.Blob]; ok && read.Name == name {
				revisions[at].ReadBy = append(revisions[at].ReadBy, string(step.ID))
			}
		}
		entry, err := r.Repo.Lookup(step.Commit.Tree, r.ID.Dir()+"/"+name)
		if err != nil {
			return nil, err
		}
		handoff := Handoff{Name: name, Blob: entry.Hash}
		if _, known := newest[entry.Hash]; !entry.IsFile() || known && (step.Agent == "" || !slices.Contains(step.Wrote, handoff)) {
			continue
		}
		revision, err := r.revision(ctx, step, handoff)
		if err != nil {
			return nil, err
		}
		newest[entry.Hash], revisions = len(revisions), append(revisions, revision)
	}
	if len(revisions) == 0 {
		return nil, r.noFile(name)
	}
	return revisions, nil
}

func (r *Run) revision(ctx context.Context, step Step, handoff Handoff) (Revision, error) {
	version, err := r.version(writers{handoff: step.ID}, handoff)
	revision := Revision{Version: version, Agent: step.Agent, Commit: step.Commit.Hash.String(), When: step.Commit.When, ReadBy: []string{}}
	if err != nil {
		return revision, err
	}
	before, err := r.given(step)
	if err != nil {
		return revision, err
	}
	old, err := r.Repo.Lookup(before, r.ID.Dir()+"/"+handoff.Name)
	if err == nil && !old.IsFile() {
		old.Hash, err = r.Repo.WriteBlob(nil)
	}
	if err != nil {
		return revision, err
	}
	patch, err := r.Repo.BlobPatch(ctx, old.Hash, handoff.Blob)
	if _, hunks, ok := strings.Cut(patch, "\n@@"); ok {
		revision.Patch = "@@" + hunks
	}
	return revision, err
}
