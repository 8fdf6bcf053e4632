package trail

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gitbaton/gitops"
)

// Blocked is the state of a review that has run to its end and did not pass.
const Blocked Status = "blocked"

// VerdictLine returns the line of a commit's note that records a review's verdict.
func VerdictLine(verdict, chain, failOn string, run ID, models []string) string {
	return fmt.Sprintf("Review %s: chain %s, fail_on %s, run %s, models %s", verdict, chain, failOn, run, cmp.Or(strings.Join(models, " "), "none"))
}

// reviewStanding says how a complete review ended. That depends on fail_on and
// the dismissals, which the run does not hold, so the gate's note decides.
func (r *Run) reviewStanding() (status Status, reason string, err error) {
	note, err := r.repo.Note(NotesRef, gitops.ParseHash(r.Base))
	if err != nil {
		return "", "", err
	}
	for _, line := range slices.Backward(strings.Split(note, "\n")) {
		if strings.HasPrefix(line, "Review ") && strings.Contains(line, ", run "+string(r.ID)+",") {
			if strings.HasPrefix(line, "Review "+string(Blocked)) {
				return Blocked, "", nil
			}
			return Done, "", nil
		}
	}
	// With no note, as when the run was resumed by hand, the default fail_on serves.
	findings, unreadable := r.Findings()
	switch {
	case unreadable != nil:
		return Failed, unreadable.Error(), nil //nolint:nilerr // it is the run that failed
	case len(findings) > 0 && Gravity(findings[0].Severity) >= Gravity("high"):
		return Blocked, "", nil
	}
	return Done, "", nil
}
