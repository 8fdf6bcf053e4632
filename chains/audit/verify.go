package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Verification is the result of checking a run's commits against each other.
type Verification struct {
	ID     trail.ID `json:"id"`
	Commit string   `json:"commit"`
	OK     bool     `json:"ok"`
	// Steps, Reads and Writes count what was checked.
	Steps    int        `json:"steps"`
	Reads    int        `json:"reads"`
	Writes   int        `json:"writes"`
	Problems []Mismatch `json:"problems"`
	// Line names the runs before it that were checked with it, oldest first, and
	// Lacking one that this clone does not have.
	Line    []trail.ID `json:"line,omitempty"`
	Lacking trail.ID   `json:"lacking,omitempty"`
}

// Mismatch is one way in which a run contradicts itself.
type Mismatch struct {
	Run trail.ID `json:"run"`
	// Step is empty where the run as a whole is at fault.
	Step    chains.StepID `json:"step,omitempty"`
	Commit  string        `json:"commit,omitempty"`
	Message string        `json:"message"`
}

// Verify checks that a run's trailers agree with its blobs, and its steps with
// run.json. So it does for the runs that it follows. If landing copied the commits,
// the copies are checked too.
func Verify(ctx context.Context, runs *trail.Trail, name string) (Verification, error) {
	head, err := runs.FindHead(ctx, name)
	if err != nil {
		return Verification{}, err
	}
	if _, err := runs.Load(head); errors.As(err, new(*trail.SquashedError)) {
		return Verification{}, err
	}
	result, err := verifyLine(ctx, runs, head)
	if err != nil {
		return result, err
	}
	landed, err := runs.Landings(ctx)
	if run := landed[head.ID]; err == nil && run.Complete && run.Tip != head.Tip {
		var copied Verification
		copied, err = verifyLine(ctx, runs, trail.Head{ID: head.ID, Tip: run.Tip})
		for _, problem := range copied.Problems {
			if !slices.Contains(result.Problems, problem) {
				problem.Message = "as it landed, " + problem.Message
				result.Problems = append(result.Problems, problem)
			}
		}
	}
	result.OK = len(result.Problems) == 0
	return result, err
}

// verifier reads a run's commits itself. Unlike [trail.Trail.Load], it goes on
// past a commit that is not the run's.
type verifier struct {
	repo       *gitops.Repo
	run        trail.ID
	start, tip gitops.Commit
	// record is zero if it cannot be read.
	record  trail.Record
	commits []gitops.Commit
	steps   map[chains.StepID]trail.Step
	writers writers
	seen    map[gitops.Hash]bool
	foreign int
	result  Verification
}

// verify checks one run. With partly, the head is only where a child left it.
func verify(repo *gitops.Repo, head trail.Head, partly bool) (*verifier, error) {
	v := &verifier{
		repo: repo, run: head.ID, steps: map[chains.StepID]trail.Step{}, seen: map[gitops.Hash]bool{},
		result: Verification{ID: head.ID, Commit: head.Tip.String(), Problems: []Mismatch{}},
	}
	var err error
	v.tip, err = repo.ReadCommit(head.Tip)
	if err == nil {
		err = v.gather(head.Tip, true)
	}
	for _, hash := range head.Kept {
		err = cmp.Or(err, v.gather(hash, false))
	}
	if err != nil {
		return v, err
	}
	if v.start.Hash.IsZero() {
		v.report("", v.tip, "the commit that starts the run is not among the ancestors of its tip")
		return v, nil
	}
	steps := trail.SortSteps(v.steps)
	v.writers = writersOf(steps)
	for _, commit := range v.commits {
		if err := v.check(commit); err != nil {
			return v, fmt.Errorf("check commit %.10s: %w", commit.Hash, err)
		}
	}
	v.checkPlan(steps, partly)
	return v, nil
}

func (v *verifier) report(step chains.StepID, commit gitops.Commit, format string, args ...any) {
	v.result.Problems = append(v.result.Problems, Mismatch{Run: v.run, Step: step, Commit: commit.Hash.String(), Message: fmt.Sprintf(format, args...)})
}

// gather collects commits back to the start, each after its parents.
func (v *verifier) gather(hash gitops.Hash, inTip bool) error {
	// Past this many, the ref has left the run for the repository's own history.
	const mostForeign = 100
	if v.seen[hash] || v.foreign > mostForeign {
		return nil
	}
	v.seen[hash] = true
	commit, err := v.repo.ReadCommit(hash)
	if err != nil {
		return err
	}
	ours, parents := trail.RunOf(commit) == v.run, commit.Parents
	if ours && trail.IsStart(commit) {
		v.start = commit
		return nil
	} else if !ours {
		v.foreign, parents = v.foreign+1, parents[:min(1, len(parents))]
	}
	for _, parent := range parents {
		if err := v.gather(parent, inTip); err != nil {
			return err
		}
	}
	if step := trail.StepOf(commit); ours && step.ID != "" {
		if earlier, twice := v.steps[step.ID]; !twice {
			step.InTip = inTip
			v.steps[step.ID] = step
		} else if inTip && earlier.Finished() {
			v.report(step.ID, commit, "it has a second commit, after %.10s", earlier.Commit.Hash)
		}
	}
	v.commits = append(v.commits, commit)
	return nil
}

// check compares what a commit did to the run's folder with what it says.
func (v *verifier) check(commit gitops.Commit) error {
	step := trail.StepOf(commit)
	ours := trail.RunOf(commit) == v.run
	if !ours {
		step = trail.Step{Commit: commit}
		v.report("", commit, "%q by %s is not a commit of this run", commit.Subject(), commit.Author.Name)
	} else if step.ID == "" && trail.StepIn(commit) != "" {
		return nil // work so far: the step's own commit is checked instead
	}
	given, err := treeBefore(v.repo, step)
	if err != nil {
		return err
	}
	if ours && step.ID == "" && given != commit.Tree {
		v.report("", commit, "%q changes files, but is no step", commit.Subject())
	}
	if step.ByUser() {
		if code, err := changedPaths(v.repo, v.run, given, commit.Tree); err != nil {
			return err
		} else if len(code) > 0 {
			v.report(step.ID, commit, "it is the user's say on handoffs, but changes %s", trail.ShortList(code))
		}
	}
	if step.Agent != "" {
		v.result.Steps++
	}
	v.result.Reads, v.result.Writes = v.result.Reads+len(step.Read), v.result.Writes+len(step.Wrote)
	changes, err := trail.ChangesIn(v.repo, v.run.Dir(), given, commit.Tree)
	err = cmp.Or(err, v.checkClaims(step, "read", step.Read, given), v.checkClaims(step, "wrote", step.Wrote, commit.Tree))
	for _, change := range changes {
		err = cmp.Or(err, v.checkChange(step, change))
	}
	return err
}

func (v *verifier) checkClaims(step trail.Step, verb string, claims []trail.Handoff, tree gitops.Hash) error {
	for _, claim := range claims {
		entry, err := v.repo.Lookup(tree, v.run.Dir()+"/"+claim.Name)
		switch {
		case err != nil:
			return err
		case !entry.IsFile():
			v.report(step.ID, step.Commit, "it says that it %s %s, which was not there", verb, claim.Name)
		case entry.Hash != claim.Blob:
			v.report(step.ID, step.Commit, "it says that it %s %s as blob %.10s, but that is blob %.10s", verb, claim.Name, claim.Blob, entry.Hash)
		default:
			// Git does not check an object's content against its name as it reads it.
			if text, err := v.repo.ReadBlob(entry.Hash); err != nil || gitops.BlobHash(text) != claim.Blob {
				v.report(step.ID, step.Commit, "blob %.10s, the %s that it %s, is missing or has been replaced", claim.Blob, claim.Name, verb)
			}
		}
	}
	return nil
}

// checkChange finds changes to the run's folder that no trailer declares.
func (v *verifier) checkChange(step trail.Step, change gitops.Change) error {
	name := inFolder(v.run, change.Path)
	author := cmp.Or(string(step.ID), fmt.Sprintf("%q", step.Commit.Subject()))
	if rest, ok := strings.CutPrefix(name, trail.StepsDir+"/"); ok {
		folder, _, _ := strings.Cut(rest, "/")
		owner := chains.StepID(folder)
		// A merge brings in the folders of the steps that it merges.
		original, err := v.repo.Lookup(v.steps[owner].Commit.Tree, change.Path)
		if owner != step.ID && original != change.New {
			v.report(owner, step.Commit, "its %s was altered by %s", path.Base(name), author)
		}
		return err
	}
	declared := slices.ContainsFunc(step.Wrote, func(h trail.Handoff) bool { return h.Name == name })
	switch writer := v.writers[trail.Handoff{Name: name, Blob: change.Old.Hash}]; {
	case name == trail.RecordFile:
		v.report(step.ID, step.Commit, "%s was altered by %s", name, author)
	case declared || step.ID != "" && !change.New.IsFile():
		// checkClaims covers a declared file, and removing a file needs no trailer.
	case writer != "":
		v.report(writer, step.Commit, "the %s that it wrote was altered by %s, with no %s", name, author, trail.WroteTrailer)
	default:
		v.report(step.ID, step.Commit, "%s was changed by %s, with no %s", name, author, trail.WroteTrailer)
	}
	return nil
}
