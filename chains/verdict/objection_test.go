package verdict

import (
	"errors"
	"testing"
)

func TestCheckNoObjection(t *testing.T) {
	for want, texts := range map[bool][]string{
		true: {
			"This must not be merged: it deletes user data", "I read it. The change should **not** be merged.", "**DO NOT MERGE**",
			"It drops the table, so it can’t land.", "Don't merge this until the test passes.", "- This is not ready to merge.",
			"I cannot approve this change.", "Summary: this patch isn't safe to ship", "Do not merge — it leaks",
			"## Findings\n1. **Critical** `db.go:12`: the table is dropped", "- [critical] Data loss in a/b.go:3", "critical, db.go:12, it leaks",
			"| critical | db.go:12 | leak |", "Severity: critical (db.go:12)", "### Critical - db.go:12 leaks, and can be fixed by a lock",
			"- critical: db.go:12 leaks. Not fixed.",
		},
		false: {
			"", "Looks good.", "Nothing here should block the merge.", "I see no reason why this should not be merged.",
			"The two lists must not be merged.", "Do not merge the two maps: keep both.", "If it conflicts, it cannot be merged, and the code says so.",
			"It does not block.", "The label reads \"Stop. Do not merge.\"", "> This must not be merged", "```\nDo not merge\n```",
			"I reject the idea that this is slow.", "No critical findings.", "Critical: none", "- Critical: none. See db.go:12 for a nit.",
			"Critical path in db.go:12 is covered.", "Critical-path code in db.go:12 is covered.", "- critical, db.go:12: a leak (fixed)",
			"- low, db.go:12: not critical", "{\n\"critical\": \"db.go:12\"\n}",
		},
	} {
		for _, text := range texts {
			if err := CheckNoObjection(text); errors.Is(err, ErrAmbiguous) != want {
				t.Errorf("CheckNoObjection(%q) = %v; want an objection: %v", text, err, want)
			}
		}
	}
}
