package review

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
	"gitbaton/chains/step"
	"gitbaton/gitops"
)

// proofTimeout bounds one run of a test that is to prove a finding.
const proofTimeout = 2 * time.Minute

// Steps is what the gate adds to the steps of its runs.
type Steps struct{}

// SharedPrefix returns the start of a reviewer's message that the others of its
// group are sent too: all up to the end of the diff.
func (Steps) SharedPrefix(message string) string {
	const end = "\n</diff>"
	at := strings.Index(message, end)
	if at < 0 {
		return ""
	}
	return message[:at+len(end)]
}

// Check ties a step's findings to the code, and sends them back once if one has no
// place there or its proof fails. What is still wrong after that stays a finding,
// since a fault that is badly described may be a fault all the same.
func (Steps) Check(ctx context.Context, at step.View, output string) (kept, feedback string, err error) {
	if !chains.SameJSON(at.Step.OutputSchema, findings.SchemaFor(at.Step.Agent)) {
		return output, "", nil
	}
	answer, err := findings.Decode(at.Step.Agent, output)
	if err != nil {
		return "", "", err
	}
	earlier, err := findings.Pending(at.Run, at.ID)
	if err != nil {
		return "", "", err
	}
	all := answer.Restore(earlier)
	if len(all) == 0 {
		return output, "", nil
	}
	faults, err := locateAndProve(ctx, at, all)
	if err != nil {
		return "", "", err
	}
	if len(faults) > 0 && earlier == nil {
		return "", prompt("misplaced.md", faults), findings.SavePending(at.Run, at.ID, all)
	}
	kept, err = findings.WithFindings(output, all)
	return kept, "", err
}

// locateAndProve corrects findings in place, and says what it could not confirm.
func locateAndProve(ctx context.Context, at step.View, all []findings.Finding) (faults []string, err error) {
	code, err := findings.CodeOf(at.Run, at.Mask)
	if err != nil {
		return nil, err
	}
	for i, said := range all {
		f, misplaced, err := code.Locate(said)
		if err != nil {
			return nil, err
		}
		unproved, err := rerun(ctx, at, f)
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
func rerun(ctx context.Context, at step.View, f findings.Finding) (wrong string, err error) {
	if f.Proof != findings.Proved && f.Proof != findings.Disproved {
		return "", nil
	}
	changes, err := at.Changes(ctx)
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
	result, err := at.Shell(ctx, f.Test.Command, proofTimeout)
	// From here on a code tells of a time-out, a missing program or a signal, and not of the test.
	const firstOfShell = 124
	switch {
	case err != nil:
		return "", err
	case result.ExitCode >= firstOfShell || (result.ExitCode == 0) == (f.Proof == findings.Proved):
		return fmt.Sprintf("it is marked %s, but its test exits with %d\n%s", f.Proof, result.ExitCode, at.Mask(result.Output)), nil
	}
	return "", nil
}
