package step

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitbaton/chains"
	"gitbaton/chains/findings"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// proofTimeout bounds one run of a test that is to prove a finding.
const proofTimeout = 2 * time.Minute

// sharedPrefix returns the start of a reviewer's message that the others of its
// group are sent too: all up to the end of the diff.
func (t *attempt) sharedPrefix(message string) string {
	const end = "\n</diff>"
	at := strings.Index(message, end)
	if !t.runner.Options.Review || at < 0 {
		return ""
	}
	return message[:at+len(end)]
}

// findingsHold ties a review's findings to the code, and sends them back once if
// one has no place there or its proof fails. What is still wrong after that stays
// a finding, since a fault that is badly described may be a fault all the same.
func (c *answerCheck) findingsHold(ctx context.Context) (string, error) {
	t, step := c.attempt, c.attempt.spec.Step
	if !t.runner.Options.Review || !chains.SameJSON(step.OutputSchema, findings.SchemaFor(step.Agent)) {
		return "", nil
	}
	answer, err := findings.Decode(step.Agent, c.output)
	if err != nil {
		return "", err
	}
	earlier, err := findings.Pending(t.run, t.id)
	if err != nil {
		return "", err
	}
	all := answer.Restore(earlier)
	if len(all) == 0 {
		return "", nil
	}
	faults, err := c.locateAndProve(ctx, all)
	if err != nil {
		return "", err
	}
	if len(faults) > 0 && earlier == nil {
		return prompt("review-misplaced.md", faults), findings.SavePending(t.run, t.id, all)
	}
	c.output, err = findings.WithFindings(c.output, all)
	return "", err
}

// locateAndProve corrects findings in place, and says what it could not confirm.
func (c *answerCheck) locateAndProve(ctx context.Context, all []findings.Finding) (faults []string, err error) {
	code, err := findings.CodeOf(c.attempt.run, c.files.clean)
	if err != nil {
		return nil, err
	}
	for i, said := range all {
		f, misplaced, err := code.Locate(said)
		if err != nil {
			return nil, err
		}
		unproved, err := c.rerun(ctx, f)
		if err != nil {
			return nil, err
		}
		if unproved != "" {
			f.Proof, f.Test = findings.Undecided, findings.Test{}
		}
		if wrong := cmp.Or(misplaced, unproved); wrong != "" {
			faults = append(faults, fmt.Sprintf("%q: %s", f.Title, wrong))
		}
		all[i] = f
	}
	return faults, nil
}

// rerun runs a finding's test, and says what is wrong if that does not bear out its proof.
func (c *answerCheck) rerun(ctx context.Context, f findings.Finding) (wrong string, err error) {
	if f.Proof != findings.Proved && f.Proof != findings.Disproved {
		return "", nil
	}
	captured, err := c.files.capture(ctx)
	if err != nil {
		return "", err
	}
	changes, err := c.attempt.run.Repo.Changes(c.files.given, captured.Tree)
	if err != nil {
		return "", err
	}
	edited := slices.DeleteFunc(slices.Clone(changes), func(change gitops.Change) bool { return !change.Old.Exists() })
	if len(edited) > 0 {
		return "its test says nothing about the change while these files are edited; restore them: " + list.Brief(list.Paths(edited)), nil
	}
	if f.Test.Command == "" || !slices.Contains(list.Paths(changes), findings.CleanPath(f.Test.Path)) {
		return "its test must name a new file that you wrote, and the command that runs it", nil
	}
	c.attempt.workspace.doing("$ " + trail.Title(c.files.clean(f.Test.Command)))
	c.files.captured = nil
	result, err := c.files.tools.Shell(ctx, f.Test.Command, proofTimeout)
	// From here on a code tells of a time-out, a missing program or a signal, and not of the test.
	const firstOfShell = 124
	switch {
	case err != nil:
		return "", err
	case result.ExitCode >= firstOfShell || (result.ExitCode == 0) == (f.Proof == findings.Proved):
		return fmt.Sprintf("it is marked %s, but its test exits with %d\n%s", f.Proof, result.ExitCode, c.files.clean(result.Output)), nil
	}
	return "", nil
}
