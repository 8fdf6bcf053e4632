package trail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/gitops"
)

// Verification is the result of checking a run's commits against each other.
type Verification struct {
	ID     ID     `json:"id"`
	Commit string `json:"commit"`
	OK     bool   `json:"ok"`
	// Steps, Reads and Writes count what was checked.
	Steps    int        `json:"steps"`
	Reads    int        `json:"reads"`
	Writes   int        `json:"writes"`
	Problems []Mismatch `json:"problems"`
}

// Mismatch is one way in which a run contradicts itself.
type Mismatch struct {
	// Step is empty where the run as a whole is at fault.
	Step    chains.StepID `json:"step,omitempty"`
	Commit  string        `json:"commit,omitempty"`
	Message string        `json:"message"`
}

// Verify checks that a run's trailers agree with its blobs, and its steps with
// run.json. If landing copied the commits, the copies are checked too.
func (t *Trail) Verify(ctx context.Context, name string) (Verification, error) {
	head, err := t.find(ctx, name)
	if err != nil {
		return Verification{}, err
	}
	if _, err := t.load(head); errors.As(err, new(*squashedError)) {
		return Verification{}, err
	}
	result, err := t.verify(head)
	if err != nil {
		return result, err
	}
	landed, err := t.Landings(ctx)
	if run := landed[head.ID]; err == nil && run.Complete && run.Tip != head.Tip {
		var copied Verification
		copied, err = t.verify(Head{ID: head.ID, Tip: run.Tip})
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

// verifier reads a run more suspiciously than Load, which stops at the first
// commit that is not the run's.
type verifier struct {
	*Run
	result  Verification
	commits []gitops.Commit
	seen    map[gitops.Hash]bool
	writers writers
	foreign int
}

func (t *Trail) verify(head Head) (Verification, error) {
	v := &verifier{
		Run: t.newRun(Record{ID: head.ID}), seen: map[gitops.Hash]bool{},
		result: Verification{ID: head.ID, Commit: head.Tip.String(), Problems: []Mismatch{}},
	}
	var err error
	if v.tip, err = t.Repo.ReadCommit(head.Tip); err == nil {
		err = v.gather(head.Tip, true)
	}
	for _, hash := range head.Kept {
		err = cmp.Or(err, v.gather(hash, false))
	}
	if err != nil {
		return v.result, err
	}
	if v.Start.Hash.IsZero() {
		v.fault("", v.tip, "the commit that starts the run is not among the ancestors of its tip")
		return v.result, nil
	}
	v.writers = writersOf(v.Steps())
	for _, commit := range v.commits {
		if err := v.check(commit); err != nil {
			return v.result, err
		}
	}
	v.checkPlan()
	return v.result, nil
}

func (v *verifier) fault(step chains.StepID, commit gitops.Commit, format string, args ...any) {
	v.result.Problems = append(v.result.Problems, Mismatch{Step: step, Commit: commit.Hash.String(), Message: fmt.Sprintf(format, args...)})
}

// gather collects commits back to the start, each after its parents.
func (v *verifier) gather(hash gitops.Hash, held bool) error {
	// Past this many, the ref has left the run for the repository's own history.
	const mostForeign = 100
	if v.seen[hash] || v.foreign > mostForeign {
		return nil
	}
	v.seen[hash] = true
	commit, err := v.Repo.ReadCommit(hash)
	if err != nil {
		return err
	}
	ours, parents := ID(commit.Trailers().Get(RunTrailer)) == v.ID, commit.Parents
	if ours && isStart(commit) {
		v.Start = commit
		return nil
	} else if !ours {
		v.foreign, parents = v.foreign+1, parents[:min(1, len(parents))]
	}
	for _, parent := range parents {
		if err := v.gather(parent, held); err != nil {
			return err
		}
	}
	if step := StepOf(commit); ours && step.ID != "" {
		if earlier, twice := v.steps[step.ID]; !twice {
			step.InTip = held
			v.steps[step.ID] = step
		} else if held && earlier.Finished() {
			v.fault(step.ID, commit, "it has a second commit, after %.10s", earlier.Commit.Hash)
		}
	}
	v.commits = append(v.commits, commit)
	return nil
}

// check compares what a commit did to the run's folder with what it says.
func (v *verifier) check(commit gitops.Commit) error {
	step := StepOf(commit)
	ours := ID(commit.Trailers().Get(RunTrailer)) == v.ID
	if !ours {
		step = Step{Commit: commit}
		v.fault("", commit, "%q by %s is not a commit of this run", commit.Subject(), commit.Author.Name)
	} else if step.ID == "" && stepIn(commit) != "" {
		return nil // work so far: the step's own commit answers for it
	}
	given, err := v.given(step)
	if err != nil {
		return err
	}
	if ours && step.ID == "" && given != commit.Tree {
		v.fault("", commit, "%q changes files, but is no step", commit.Subject())
	}
	if step.Agent != "" {
		v.result.Steps++
	}
	v.result.Reads, v.result.Writes = v.result.Reads+len(step.Read), v.result.Writes+len(step.Wrote)
	changes, err := ChangesIn(v.Repo, v.ID.Dir(), given, commit.Tree)
	err = cmp.Or(err, v.checkClaims(step, "read", step.Read, given), v.checkClaims(step, "wrote", step.Wrote, commit.Tree))
	for _, change := range changes {
		err = cmp.Or(err, v.checkChange(step, change))
	}
	return err
}

func (v *verifier) checkClaims(step Step, verb string, claims []Handoff, tree gitops.Hash) error {
	for _, claim := range claims {
		entry, err := v.Repo.Lookup(tree, v.ID.Dir()+"/"+claim.Name)
		switch {
		case err != nil:
			return err
		case !entry.IsFile():
			v.fault(step.ID, step.Commit, "it says that it %s %s, which was not there", verb, claim.Name)
		case entry.Hash != claim.Blob:
			v.fault(step.ID, step.Commit, "it says that it %s %s as blob %.10s, but that is blob %.10s", verb, claim.Name, claim.Blob, entry.Hash)
		default:
			// Git does not check an object's content against its name as it reads it.
			if text, err := v.Repo.ReadBlob(entry.Hash); err != nil || gitops.BlobHash(text) != claim.Blob {
				v.fault(step.ID, step.Commit, "blob %.10s, the %s that it %s, is missing or has been replaced", claim.Blob, claim.Name, verb)
			}
		}
	}
	return nil
}

// checkChange finds changes to the run's folder that no trailer owns up to.
func (v *verifier) checkChange(step Step, change gitops.Change) error {
	name := v.inFolder(change.Path)
	culprit := cmp.Or(string(step.ID), fmt.Sprintf("%q", step.Commit.Subject()))
	if rest, ok := strings.CutPrefix(name, stepsDir+"/"); ok {
		folder, _, _ := strings.Cut(rest, "/")
		owner := chains.StepID(folder)
		// A merge brings in the folders of the steps that it merges.
		original, err := v.Repo.Lookup(v.steps[owner].Commit.Tree, change.Path)
		if owner != step.ID && original != change.New {
			v.fault(owner, step.Commit, "its %s was altered by %s", path.Base(name), culprit)
		}
		return err
	}
	declared := slices.ContainsFunc(step.Wrote, func(h Handoff) bool { return h.Name == name })
	switch writer := v.writers[Handoff{Name: name, Blob: change.Old.Hash}]; {
	case name == recordFile:
		v.fault(step.ID, step.Commit, "%s was altered by %s", name, culprit)
	case declared || step.ID != "" && !change.New.IsFile():
		// checkClaims has seen to the first, and removing a file needs no trailer.
	case writer != "":
		v.fault(writer, step.Commit, "the %s that it wrote was altered by %s, with no %s", name, culprit, wroteTrailer)
	default:
		v.fault(step.ID, step.Commit, "%s was changed by %s, with no %s", name, culprit, wroteTrailer)
	}
	return nil
}
