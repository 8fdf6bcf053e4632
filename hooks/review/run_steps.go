package review

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/findings"
	"gitbaton/chains/step"
)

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
		feedback, err = checkSilence(at, answer, output)
		return output, feedback, err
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
		unproved, err := confirm(ctx, at, code, f)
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

// checkSilence sends back an empty list that comes with words about a fault.
// An answer that drops findings with their reasons may well speak of them.
func checkSilence(at step.View, answer findings.Answer, output string) (feedback string, err error) {
	if len(answer.Dropped) > 0 {
		return "", nil
	}
	sentence := findings.Complaint(output, at.Beside)
	if sentence == "" {
		return "", nil
	}
	return at.SendBack(fmt.Errorf("%w: its list of findings is empty, but it also says %.200q. "+
		"List that if it is a fault of this change; otherwise give the empty list and no other words", chains.ErrAmbiguous, sentence))
}
