package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/source"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// VerdictLine returns the line of a commit's note that records a review's verdict.
func VerdictLine(verdict, chain, failOn string, run trail.ID, models []string) string {
	used := cmp.Or(strings.Join(models, " "), "none")
	return fmt.Sprintf("Review %s: chain %s, fail_on %s, run %s, models %s", verdict, chain, failOn, run, used)
}

// verdictRun matches the run in a [VerdictLine].
var verdictRun = source.Pattern(`(?m)^Review .*, run ([^,\s]+), models `)

// NotedRuns returns the runs whose verdicts a commit's note records.
func NotedRuns(repo *gitops.Repo, commit gitops.Hash) (ids []trail.ID, err error) {
	note, err := repo.Note(trail.NotesRef, commit)
	for _, match := range verdictRun().FindAllStringSubmatch(note, -1) {
		ids = append(ids, trail.ID(match[1]))
	}
	return ids, err
}

// ReviewStatus says how a complete review ended. That depends on fail_on and
// the dismissals, which the run does not hold, so the gate's note decides.
func ReviewStatus(repo *gitops.Repo, run *trail.Run) (status trail.Status, reason string, err error) {
	note, err := repo.Note(trail.NotesRef, gitops.ParseHash(run.Base))
	if err != nil {
		return "", "", fmt.Errorf("read the verdict of run %s: %w", run.ID, err)
	}
	for _, line := range slices.Backward(strings.Split(note, "\n")) {
		if strings.HasPrefix(line, "Review ") && strings.Contains(line, ", run "+string(run.ID)+",") {
			if strings.HasPrefix(line, "Review "+string(trail.Blocked)) {
				return trail.Blocked, "", nil
			}
			return trail.Done, "", nil
		}
	}
	// With no note, as when the run was resumed by hand, the default fail_on serves.
	found, unreadable := Read(run)
	switch {
	case unreadable != nil:
		return trail.Failed, unreadable.Error(), nil //nolint:nilerr // it is the run that failed
	case len(found) > 0 && SeverityRank(found[0].Severity) >= SeverityRank("high"):
		return trail.Blocked, "", nil
	}
	return trail.Done, "", nil
}
