package trail

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/gitops"
)

// Relation says how a run goes on from its parent.
type Relation string

// The relations.
const (
	// Continued gives one of the parent's agents more to do, on the parent's result.
	Continued Relation = "continue"
	// Redone keeps the parent's first steps, and runs the others anew.
	Redone Relation = "redo"
	// Retried runs the members that a group of the parent set aside, on the parent's result.
	Retried Relation = "retry"
	// StartedFrom runs another chain on the parent's result.
	StartedFrom Relation = "from"
)

// Parent is the run that another goes on from. A run and its ancestors are a
// line, which is one piece of work.
type Parent struct {
	Run  ID       `json:"run"`
	Kind Relation `json:"kind"`
	// Tip is how far the parent had got. The child's code stands in place of that commit's.
	Tip string `json:"tip"`
	// Step is the parent's step that is continued, redone or taken.
	Step chains.StepID `json:"step,omitempty"`
	// Entries counts the first entries of the chain, which the child inherits and does not run.
	Entries int `json:"entries,omitempty"`
	// Text is what the user asked of the child.
	Text string `json:"text,omitempty"`
}

// FollowUp is what an agent is told of the step whose work it takes up.
type FollowUp struct {
	// Run and Step name that step, by which a clone that has its conversation finds it.
	Run  ID            `json:"run"`
	Step chains.StepID `json:"step"`
	// Agent, Task and Answer stand in for the conversation elsewhere.
	Agent  string `json:"agent"`
	Task   string `json:"task"`
	Answer string `json:"answer,omitempty"`
	// Later is what the steps after it said: reviews, and commands that failed.
	Later []Remark `json:"later,omitempty"`
}

// Remark is what one step said.
type Remark struct {
	Step chains.StepID `json:"step"`
	Text string        `json:"text"`
}

// Asked lists what the user has added to the task along the line, oldest first.
func (r Record) Asked() (texts []string) {
	for _, ancestor := range r.Ancestors() {
		if ancestor.Kind == StartedFrom {
			texts = nil // another task begins
		} else if ancestor.Text != "" {
			texts = append(texts, ancestor.Text)
		}
	}
	return texts
}

// Ancestors lists the runs that this one goes on from, oldest first.
func (r Record) Ancestors() []Parent {
	if r.Parent == nil {
		return nil
	}
	return append(slices.Clone(r.Earlier), *r.Parent)
}

// Inherits reports whether a position lies in an entry that the run has from its parent.
func (r Record) Inherits(position chains.Position) bool {
	return r.Parent != nil && EntryOf(position) <= r.Parent.Entries
}

// IsFollowUp reports whether the step at a position is the one that FollowUp is for.
func (r Record) IsFollowUp(position chains.Position) bool {
	return r.FollowUp != nil && r.Parent != nil && position == EntryAt(r.Parent.Entries+1)
}

// EntryAt returns the position of the chain's nth entry.
func EntryAt(n int) chains.Position { return chains.Position("").In(chains.Declared, n) }

// EntryOf returns the number of the chain's entry that holds a position.
func EntryOf(position chains.Position) int { return position.Parts()[0].Number }

// Title says in one line what the run was asked.
func (r Record) Title() string {
	if r.Parent == nil {
		return Title(r.Task)
	}
	return Title(cmp.Or(r.Parent.Text, r.Task))
}

// Folders lists the folder of each run of the line. A commit holds only that of its own run.
func (r Record) Folders() []string {
	folders := []string{r.ID.Dir()}
	for _, ancestor := range r.Ancestors() {
		folders = append(folders, ancestor.Run.Dir())
	}
	return folders
}

// Line returns the runs whose commits the tip reaches, oldest first and this
// one last. An ancestor is there only as far as the line took it.
func (r *Run) Line() []*Run {
	if r.from == nil {
		return []*Run{r}
	}
	return append(r.from.Line(), r)
}

// First returns the oldest run of the line.
func (r *Run) First() *Run { return r.Line()[0] }

// Inherited returns the steps that the run has from its ancestors, in the chain's order.
func (r *Run) Inherited() []Step { return SortSteps(r.inherited) }

// loadAncestors reads the runs under the run's first commit. There are none
// under a copy that landed after its parent, or in a shallow clone.
func (r *Run) loadAncestors() error {
	if r.Parent == nil {
		return nil
	}
	under, err := r.Repo.ReadCommit(r.Start.Parents[0])
	if err != nil && !errors.Is(err, gitops.ErrNotFound) {
		return err
	}
	isUnder := func(ancestor Parent) bool { return ancestor.Run == RunOf(under) }
	if !IsOfRun(under) || !slices.ContainsFunc(r.Ancestors(), isUnder) {
		return r.inheritFromFolder()
	}
	if r.from, err = r.Trail.Load(Head{ID: RunOf(under), Tip: under.Hash}); err != nil {
		return fmt.Errorf("read the parent of run %s: %w", r.ID, err)
	}
	r.inherited = map[chains.StepID]Step{}
	maps.Copy(r.inherited, r.from.inherited)
	maps.Copy(r.inherited, r.from.steps)
	maps.DeleteFunc(r.inherited, func(id chains.StepID, step Step) bool { return !r.keeps(id.Position()) || !step.Finished() })
	return nil
}

// inheritFromFolder learns the inherited steps from their folders, where their commits are out of reach.
func (r *Run) inheritFromFolder() error {
	ids, err := stepFolders(r.Repo, r.ID, r.Start.Tree)
	r.inherited = map[chains.StepID]Step{}
	for _, id := range ids {
		_, agent, _ := strings.Cut(string(id), "-")
		r.inherited[id] = Step{ID: id, Agent: agent, Status: Done, Commit: r.Start, InTip: true}
	}
	return err
}

// stepFolders lists the steps that have a folder in a run's.
func stepFolders(repo *gitops.Repo, run ID, tree gitops.Hash) (ids []chains.StepID, err error) {
	steps, err := repo.Lookup(tree, path.Join(run.Dir(), StepsDir))
	if err != nil {
		return nil, err
	}
	files, err := repo.Changes(gitops.Hash{}, steps.Subtree())
	for _, file := range files {
		folder, _, _ := strings.Cut(file.Path, "/")
		ids = append(ids, chains.StepID(folder))
	}
	return slices.Compact(ids), err
}

// IsOfRun reports whether a commit is one that a run made, and not one that lands it.
func IsOfRun(commit gitops.Commit) bool {
	return RunOf(commit).Valid() && (IsStart(commit) || IsLast(commit) || StepIn(commit) != "")
}

// Before returns the commit of the line that an entry of the chain started from.
func (r *Run) Before(entry int) (gitops.Commit, error) {
	if r.Parent != nil && entry <= r.Parent.Entries || r.Retries(EntryAt(entry)) {
		if r.from == nil {
			return gitops.Commit{}, fmt.Errorf("this clone lacks the steps that run %s has from %s; `git baton fetch` brings them if they were shared", r.ID, r.Parent.Run)
		}
		return r.from.Before(entry)
	}
	return r.lastBefore(func(id chains.StepID) bool { return EntryOf(id.Position()) < entry })
}

// Unlanded is the part of a line that a branch lacks.
type Unlanded struct {
	// Runs are those whose commits are to land, oldest first.
	Runs []*Run
	// Origin is the commit that the first of them started from.
	Origin gitops.Commit
	// After is the newest ancestor that has landed, or "".
	After ID
	// Code is the tree against which the line's change counts: the result of
	// After, all of which a redo replaces, or else Origin's.
	Code gitops.Hash
}

// Unlanded returns what is left of the line after the ancestors that have landed.
func (r *Run) Unlanded(landed func(ID) bool) (rest Unlanded, err error) {
	rest.Runs = r.Line()
	ancestors, result := r.Ancestors(), ""
	for i, ancestor := range slices.Backward(ancestors) {
		if !landed(ancestor.Run) {
			continue
		}
		rest.After, result = ancestor.Run, ancestor.Tip
		rest.Runs = slices.DeleteFunc(rest.Runs, func(run *Run) bool {
			return slices.ContainsFunc(ancestors[:i+1], func(older Parent) bool { return older.Run == run.ID })
		})
		break
	}
	if rest.Origin, err = r.Repo.ReadCommit(rest.Runs[0].Start.Parents[0]); err != nil {
		return rest, fmt.Errorf("read the commit that run %s started from: %w", rest.Runs[0].ID, err)
	}
	if rest.After == "" {
		rest.Code = rest.Origin.Tree
		return rest, nil
	}
	tip, err := r.Repo.ReadCommit(gitops.ParseHash(result))
	if err != nil {
		return rest, fmt.Errorf("run %s replaces work of %s, which `git baton fetch` brings if it was shared: %w", r.ID, rest.After, err)
	}
	rest.Code, err = r.Code(tip.Tree)
	return rest, err
}
