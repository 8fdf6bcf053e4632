package audit

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Version is one state of a handoff.
type Version struct {
	Name string `json:"name"`
	Blob string `json:"blob"`
	// By is the step that wrote it. A file of the repository has none.
	By   chains.StepID `json:"by,omitempty"`
	Text string        `json:"text,omitempty"`
}

// writers holds the first step that wrote each version of a handoff.
type writers map[trail.Handoff]chains.StepID

func writersOf(steps []trail.Step) writers {
	w := writers{}
	for _, step := range slices.Backward(steps) {
		for _, handoff := range step.Wrote {
			w[handoff] = step.ID
		}
	}
	return w
}

func (w writers) versions(handoffs []trail.Handoff) (versions []Version) {
	for _, h := range handoffs {
		versions = append(versions, Version{Name: h.Name, Blob: h.Blob.String(), By: w[h]})
	}
	return versions
}

// read returns a version with its text.
func (w writers) read(repo *gitops.Repo, h trail.Handoff) (Version, error) {
	text, err := repo.ReadBlob(h.Blob)
	return Version{Name: h.Name, Blob: h.Blob.String(), By: w[h], Text: string(text)}, err
}

// Handoffs names the handoffs of a run, in the order they were first written.
func Handoffs(run *trail.Run) (names []string) {
	for _, step := range run.Steps() {
		for _, handoff := range step.Wrote {
			names = append(names, handoff.Name)
		}
	}
	return list.Distinct(names)
}

// inFolder takes the name of a file of the run's folder, or its whole path.
func inFolder(run trail.ID, name string) string {
	return strings.TrimPrefix(path.Clean(name), run.Dir()+"/")
}

// File returns a file of the run's folder as a step left it or, if step is "",
// at its newest. It fails with gitops.ErrNotFound if there is none.
func File(run *trail.Run, name string, step chains.StepID) (Version, error) {
	name = inFolder(run.ID, name)
	steps, trees := run.Steps(), []gitops.Hash{run.Tip().Tree}
	// What a failed step wrote is worth seeing, though the tip does not hold it.
	for _, s := range slices.Backward(steps) {
		trees = append(trees, s.Commit.Tree)
	}
	if step != "" {
		s, _ := run.Step(step)
		trees = []gitops.Hash{s.Commit.Tree}
	}
	for _, tree := range trees {
		entry, err := run.Repo.Lookup(tree, run.ID.Dir()+"/"+name)
		if err != nil {
			return Version{}, err
		}
		if entry.IsFile() {
			return writersOf(steps).read(run.Repo, trail.Handoff{Name: name, Blob: entry.Hash})
		}
	}
	return Version{}, noFile(run, name)
}

func noFile(run *trail.Run, name string) error {
	return fmt.Errorf("%s: %w in run %s, which has %s", name, gitops.ErrNotFound, run.ID, trail.ShortList(append(Handoffs(run), trail.RecordFile)))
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
func Revisions(ctx context.Context, run *trail.Run, name string) ([]Revision, error) {
	name = inFolder(run.ID, name)
	var revisions []Revision
	newest := map[gitops.Hash]int{}
	for _, step := range run.Steps() {
		for _, read := range step.Read {
			if at, ok := newest[read.Blob]; ok && read.Name == name {
				revisions[at].ReadBy = append(revisions[at].ReadBy, string(step.ID))
			}
		}
		entry, err := run.Repo.Lookup(step.Commit.Tree, run.ID.Dir()+"/"+name)
		if err != nil {
			return nil, err
		}
		handoff := trail.Handoff{Name: name, Blob: entry.Hash}
		if _, known := newest[entry.Hash]; !entry.IsFile() || known && (step.Agent == "" || !slices.Contains(step.Wrote, handoff)) {
			continue
		}
		revision, err := readRevision(ctx, run, step, handoff)
		if err != nil {
			return nil, fmt.Errorf("read %s as step %s left it: %w", name, step.ID, err)
		}
		newest[entry.Hash], revisions = len(revisions), append(revisions, revision)
	}
	if len(revisions) == 0 {
		return nil, noFile(run, name)
	}
	return revisions, nil
}

func readRevision(ctx context.Context, run *trail.Run, step trail.Step, handoff trail.Handoff) (Revision, error) {
	revision := Revision{Agent: step.Agent, Commit: step.Commit.Hash.String(), When: step.Commit.When, ReadBy: []string{}}
	before, err := treeBefore(run.Repo, step)
	if err == nil {
		revision.Version, err = writers{handoff: step.ID}.read(run.Repo, handoff)
	}
	if err != nil {
		return revision, err
	}
	old, err := run.Repo.Lookup(before, run.ID.Dir()+"/"+handoff.Name)
	if err == nil && !old.IsFile() {
		old.Hash, err = run.Repo.WriteBlob(nil)
	}
	if err != nil {
		return revision, err
	}
	patch, err := run.Repo.BlobPatch(ctx, old.Hash, handoff.Blob)
	if _, hunks, ok := strings.Cut(patch, "\n@@"); ok {
		revision.Patch = "@@" + hunks
	}
	return revision, err
}
