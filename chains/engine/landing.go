package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gitbaton/agents/settings"
	"gitbaton/agents/spend"
	"gitbaton/chains"
	"gitbaton/chains/commitmsg"
	"gitbaton/chains/list"
	"gitbaton/chains/merge"
	"gitbaton/chains/plan"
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
	isOwn := func(run *trail.Run) bool { return disk.Exists(filepath.Join(run.Local(), trail.OptionsFile)) }
	owner := cmp.Or(ChecksOwner(run), run)
	if isOwn(run) && isOwn(owner) {
		return nil, nil
	}
	checks, _, err := checksOf(ctx, owner)
	var commands []string
	for _, check := range checks {
		commands = append(commands, check.scripts...)
	}
	what := fmt.Sprintf("run commands on the code of %s, which was made in another clone (commit %s)", run.ID, run.Tip().Hash)
	if len(commands) > 0 {
		what += "; its checks are: " + strings.Join(commands, "; ")
	}
	return []settings.Approval{settings.NewApproval("run", what)}, err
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

// landingCheck is commands that must pass in one folder.
type landingCheck struct {
	cwd     string
	scripts []string
	// binding is set for --verify. A step's own check may be meant only for the code of its time.
	binding bool
	// perItem is set for one command that names {path} or {dir}.
	perItem bool
}

// ChecksOwner returns the newest run of a line that has checks, or nil.
func ChecksOwner(run *trail.Run) *trail.Run {
	for _, run := range slices.Backward(run.Line()) {
		checked := slices.ContainsFunc(run.Chain.Slots(), func(slot chains.Slot) bool { return len(slot.Step.Verify) > 0 })
		if checked || slices.Contains(run.Inputs, "verify") {
			return run
		}
	}
	return nil
}

// checksOf lists a run's checks, each once, and those that cannot be repeated
// since they place what only the walk of the chain knows.
func checksOf(ctx context.Context, run *trail.Run) (checks []landingCheck, unrepeatable []string, err error) {
	seen := map[string]bool{}
	for _, slot := range run.Chain.Slots() {
		declared := *slot.Step
		if done, _ := run.Step(slot.ID); done.Status == trail.Skipped {
			continue
		}
		if slices.Contains(chains.Variables(declared.Sh), "verify") {
			declared.Verify = append([]string{declared.Sh}, declared.Verify...)
		}
		declared.Task, declared.Sh, declared.Label = "", "", ""
		declared.Verify = slices.DeleteFunc(slices.Clone(declared.Verify), func(command string) bool {
			if step.IsItemCheck(run.Chain, command) {
				if !seen[command] {
					checks, seen[command] = append(checks, landingCheck{scripts: []string{command}, perItem: true}), true
				}
				return true
			}
			lost := slices.ContainsFunc(chains.Variables(command), func(name string) bool {
				return name == "previous" || strings.HasPrefix(name, "outputs.") || slot.Many && name != "verify"
			})
			if lost {
				unrepeatable = append(unrepeatable, command)
			}
			return lost
		})
		spec := step.Spec{Step: &declared, Base: run.Tip(), Outputs: &step.Outputs{}}
		scripts, err := (&step.Runner{Run: run}).Scripts(ctx, spec)
		if err != nil {
			return nil, nil, fmt.Errorf("read the checks of %s: %w", slot.ID, err)
		}
		// What the user typed runs the same, and reads better in progress and approvals.
		if at := slices.Index(declared.Verify, plan.RunVerify); at >= 0 {
			typed, err := run.Repo.ReadFile(run.Start.Tree, run.ID.InputFile("verify"))
			if err != nil {
				return nil, nil, fmt.Errorf("read the run's --verify: %w", err)
			}
			scripts[at] = string(typed)
		}
		check := landingCheck{cwd: declared.Cwd, scripts: scripts, binding: slices.Contains(chains.Variables(strings.Join(declared.Verify, "\n")), "verify")}
		if key := fmt.Sprintf("%q %q", filepath.Clean(check.cwd), scripts); len(scripts) > 0 && !seen[key] {
			checks, seen[key] = append(checks, check), true
		}
	}
	return checks, unrepeatable, nil
}

// ErrNoCheckRan means that none of a run's checks can be repeated.
var ErrNoCheckRan = errors.New("none of its checks can be repeated outside its chain")

// Check runs the run's checks on a tree of code, confined as its steps were, and returns the first that fails.
func (l *Landing) Check(ctx context.Context, code gitops.Hash) (failure, err error) {
	run := l.runner.Run
	checks, unrepeatable, err := checksOf(ctx, ChecksOwner(run))
	if err != nil {
		return nil, err
	}
	for _, command := range unrepeatable {
		l.runner.Report.Warn("a check is not repeated for the landing, since it needs a step's output: %s", trail.Title(command))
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
	passed := 0
	for _, check := range checks {
		if check.perItem {
			count, failure, err := l.checkItems(ctx, scratch, check.scripts[0], tree)
			if failure != nil || err != nil {
				return failure, err
			}
			passed += count
			continue
		}
		spec.Step = &chains.Step{Cwd: check.cwd, Verify: check.scripts}
		failures, err := scratch.Verify(ctx, spec, check.scripts, tree)
		failure := cmp.Or(failures...)
		if err != nil || failure != nil && check.binding {
			return failure, err
		}
		if failure == nil {
			passed++
			continue
		}
		alone, err := scratch.VerifyAfresh(ctx, spec, run.Tip().Tree)
		if err != nil {
			return nil, err
		}
		for i := range failures {
			if failures[i] != nil && alone[i] == nil {
				return failures[i], nil
			}
		}
		l.runner.Report.Warn("a step's check is not counted, since it fails on a fresh checkout of the run's own result too: %s", trail.Title(failure.Error()))
	}
	if passed == 0 {
		return nil, ErrNoCheckRan
	}
	return nil, nil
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
	for _, done := range slices.Concat(run.Inherited(), run.Steps()) {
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
