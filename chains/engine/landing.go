package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"gitbaton/agents/settings"
	"gitbaton/agents/spend"
	"gitbaton/chains"
	"gitbaton/chains/commitmsg"
	"gitbaton/chains/list"
	"gitbaton/chains/merge"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// Landing does for a landing what needs a worktree: it checks a run's work as
// merged with its branch, and has their conflicts resolved. The caller closes it.
type Landing struct {
	execution *Execution
	runner    *step.Runner
	// resolver is the step at work or last at work, whose dependencies the checks get.
	resolver chains.StepID
	stop     func()
}

// LandingApprovals returns what the user must grant before a landing runs
// anything of a run that came from another clone.
func LandingApprovals(ctx context.Context, run *trail.Run) ([]settings.Approval, error) {
	owner := cmp.Or(ChecksOwner(run), run)
	if run.Trail.IsOwn(run.ID) && run.Trail.IsOwn(owner.ID) {
		return nil, nil
	}
	listed, err := checksOf(ctx, owner)
	if err != nil {
		return nil, err
	}
	var commands []string
	for _, check := range listed.checks {
		commands = append(commands, check.scripts...)
	}
	what := fmt.Sprintf("run commands on the code of %s, which was made in another clone (commit %s)", run.ID, run.Tip().Hash)
	if len(commands) > 0 {
		what += "; its checks are: " + strings.Join(commands, "; ")
	}
	return []settings.Approval{settings.NewApproval("run", what)}, nil
}

// OpenLanding readies the run for its landing. The context that it returns ends with `git baton stop`.
func (x *Execution) OpenLanding(ctx context.Context, host Host) (context.Context, *Landing, error) {
	worktrees, progress := x.engine.worktrees(x.engine.Pool()), newProgress(x.lock, host.OnEvent)
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { x.watch(ctx, cancel, progress, 0) })
	l := &Landing{execution: x, runner: x.newRunner(worktrees, progress, host), stop: func() {
		cancel(nil)
		watching.Wait()
		worktrees.Pool.Close()
	}}
	if err := l.runner.Start(ctx); err != nil {
		l.Close()
		return nil, nil, err
	}
	return ctx, l, nil
}

// Close gives back what the landing has used.
func (l *Landing) Close() { l.stop() }

// ErrNoCheckRan means that none of a run's checks can be repeated.
var ErrNoCheckRan = errors.New("none of its checks can be repeated outside its chain")

// Check runs the run's checks on a tree of code, confined as its steps were, and returns the first that fails.
func (l *Landing) Check(ctx context.Context, code gitops.Hash) (failure, err error) {
	run := l.runner.Run
	listed, err := checksOf(ctx, ChecksOwner(run))
	if err != nil {
		return nil, err
	}
	if len(listed.unrepeatable) > 0 {
		return nil, cannotCheck(run, "its check places an item or an output, of which this clone has no record: "+trail.Title(listed.unrepeatable[0]))
	}
	tree, err := trail.Transplant(run.Repo, code, run.Tip().Tree, run.ID.Dir())
	if err != nil {
		return nil, err
	}
	spec := step.Spec{Position: trail.LandingPosition.MergeCheck(), Step: &chains.Step{Agent: "check", Sh: "true"}, Base: run.Tip(), Depth: l.execution.engine.depth}
	scratch := &step.Scratch{Runner: l.runner, Spec: spec, Title: "Check what is to land", Pin: tree}
	if l.resolver != "" {
		scratch.Installers = []trail.Step{{ID: l.resolver}}
	}
	defer func() {
		status, _ := step.Outcome(ctx, cmp.Or(err, failure)) // the refusal gives the reason
		err = errors.Join(err, scratch.Close(ctx, status, ""))
	}()
	held, err := l.heldIn(tree)
	if err != nil {
		return nil, err
	}
	passed := 0
	for _, check := range listed.checks {
		if check.perItem {
			count, failure, err := l.checkItems(ctx, scratch, check, tree, held)
			if failure != nil || err != nil {
				return failure, err
			}
			passed += count
			continue
		}
		if behind, err := l.staysBehind(check, held); err != nil {
			return nil, err
		} else if behind {
			continue
		}
		spec.Step, spec.Values = &chains.Step{Cwd: check.cwd, Verify: check.scripts}, check.values
		failures, err := scratch.Verify(ctx, spec, check.scripts, tree)
		failure := cmp.Or(failures...)
		if err != nil || failure != nil && check.binding {
			return failure, err
		}
		if failure == nil {
			passed++
			continue
		}
		if failure, err := l.weigh(ctx, scratch, spec, check.step, failures); failure != nil || err != nil {
			return failure, err
		}
	}
	if passed == 0 {
		return nil, ErrNoCheckRan
	}
	return nil, nil
}

// weigh returns the failure of a step's checks, unless the run itself has outdated
// them: they passed on the step's commit, and fail on the run's result.
func (l *Landing) weigh(ctx context.Context, scratch *step.Scratch, spec step.Spec, own trail.Step, failures []error) (failure, err error) {
	run := l.runner.Run
	atTip, err := scratch.VerifyAfresh(ctx, spec, run.Tip().Tree)
	if err != nil {
		return nil, err
	}
	for i := range failures {
		if failures[i] != nil && atTip[i] == nil {
			return failures[i], nil
		}
	}
	if own.ID != "" {
		atStep, err := scratch.VerifyAfresh(ctx, spec, own.Commit.Tree)
		if err != nil {
			return nil, err
		}
		if failure := cmp.Or(atStep...); failure != nil {
			return nil, cannotCheck(run, fmt.Sprintf("the check of %s fails on a fresh checkout of that step's own commit too, "+
				"as one does that needs a file which git ignores: %v", own.ID, failure))
		}
	}
	l.runner.Report.Warn("a step's check is not counted, since the run's later steps have outdated it: %s", trail.Title(cmp.Or(failures...).Error()))
	return nil, nil
}

func cannotCheck(run *trail.Run, why string) error {
	return &trail.Refusal{
		Reason: fmt.Sprintf("what would land of run %s cannot be checked: %s", run.ID, why),
		Remedy: "Nothing was changed. Land it with --no-check, and check the result yourself.",
	}
}

// LandingConflict is a run's work that does not merge with its branch, or fails its checks there.
type LandingConflict struct {
	gitops.Merged
	// Work is the commit that is to land, and Commits what Branch has gained.
	Work    gitops.Commit
	Branch  string
	Commits []gitops.Commit
	// Sides are the two trees that were merged.
	Sides [2]gitops.Hash
	// Check tests a resolution.
	Check func(context.Context, gitops.Hash) (failure, err error)
}

// Resolve has the resolver settle a conflict, as a step that the run keeps beside
// its tip and within its cost cap. The same conflict is never paid for twice.
func (l *Landing) Resolve(ctx context.Context, conflict LandingConflict) (trail.Step, error) {
	x, run := l.execution, l.runner.Run
	l.runner.Limit = spend.NewLimit(x.engine.Cap(x.options), func(higher string) string {
		return fmt.Sprintf("go on with `git baton land %s --resolve --max-cost %s`", run.ID.Short(), higher)
	})
	l.runner.Limit.Add(Spent(run))
	key := fmt.Sprintf("This is the merge of the trees %.12s and %.12s.", conflict.Sides[0], conflict.Sides[1])
	position, err := l.positionFor(key)
	if err != nil {
		return trail.Step{}, err
	}
	spec := step.Spec{
		Position: position, Base: conflict.Work, Depth: x.engine.depth,
		Step:     &chains.Step{Agent: resolverAgent, Label: "Merge with " + conflict.Branch + " in " + list.Brief(conflict.Names())},
		Conflict: &merge.Conflict{Merged: conflict.Merged, Member: trail.Step{ID: trail.LandingPosition.ID(), Commit: conflict.Work}, Check: conflict.Check},
	}
	if conflict.Clean() {
		spec.Step.Label = "Make the merge with " + conflict.Branch + " pass its checks"
	}
	for _, done := range run.WithInherited() {
		spec.Step.Model = cmp.Or(done.Model, spec.Step.Model) // known to work, where there may be no default
	}
	if spec.Step.Task, err = resolverTask(run, conflict, key); err != nil {
		return trail.Step{}, err
	}
	if spec.Conflict.Tree, err = trail.Transplant(run.Repo, conflict.Tree, conflict.Work.Tree, run.ID.Dir()); err != nil {
		return trail.Step{}, err
	}
	unpin, err := run.Pin(trail.Step{ID: spec.ID(), Agent: resolverAgent}, spec.Base, spec.Conflict.Tree)
	if err != nil {
		return trail.Step{}, err
	}
	defer unpin()
	l.resolver = spec.ID()
	return l.runner.Perform(ctx, spec)
}

// positionFor returns the position of the resolver whose task ends in key, if
// one has finished or paused, and otherwise the next that is free.
func (l *Landing) positionFor(key string) (chains.Position, error) {
	run := l.runner.Run
	for number := 1; ; number++ {
		position := trail.LandingPosition.In(chains.Merging, number)
		id := position.Step(resolverAgent)
		prior, committed := run.Step(id)
		if !committed {
			if disk.Exists(run.Transcript(id)) {
				continue
			}
			return position, nil
		}
		task, err := run.StepText(prior, trail.TaskFile)
		if err != nil || prior.Status != trail.Failed && strings.HasSuffix(task, key) {
			return position, err
		}
	}
}

func resolverTask(run *trail.Run, conflict LandingConflict, key string) (string, error) {
	const longestMessage = 1000
	description, err := commitmsg.OfRun(run)
	if err != nil {
		return "", err
	}
	var commits []string
	for _, commit := range conflict.Commits {
		text, _, _ := strings.Cut(commit.Message, "\nBaton-")
		commits = append(commits, strings.TrimSpace(strings.ToValidUTF8(text[:min(len(text), longestMessage)], "")))
	}
	return prompt("landing.md", struct {
		Branch, Files, Task, Description, Key string
		Messages, Commits                     []string
	}{
		Branch: conflict.Branch, Files: strings.Join(conflict.Conflicts, ", "), Task: strings.TrimSpace(commitmsg.TaskOf(run)),
		Description: description.String(), Key: key, Messages: conflict.Messages, Commits: commits,
	}), nil
}
