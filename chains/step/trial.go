package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
)

// trialTime is how long --verify is tried. A command that still runs then has started.
const trialTime = 3 * time.Second

// TryVerify fails if the run's --verify command cannot even start on the files
// that the run starts from. It comes before the first request. spec needs no Step.
func (r *Runner) TryVerify(ctx context.Context, spec Spec) error {
	hasAgent := slices.ContainsFunc(slices.Collect(r.Run.Chain.Steps()), func(step *chains.Step) bool { return step.Sh == "" })
	if !hasAgent || len(r.Run.Steps()) > 0 || r.Run.Inherits("1") {
		return nil
	}
	command, err := r.checkToTry(ctx, &spec)
	if command == "" || err != nil {
		return err
	}
	spec.Step = &chains.Step{Sh: command}
	scratch := &Scratch{Runner: r, Spec: spec, Title: "See that --verify starts"}
	err = scratch.use(ctx, spec, spec.given(), func(w *workspace) error {
		result, err := w.shell(ctx, command, trialTime)
		if missing, failed := cannotStart(result); err != nil || !failed || taskNames(r.Run, missing) {
			return err
		}
		return fmt.Errorf("--verify cannot start, so nothing was spent: %w\n"+
			"Correct the command, or install what it needs in your checkout. If the work is to create that, name it in the task",
			commandFailure("the check", w.display(command), result))
	})
	status, _ := Outcome(ctx, err) // the run's own error gives the reason
	return errors.Join(err, scratch.Close(ctx, status, ""))
}

// checkToTry returns the user's check, or "". For one that names {path}, it gives spec the first item.
func (r *Runner) checkToTry(ctx context.Context, spec *Spec) (string, error) {
	if slices.Contains(r.Run.Inputs, "verify") {
		return plan.RunVerify, nil
	}
	command, _, err := r.variable(ctx, *spec, plan.ItemCheckInput)
	for _, f := range r.Run.Chain.FanOuts() {
		// One whose program is the item, or lies beside it, may be what the work is to make.
		if items, _ := f.Items(""); f.Paths != nil && len(items) > 0 && !chains.NamesPath(firstWord(command)) {
			spec.Item, spec.FanOut = &items[0], f
			return command, err
		}
	}
	return "", err
}

func firstWord(command string) string {
	word, _, _ := strings.Cut(strings.TrimSpace(command), " ")
	return word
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
func taskNames(run *trail.Run, missing string) bool {
	if missing == "" {
		return false
	}
	text := run.Task
	for step := range run.Chain.Steps() {
		text += "\n" + step.Task + "\n" + step.Sh
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n\"'`,;()/", r) })
	return slices.ContainsFunc(words, func(word string) bool { return strings.TrimRight(word, ".:") == path.Base(missing) })
}
