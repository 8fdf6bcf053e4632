package engine

import (
	"gitbaton/chains/plan"

	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"gitbaton/agents"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/worktree"
)

// trialTime is how long --verify is tried. A command that still runs then has started.
const trialTime = 3 * time.Second

// tryVerify fails if the run's --verify command cannot even start on the
// files that the run starts from. It comes before the first request.
func (f *flow) tryVerify(ctx context.Context) (err error) {
	pays := slices.ContainsFunc(slices.Collect(f.Trail.Chain.Steps()), func(step *chains.Step) bool { return step.Sh == "" })
	if !pays || len(f.Trail.Steps()) > 0 || !slices.Contains(f.Trail.Inputs, "verify") {
		return nil
	}
	t := &attempt{Execution: f.Execution, assignment: f.assign("0", &chains.Step{Sh: plan.RunVerify})}
	t.activity = trail.Activity{ID: t.id(), Agent: "sh", Title: "See that --verify starts", Started: time.Now()}
	t.files.start = t.given()
	if t.lookup, err = t.variables(ctx); err != nil {
		return err
	}
	want := t.want(t.Trail.ID, owner{Step: t.id(), Scratch: true}, t.base.Hash, t.files.start)
	if t.lease, err = t.pool.Lease(ctx, want); err != nil {
		return err
	}
	t.board.post(Event{Kind: StepStarted, Step: t.activity})
	defer func() {
		status, _ := outcome(ctx, err)
		t.board.post(Event{Kind: StepEnded, Step: t.activity, Status: status})
	}()
	result, err := t.startCommand(ctx)
	err = errors.Join(err, t.sealDependencies(context.WithoutCancel(ctx)), t.resetDependencies(), t.lease.Release(ctx, worktree.Done{}))
	if missing, failed := cannotStart(result); err != nil || !failed || t.taskNames(missing) {
		return err
	}
	return fmt.Errorf("--verify cannot start, so nothing was spent: %w\n"+
		"Correct the command, or install what it needs in your checkout. If the work is to create that, name it in the task",
		commandFailure("the check", t.inWords(plan.RunVerify), result))
}

func (t *attempt) startCommand(ctx context.Context) (result tools.Outcome, err error) {
	script, err := t.script(t.step.Sh)
	if err == nil {
		err = t.open(ctx, agents.Prompt{})
	}
	if err == nil {
		result, err = t.workspace.Shell(ctx, script, trialTime)
	}
	if t.workspace != nil {
		err = cmp.Or(err, t.workspace.Close())
	}
	return result, err
}

// cannotStart tells a command that lacks its program, script or target from
// one that ran and failed. It returns the name that is missing, if that is said.
func cannotStart(result tools.Outcome) (missing string, failed bool) {
	const notExecutable, notFound = 126, 127
	if result.ExitCode == 0 {
		return "", false
	}
	// How Python, npm, make and Cargo say so, with an exit code that says less.
	launchers := regexp.MustCompile(`(?m)^\S*python[\d.]*: (?:No module named (\S+)|can't open file '([^']+)')|Missing script: "?([^"\s]+)` +
		`|^make: \*\*\* No rule to make target .(\S+).\.  Stop|^make: ([^:\s]+): No such file|^error: no such command: .([\w-]+)|^sh: 0: cannot open ([^:\s]+)`)
	if match := launchers.FindStringSubmatch(result.Output); match != nil {
		return cmp.Or(match[1:]...), true
	}
	if match := regexp.MustCompile(`([^\s:]+): (?:command not found|not found|No such file|Permission denied)`).FindStringSubmatch(result.Output); match != nil {
		missing = match[1]
	}
	return missing, result.ExitCode == notExecutable || result.ExitCode == notFound
}

// taskNames reports whether the work is about the missing file or program, and so may bring it.
func (t *attempt) taskNames(missing string) bool {
	if missing == "" {
		return false
	}
	text := t.Trail.Task
	for step := range t.Trail.Chain.Steps() {
		text += "\n" + step.Task + "\n" + step.Sh
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n\"'`,;()/", r) })
	return slices.ContainsFunc(words, func(word string) bool { return strings.TrimRight(word, ".:") == path.Base(missing) })
}
