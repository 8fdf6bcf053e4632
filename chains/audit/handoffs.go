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

// writersIn is writersOf for all the steps of a line.
func writersIn(line []*trail.Run) writers { return writersOf(stepsIn(line)) }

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

// Handoffs names the handoffs of a run's line, in the order they were first written.
func Handoffs(run *trail.Run) (names []string) {
	for _, step := range stepsIn(run.Line()) {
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

// inFolderOf returns the path of a file in the folder of a commit's own run.
func inFolderOf(commit gitops.Commit, name string) string {
	return trail.RunOf(commit).Dir() + "/" + name
}

// File returns a file of the run's folder as a step left it or, if step is "",
// at its newest. It fails with gitops.ErrNotFound if there is none.
func File(run *trail.Run, name string, step chains.StepID) (Version, error) {
	name = inFolder(run.ID, name)
	steps, commits := stepsIn(run.Line()), []gitops.Commit{run.Tip()}
	// What a failed step wrote is worth seeing, though the tip does not hold it.
	for _, s := range slices.Backward(steps) {
		commits = append(commits, s.Commit)
	}
	if step != "" {
		s, _ := run.Step(step)
		commits = []gitops.Commit{s.Commit}
	}
	for _, commit := range commits {
		entry, err := run.Repo.Lookup(commit.Tree, inFolderOf(commit, name))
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
	Run    trail.ID  `json:"run"`
	Agent  string    `json:"agent,omitempty"`
	Commit string    `json:"commit"`
	When   time.Time `json:"when"`
	// Patch is the hunks that lead to it from what the step was given.
	Patch  string   `json:"patch"`
	ReadBy []string `json:"readBy"`
}

// Revisions returns the history of one handoff through a run's line, oldest first.
// The merge that joins the versions of parallel steps is a revision too.
func Revisions(ctx context.Context, run *trail.Run, name string) ([]Revision, error) {
	name = inFolder(run.ID, name)
	var revisions []Revision
	line, err := lineOf(ctx, run)
	if err != nil {
		return nil, err
	}
	newest := map[gitops.Hash]int{}
	for _, step := range stepsIn(line) {
		for _, read := range step.Read {
			if at, ok := newest[read.Blob]; ok && read.Name == name {
				revisions[at].ReadBy = append(revisions[at].ReadBy, string(step.ID))
			}
		}
		entry, err := run.Repo.Lookup(step.Commit.Tree, inFolderOf(step.Commit, name))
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
	revision := Revision{Run: trail.RunOf(step.Commit), Agent: step.Agent, Commit: step.Commit.Hash.String(), When: step.Commit.When, ReadBy: []string{}}
	before, err := treeBefore(run.Repo, step)
	if err == nil {
		revision.Version, err = writers{handoff: step.ID}.read(run.Repo, handoff)
	}
	if err != nil {
		return revision, err
	}
	old, err := run.Repo.Lookup(before, inFolderOf(step.Commit, handoff.Name))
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
