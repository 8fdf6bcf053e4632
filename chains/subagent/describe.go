package subagent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// The bounds of a result, which stays in the caller's context for good.
const (
	longestAnswer = 8 << 10  // a run's answer
	longestText   = 24 << 10 // what was asked for by name: a diff, a step, a definition
	mostLines     = 12       // of files, steps or warnings
)

// describeRun gives a run's answer, its id, its diffstat and the next call.
func (c *call) describeRun(ctx context.Context, run *trail.Run, summary trail.Summary) (string, error) {
	questions, err := engine.Questions(run)
	if err != nil {
		return "", err
	}
	if summary.Status == trail.Running {
		questions = nil // it can take no answer before it has paused
	}
	c.details.Run, c.details.Questions = &summary, questions
	var text strings.Builder
	if summary.Status == trail.Done && summary.Output != "" {
		fmt.Fprintf(&text, "%s\n\n", cut(summary.Output, longestAnswer, "git baton show "+string(run.ID)))
	}
	cost := "cost unknown"
	if summary.Usage.Cost != nil {
		cost = fmt.Sprintf("$%.4f", *summary.Usage.Cost)
	}
	fmt.Fprintf(&text, "Run %s: %s, %s\n%s", run.ID, summary.Status, cost, stepLines(summary))
	for _, question := range questions {
		fmt.Fprintf(&text, "%s asks: %s\n", question.Step, cut(strings.TrimSpace(question.Text), longestAnswer, "git baton status "+string(run.ID)))
	}
	if summary.Error != nil && len(questions) == 0 {
		fmt.Fprintf(&text, "%s\n", *summary.Error)
	}
	changes, err := run.DiffStat(ctx)
	landed := false
	if err == nil && len(changes) > 0 && summary.Status == trail.Done {
		landed, err = run.Landed(ctx)
	}
	text.WriteString(changeLines(changes))
	if names := run.Handoffs(); len(names) > 0 {
		fmt.Fprintf(&text, "Handoffs: %s (git baton show %s FILE)\n", trail.Some(names), run.ID.Short())
	}
	switch {
	case summary.Status == trail.Running:
		text.WriteString("Next: action status with wait, steer or stop.\n")
	case len(questions) > 0:
		fmt.Fprintf(&text, `Next: {"action":"reply","id":%q,"step":%q,"message":"…"}`+"\n", run.ID, questions[0].Step)
	case engine.HigherCap(summary) != "":
		text.WriteString("Next: tell the user. A higher cap is theirs alone to give, with that command in their own terminal.\n")
	case summary.Status != trail.Done:
		text.WriteString("Next: action resume; no finished step runs again.\n")
	case len(changes) > 0 && !landed:
		text.WriteString("The user's files do not have this yet. Next: action diff, or land if they ask.\n")
	}
	return text.String(), err
}

// stepLines names the steps: in one line those that are done, and the others
// with what they are doing.
func stepLines(run trail.Summary) string {
	var done, others []string
	for _, step := range run.Steps {
		if step.Status == trail.Done {
			done = append(done, string(step.ID))
		} else {
			others = append(others, strings.TrimSpace(fmt.Sprintf("%s: %s %s", step.ID, step.Status, step.Doing)))
		}
	}
	if len(done) > 0 {
		others = append([]string{"Done: " + strings.Join(few(done), ", ")}, others...)
	}
	return lines(few(others))
}

func changeLines(changes []gitops.FileStat) string {
	list := make([]string, len(changes))
	for i, file := range changes {
		list[i] = fmt.Sprintf("Changed %q +%d -%d", file.Path, file.Added, file.Removed)
	}
	return lines(few(list))
}

func warningLines(warnings []string) string {
	list := make([]string, len(warnings))
	for i, warning := range warnings {
		list[i] = "Warning: " + warning
	}
	return lines(few(list))
}

// describePlan says what a run would do, and how to have it done.
func (c *call) describePlan(plan *engine.Plan) string {
	const briefTask = 300
	preview := plan.Preview()
	c.details.Plan = &preview
	list := []string{fmt.Sprintf("Plan of %s, from %.7s for %s. Nothing has run.", preview.Name, preview.Base, cmp.Or(preview.Branch, "HEAD"))}
	for _, step := range preview.Steps {
		var facts []string
		for _, fact := range [][2]string{{"model", step.Model}, {"thinking", step.Thinking}, {"reads", strings.Join(step.Reads, "+")}, {"output", step.Output}} {
			if fact[1] != "" {
				facts = append(facts, fact[0]+"="+fact[1])
			}
		}
		list = append(list, fmt.Sprintf("%s [%s] %s", step.ID, strings.Join(facts, ", "), trail.Brief(step.Task, briefTask)))
	}
	for _, approval := range plan.Approvals {
		list = append(list, "It needs the user's approval (`git baton trust`) to "+approval.What)
	}
	next := "Show this to the user. To run it, make the same call with clarify false, and any changes in edits."
	if c.DryRun {
		next = "The user asked for a dry run: show them this, and stop."
	}
	return lines(list) + warningLines(preview.Warnings) + next
}

// few shortens a long list, and says by how much.
func few(list []string) []string {
	if len(list) <= mostLines {
		return list
	}
	return append(list[:mostLines:mostLines], fmt.Sprintf("and %d more", len(list)-mostLines))
}

func lines(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return strings.Join(list, "\n") + "\n"
}

// cut keeps the start of a long text, and names the command that prints it all.
func cut(text string, limit int, command string) string {
	if len(text) <= limit {
		return text
	}
	kept := strings.ToValidUTF8(text[:limit], "")
	return fmt.Sprintf("%s\n[%d more bytes; `%s` has the whole]", kept, len(text)-len(kept), command)
}
