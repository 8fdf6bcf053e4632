package engine

import (
	"gitbaton/chains/list"
	"gitbaton/chains/merge"
	"gitbaton/chains/redact"

	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"gitbaton/agents"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

// assignment is one step, and where in the run it stands.
type assignment struct {
	position chains.Position
	step     *chains.Step
	// base is the commit that it starts from.
	base  gitops.Commit
	depth depth
	// advance puts it on the run's tip; otherwise it is kept for a merge.
	advance, last bool

	// flow gives the variables. Without one, the task is plain text.
	flow *flow
	// item is a fan-out's element, known as itemName, from the output source.
	item             *chains.Item
	itemName, source string

	// parent is the step that delegated it, and call tells by which tool call.
	parent *attempt
	call   string
	// conflict is what a resolver is to resolve.
	conflict *merge.Conflict
}

func (a assignment) id() chains.StepID { return a.position.Step(a.step.Name()) }

// given returns the tree that the step is given.
func (a assignment) given() gitops.Hash {
	if a.conflict != nil {
		return a.conflict.Tree
	}
	return a.base.Tree
}

// attempt is one try at an assignment, in one worktree.
type attempt struct {
	*Execution
	assignment
	// prior is what an earlier attempt left, if there was one.
	prior    trail.Step
	role     Role
	task     string
	lookup   chains.Lookup
	activity trail.Activity
	work     trail.Work

	lease     *worktree.Lease
	workspace *tools.Workspace
	files     files
}

var errNotStarted = errors.New("not started")

// perform returns a step's finished commit, running the step if it has none.
// A step that does not finish is committed too, and the error is then halted.
func (x *Execution) perform(ctx context.Context, a assignment) (trail.Step, error) {
	prior, _ := x.Trail.Step(a.id())
	if prior.Finished() {
		return prior, nil
	}
	// A child's failure is final: its siblings may have been merged without it,
	// and its parent can ask anew.
	if a.parent != nil && prior.Status == trail.Failed {
		return prior, halted{prior}
	}
	if ctx.Err() != nil || x.slots.Acquire(ctx, 1) != nil {
		return trail.Step{}, errNotStarted
	}
	defer x.slots.Release(1)
	t := &attempt{Execution: x, assignment: a, prior: prior}
	if err := t.prepare(ctx); err != nil {
		return trail.Step{}, fmt.Errorf("%s: %w", a.id(), err)
	}
	x.board.post(Event{Kind: StepStarted, Step: t.activity})
	x.board.publish()

	step, err := t.conclude(ctx, t.do(ctx))
	if err != nil {
		// The worktree stays as it is, to be salvaged when git works again.
		t.lease.Leave()
		x.board.post(Event{Kind: StepEnded, Step: t.activity, Status: trail.Failed, Text: err.Error()})
		return trail.Step{}, fmt.Errorf("commit %s: %w", a.id(), err)
	}
	// The ref has moved before the worktree is released: a crash in between
	// leaves a worktree to clean up, never a commit that nothing points to.
	done := worktree.Done{Untouched: !t.touched()}
	if x.options.Keep && step.Finished() && !x.holdsUncommitted() {
		done.KeepBranchAt = step.Commit.Hash
	}
	if err := t.lease.Release(context.WithoutCancel(ctx), done); err != nil {
		x.board.warn("the worktree of %s was not released: %v", step.ID, err)
	}
	x.board.post(Event{Kind: StepEnded, Step: t.activity, Status: step.Status, Text: step.Error})
	if !step.Finished() {
		return step, halted{step}
	}
	return step, nil
}

// prepare works out what the step is asked, and leases its worktree.
func (t *attempt) prepare(ctx context.Context) (err error) {
	t.activity = trail.Activity{ID: t.id(), Agent: t.step.Name(), Started: time.Now()}
	if t.step.Sh == "" {
		agent, err := t.agentOf(t.step)
		if err == nil {
			t.role, err = t.Cast(t.step, agent, t.options)
		}
		if err == nil {
			err = t.Planner.CheckApproved(t.role.Approvals)
		}
		if err != nil {
			return err
		}
		t.activity.Model = t.role.Models[0].String()
	}
	if t.lookup, err = t.variables(ctx); err != nil {
		return err
	}
	t.task, t.activity.Title = t.ask(), t.title()
	t.work = trail.Work{
		Step:  trail.Step{ID: t.id(), Agent: t.step.Name(), Model: t.activity.Model, Call: t.call},
		Title: t.activity.Title, Started: t.activity.Started, Parents: []gitops.Hash{t.base.Hash}, Before: t.given(),
		Files: map[string]string{trail.TaskFile: t.task}, Handoffs: map[string]string{}, Last: t.last,
	}
	if t.files.start, err = t.startTree(); err != nil {
		return err
	}
	if err := t.resetDependencies(); err != nil {
		return err
	}
	t.lease, err = t.pool.Lease(ctx, t.want(t.Trail.ID, owner{
		Step: t.id(), Agent: t.step.Name(), Title: t.activity.Title, Base: t.base.Hash.String(), Call: t.call,
	}, t.base.Hash, t.files.start))
	return err
}

func (x *Execution) want(run trail.ID, who owner, commit, tree gitops.Hash) worktree.Want {
	who.Run = run
	return worktree.Want{
		Commit: commit, Tree: tree, Branch: run.StepBranch(who.Step), Owner: who.String(), Always: []string{run.Dir(), agents.MemoryDir},
		Unlisted: x.options.Review || x.holdsUncommitted(), // a review may be of staged work
	}
}

// holdsUncommitted reports whether a branch of the run would let `git push --all`
// publish the user's uncommitted files. In doubt it would.
func (x *Execution) holdsUncommitted() bool {
	holds, err := x.Trail.HoldsUncommitted(context.Background())
	return holds || err != nil
}

// startTree returns the files that the attempt starts with. An agent goes on
// from what it left, less what was out of scope; a command starts afresh,
// since it cannot be run from the middle.
func (t *attempt) startTree() (gitops.Hash, error) {
	tree, edits := t.given(), gitops.Edits{}
	if t.step.Sh != "" {
		return tree, nil
	}
	if t.prior.ID != "" {
		tree = t.prior.Commit.Tree
		strays, err := t.outOfScope(t.given(), tree)
		if err != nil {
			return tree, err
		}
		t.files.strays = list.Paths(strays)
		for _, stray := range strays {
			edits[stray.Path] = stray.Old
		}
	}
	if len(t.task) > TaskLimit(t.role.Models[0].Model) {
		if err := t.Repo.Put(edits, t.Trail.ID.StepFile(t.id(), trail.TaskFile), []byte(t.task)); err != nil {
			return tree, err
		}
	}
	return t.Repo.EditTree(tree, edits)
}

// do runs the step's agent or command.
func (t *attempt) do(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// The checkout goes on while the first request is in flight, and a failed
	// one ends the step at once.
	checkedOut := make(chan error, 1)
	go func() {
		err := t.ready(ctx)
		if err != nil {
			cancel(err)
		}
		checkedOut <- err
	}()
	if t.step.Sh != "" {
		err = t.command(ctx)
	} else {
		err = t.converse(ctx)
	}
	if t.workspace != nil {
		err = cmp.Or(err, t.workspace.Close())
	}
	return cmp.Or(<-checkedOut, err)
}

// conclude commits the attempt, however it ended, and moves its ref.
func (t *attempt) conclude(ctx context.Context, failure error) (trail.Step, error) {
	step, err := t.commit(ctx, failure)
	// A pruning gc takes what no ref reaches yet; the files are still there.
	if errors.Is(err, gitops.ErrNotFound) {
		t.files.captured = nil
		step, err = t.commit(ctx, failure)
	}
	if err != nil {
		return step, err
	}
	if step.InTip = t.advance && step.Finished(); step.InTip {
		return step, t.Trail.Advance(step)
	}
	return step, t.Trail.Keep(step)
}

// commit writes the attempt's commit, and makes sure that all of it is stored.
func (t *attempt) commit(ctx context.Context, failure error) (trail.Step, error) {
	t.Repo.AwaitPruning()
	work := t.work
	captured, err := t.finalCapture(context.WithoutCancel(ctx))
	if err != nil {
		return trail.Step{}, err
	}
	work.After, work.LeftOut = captured.Tree, leftPaths(captured)
	if t.step.Sh == "" { // a command starts afresh
		work.LeftOut = list.Distinct(append(work.LeftOut, t.stillLeftOut(t.prior.LeftOut, work.After)...))
	}
	if len(captured.Masked) > 0 {
		t.board.warn("%s: a key was masked in %s", work.ID, list.Brief(captured.Masked))
	}
	for _, left := range captured.Left {
		t.board.warn("%s: %s is not committed: %s", work.ID, left.Path, left.Why)
	}
	strays, err := t.outOfScope(work.Before, work.After)
	if err != nil {
		return trail.Step{}, err
	}
	if len(strays) > 0 && failure == nil {
		failure = fmt.Errorf("it changed %s, outside the run's scope", list.Brief(list.Paths(strays)))
	}
	work.Status, work.Error = outcome(ctx, failure)
	work.Error = t.clean(work.Error)
	work.Files[trail.ErrorFile] = work.Error
	work.Usage, work.Duration = t.prior.Usage.Plus(t.activity.Usage), t.prior.Duration+time.Since(work.Started)
	if err := addHistory(t.Trail, &work); err != nil {
		return trail.Step{}, err
	}
	if t.conflict != nil && work.Finished() {
		work.Parents, work.Merged = nil, conflictParents(t.conflict)
	}
	return t.commitWhole(t.Trail, work)
}

// commitWhole commits work, and fails with gitops.ErrNotFound if a pruning gc
// has taken a part of it meanwhile.
func (e *Engine) commitWhole(run *trail.Run, work trail.Work) (trail.Step, error) {
	step, err := run.Commit(work)
	if err != nil {
		return step, err
	}
	e.Repo.AwaitPruning()
	if _, err := e.Repo.Size(step.Commit.Hash); err != nil {
		return step, err
	}
	return step, e.Repo.CheckStored(work.Before, step.Commit.Tree)
}

// addHistory adds what a step did over all its attempts: its decisions and
// its children.
func addHistory(run *trail.Run, work *trail.Work) error {
	decided, err := readDecisions(run, work.ID)
	work.Decisions, work.Files[trail.DecisionsFile] = decided.Trailers, decided.Text
	for _, child := range run.Children(work.ID.Position()) {
		if child.Finished() {
			work.Merged = append(work.Merged, child)
		}
	}
	return err
}

// finish notes a step's output, which is also its handoff.
func (t *attempt) finish(answer, output string) {
	t.work.Files[trail.OutputFile] = t.clean(output)
	if answer != output {
		t.work.Files[trail.AnswerFile] = t.clean(answer)
	}
	if name := t.handoffOf(t.step); name != "" {
		t.work.Handoffs[name] = t.clean(output)
	}
}

// handoffOf returns the name of the handoff that a step writes, or "".
func (x *Execution) handoffOf(step *chains.Step) string {
	name := ""
	if step.Output != nil {
		name = *step.Output
	} else if agent, err := x.agentOf(step); step.Sh == "" && err == nil {
		name = agent.Output
	}
	if name == "" {
		return ""
	}
	return path.Clean(name)
}

// clean makes text fit to commit: no keys, and no path of this machine's pool.
func (t *attempt) clean(text string) string {
	return t.Models.Mask(redact.Relative(t.lease.Dir(), text))
}

// title says in a few words what the step is about.
func (t *attempt) title() string {
	text := t.step.Label
	if text == "" {
		text = cmp.Or(withoutEval(t.step.Sh), t.step.Task)
	}
	// An earlier step's output would make a poor title.
	title := trail.Title(chains.Expand(trail.Title(text), func(name string) (string, bool) {
		if name == "previous" || name == "diff" || name == "changed_files" || strings.HasPrefix(name, "outputs.") {
			return "", true
		}
		return t.lookup(name)
	}))
	title = cmp.Or(strings.TrimRight(title, ":"), trail.Title(t.Trail.Task), t.step.Name())
	if t.step.Phase != "" {
		title = "[" + t.step.Phase + "] " + title
	}
	return t.Models.Mask(title)
}
