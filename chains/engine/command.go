package engine

import (
	"gitbaton/chains/plan"

	"context"
	"fmt"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// command carries out an sh step.
func (t *attempt) command(ctx context.Context) error {
	if err := t.open(ctx, agents.Prompt{}); err != nil {
		return err
	}
	script, err := t.script(t.step.Sh)
	if err != nil {
		return err
	}
	data := t.data()
	if data != nil {
		script = fmt.Sprintf(quietUnlessFailing, script)
	}
	result, err := t.workspace.Transcribe(ctx, script)
	t.work.Files[trail.OutputFile] = t.clean(result.Whole)
	switch {
	case err != nil:
		return err
	case result.ExitCode != 0:
		return commandFailure("the command", t.inWords(t.step.Sh), result)
	case result.Overflowed && (t.step.As != "" || t.handoffOf(t.step) != ""):
		return fmt.Errorf("its output is larger than the limit of %d MiB for one that later steps use; write it to a file", tools.MaxWhole>>20)
	}
	if failure, err := t.verify(ctx); err != nil {
		return err
	} else if failure != nil {
		return failure
	}
	output, wrote, err := t.writtenHandoff(ctx)
	if !wrote {
		output = result.Whole
	}
	if data != nil && err == nil {
		_, err = data.Parse(output)
	}
	t.finish(result.Whole, output)
	return err
}

// quietUnlessFailing keeps a command's stderr out of an output that is read as data.
const quietUnlessFailing = "(%s\n) 2>\"$TMPDIR/stderr\"; status=$?; [ $status = 0 ] || cat \"$TMPDIR/stderr\"; exit $status"

// script readies one of the chain's own commands to be run in the worktree.
func (t *attempt) script(template string) (string, error) {
	t.doing("$ " + trail.Title(t.inWords(template)))
	t.files.captured = nil
	return t.expandCommand(template)
}

// inWords returns a command for a reader, never for a shell: with its short
// values in place.
func (t *attempt) inWords(template string) string {
	const longest = 500
	return t.Models.Mask(chains.Expand(withoutEval(template), func(name string) (string, bool) {
		value, known := t.lookup(name)
		return value, known && len(value) <= longest
	}))
}

func withoutEval(template string) string {
	return strings.Replace(template, plan.RunVerify, "{verify}", 1)
}

// runChecks runs the step's verify commands, and returns the first that fails.
func (t *attempt) runChecks(ctx context.Context) (failure, err error) {
	for _, command := range t.step.Verify {
		script, err := t.script(command)
		if err != nil {
			return nil, err
		}
		result, err := t.workspace.Shell(ctx, script, 0)
		if err != nil {
			return nil, err
		}
		if result.ExitCode != 0 {
			return commandFailure("the check", t.inWords(command), result), nil
		}
	}
	return nil, nil
}

func commandFailure(what, command string, result tools.Outcome) error {
	text := fmt.Sprintf("%s `%s` failed with exit code %d\n%s", what, trail.Title(command), result.ExitCode, result.Output)
	return fmt.Errorf("%s", strings.TrimSpace(text))
}
