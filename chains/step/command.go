package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"gitbaton/agents"
	"gitbaton/agents/secrets"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
)

// quietUnlessFailing keeps a command's stderr out of an output that is read as data.
const quietUnlessFailing = "(%s\n) 2>\"$TMPDIR/stderr\"; status=$?; [ $status = 0 ] || cat \"$TMPDIR/stderr\"; exit $status"

// runCommand carries out an sh step.
func (t *attempt) runCommand(ctx context.Context) error {
	w, step, data := t.workspace, t.spec.Step, t.data()
	if err := w.open(ctx, nil, agents.Prompt{}); err != nil {
		return err
	}
	script, err := w.script(step.Sh)
	if err != nil {
		return err
	}
	if data != nil {
		script = fmt.Sprintf(quietUnlessFailing, script)
	}
	// What the user's own command writes can mislead nobody in a run that checks nothing.
	t.files.trusted = step.Sh == plan.RunVerify || !HasChecks(t.run)
	result, err := t.files.tools.Transcribe(ctx, script)
	t.work.Files[trail.OutputFile] = t.files.clean(result.Whole)
	switch {
	case err != nil:
		return err
	case result.ExitCode != 0:
		return commandFailure("the command", w.display(step.Sh), result)
	case result.Overflowed && (step.As != "" || t.files.handoff != ""):
		return fmt.Errorf("its output is larger than the limit of %d MiB for one that later steps use; write it to a file", tools.MaxWhole>>20)
	}
	if failure, err := w.verify(ctx); err != nil || failure != nil {
		return cmp.Or(err, failure)
	}
	output, wrote, err := t.files.writtenHandoff(ctx)
	if !wrote {
		output = result.Whole
	}
	if data != nil && err == nil {
		_, err = data.Parse(output)
	}
	t.setOutput(result.Whole, output)
	return err
}

// script turns a command of the record into the script that the user wrote,
// secrets included, which the caller is about to run.
func (w *workspace) script(template string) (string, error) {
	w.doing("$ " + trail.Title(w.display(template)))
	w.files.captured = nil
	var verify string
	if strings.Contains(template, "{verify}") {
		verify, _ = w.lookup("verify")
	}
	if !secrets.HasPlaceholder(template + verify) {
		return chains.ExpandShell(template, w.lookup)
	}
	unmask, err := w.runner.commandSecrets()
	if err != nil {
		return "", err
	}
	return chains.ExpandShell(unmask.Replace(template), func(name string) (string, bool) {
		if name == "verify" {
			return unmask.Replace(verify), true
		}
		return w.lookup(name)
	})
}

// display returns a command for a reader, never for a shell: with its short values in place.
func (w *workspace) display(template string) string {
	const longest = 500
	return w.runner.Models.Mask(chains.Expand(withoutEval(template), func(name string) (string, bool) {
		value, known := w.lookup(name)
		if len(value) > longest {
			value = "…"
		}
		if known && (name == chains.PathVariable || name == chains.DirVariable) { // an agent may copy the command
			value = chains.ShellWord(template, name, value)
		}
		return value, known
	}))
}

func withoutEval(template string) string {
	return strings.Replace(template, plan.RunVerify, "{verify}", 1)
}

// shell runs one of the chain's checks. A timeout of 0 is none.
func (w *workspace) shell(ctx context.Context, template string, timeout time.Duration) (tools.Outcome, error) {
	script, err := w.script(template)
	if err != nil {
		return tools.Outcome{}, err
	}
	w.files.trusted = true
	defer func() { w.files.trusted = false }()
	return w.files.tools.Shell(ctx, script, timeout)
}

// runChecks runs verify commands, and returns the failure of the first that fails.
func (w *workspace) runChecks(ctx context.Context, commands ...string) (failure, err error) {
	for _, command := range commands {
		run := w.runCheck
		if _, hasItem := w.lookup(chains.PathVariable); !hasItem && IsItemCheck(w.runner.Run.Chain, command) {
			run = w.checkItems
		}
		if failure, err := run(ctx, command); failure != nil || err != nil {
			return failure, err
		}
	}
	return nil, nil
}

func (w *workspace) runCheck(ctx context.Context, command string) (failure, err error) {
	result, err := w.shell(ctx, command, 0)
	if err != nil || result.ExitCode == 0 {
		return nil, err
	}
	return commandFailure("the check", w.display(command), result), nil
}

func commandFailure(what, command string, result tools.Outcome) error {
	text := fmt.Sprintf("%s `%s` failed with exit code %d\n%s", what, trail.Title(command), result.ExitCode, result.Output)
	return errors.New(strings.TrimSpace(text))
}
