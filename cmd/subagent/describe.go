package subagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/land"
	"gitbaton/chains/plan"
	"gitbaton/chains/share"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
	"gitbaton/gitops"
)

// The bounds of a result, which stays in the caller's context for good.
const (
	longestAnswer = 8 << 10  // a run's answer
	longestText   = 24 << 10 // what was asked for by name: a diff, a step, a definition
	mostLines     = 12       // of files, steps or warnings
)

// describeResult says what came of starting or resuming a run. A run that
// failed is an error, with the same text.
func (c *call) describeResult(ctx context.Context, result app.Result, output *runOutput, err error) (string, error) {
	command := "trust"
	if result.Refused != "" {
		command = "resume " + string(result.Refused)
	} else if goesOn(c.args.Action) {
		command = c.args.Action
	}
	err = theirsToApprove(err, command)
	if result.Run == nil {
		return "", err
	}
	c.details.ran = true
	var landing string
	if result.Landing != nil {
		landing, err = c.describeLanding(result.Run.ID, *result.Landing, output.hooks.String(), err)
	}
	text, readErr := c.describeRun(context.WithoutCancel(ctx), result.RunState)
	text += landing + warningLines(slices.Concat(result.Warnings, output.warnings))
	if err != nil || readErr != nil || result.Summary.Status == trail.Failed && !result.Background {
		return "", errors.Join(errors.New(strings.TrimSpace(text)), err, readErr)
	}
	return text, nil
}

// theirsToApprove adds to the error of a missing approval the command that gives it.
func theirsToApprove(err error, command string) error {
	if !errors.As(err, new(unapprovedError)) {
		return err
	}
	return fmt.Errorf("%w\nThat is theirs alone to give, with `git baton %s` in their own terminal", err, command)
}

// describeLanding says how a run landed, or adds to err what the user's hooks printed.
func (c *call) describeLanding(id trail.ID, landed land.Result, hookOutput string, err error) (string, error) {
	const undo = "`git baton undo` takes it back.\n"
	c.details.triedLanding, c.details.landed = true, err == nil
	branch := cmp.Or(landed.Branch, "HEAD")
	switch {
	case err != nil && hookOutput != "":
		return "", errors.Join(err, errors.New(cut(hookOutput, longestAnswer, "git baton land "+string(id))))
	case err != nil:
		return "", err
	case landed.Method == land.Already:
		return fmt.Sprintf("Run %s has already landed on %s; nothing changed.\n", id, branch), nil
	case landed.Method == land.Split:
		var branches []string
		for _, part := range landed.Parts {
			branches = append(branches, part.Branch+": "+part.Subject)
		}
		return fmt.Sprintf("Split %s into branches from %s, which has not moved:\n%s%s%s", id, branch, lines(shorten(branches)), landingNotes(landed), undo), nil
	case landed.Method == land.Uncommitted:
		return fmt.Sprintf("Applied %s to the user's files and left it uncommitted: it builds on their uncommitted changes to %s. %s%s",
			id, trail.ShortList(landed.Overlap), landingNotes(landed), undo), nil
	}
	return fmt.Sprintf("Landed %s on %s (%s, %.7s). %s%s", id, branch, landed.Method, landed.Commit, landingNotes(landed), undo), nil
}

func landingNotes(landed land.Result) (notes string) {
	if landed.Step != "" {
		notes += fmt.Sprintf("It is the work of %s, without the steps after its group. ", landed.Step)
	}
	if len(landed.Left) > 0 {
		notes += "Not landed: " + trail.ShortList(landed.Left) + ". "
	}
	if len(landed.Missing) > 0 {
		notes += "It lacks these items, which failed: " + trail.ShortList(trail.ItemsOf(landed.Missing)) + ". "
	}
	if len(landed.Private) > 0 {
		notes += "It is one commit, because its record tells of the user's uncommitted work in " + trail.ShortList(landed.Private) + ". "
	}
	if landed.Shortened {
		notes += "A quotation of uncommitted work was left out of the commit message. "
	}
	if landed.ResolvedBy != "" {
		notes += fmt.Sprintf("%s merged it with the branch. ", landed.ResolvedBy)
	}
	switch landed.Check {
	case land.Passed:
		notes += "Its checks passed on the result. "
	case land.Skipped:
		notes += "Its checks have not seen the result. "
	}
	return notes
}

// describeRun gives a run's answer, its id, its diffstat and the next call.
func (c *call) describeRun(ctx context.Context, state app.RunState) (string, error) {
	run, summary := state.Run, state.Summary
	pending, err := state.Pending(ctx)
	questions, changes := pending.Questions, pending.Changes
	if summary.Status == trail.Running {
		questions = nil // it can take no answer before it has paused
	}
	c.details.Run, c.details.Questions, c.details.Approval = &summary, questions, pending.Approval
	var text strings.Builder
	if summary.Status.HasResult() && summary.Output != "" {
		fmt.Fprintf(&text, "%s\n\n", cut(summary.Output, longestAnswer, "git baton show "+string(run.ID)))
	}
	cost := "cost unknown"
	if summary.Usage.Cost != nil {
		cost = fmt.Sprintf("$%.4f", *summary.Usage.Cost)
	} else if summary.Usage.Plan {
		cost = fmt.Sprintf("%d tokens on the user's plan", summary.Usage.InputTokens+summary.Usage.OutputTokens)
	}
	fmt.Fprintf(&text, "Run %s: %s, %s\n%s%s", run.ID, summary.Status, cost, stepLines(summary)+shardLines(summary), judgementLines(summary))
	if approval := pending.Approval; approval != nil {
		whole := fmt.Sprintf("git baton show %s %s", run.ID, approval.Step)
		fmt.Fprintf(&text, "The user is to approve %s of %s:\n%s\n", cmp.Or(approval.Handoff, "the answer"), approval.Step, cut(approval.Text, longestText, whole))
	}
	for _, question := range questions {
		fmt.Fprintf(&text, "%s asks: %s\n", question.Step, cut(strings.TrimSpace(question.Text), longestAnswer, "git baton status "+string(run.ID)))
	}
	if summary.Error != nil && len(questions) == 0 && pending.Approval == nil {
		fmt.Fprintf(&text, "%s\n", *summary.Error)
	}
	text.WriteString(sampleLines(summary.Sample))
	landed, landedErr := state.Landed(ctx, pending)
	text.WriteString(changeLines(changes))
	if names := audit.Handoffs(run); len(names) > 0 {
		fmt.Fprintf(&text, "Handoffs: %s (git baton show %s FILE)\n", trail.ShortList(names), run.ID.Short())
	}
	switch {
	case summary.Status == trail.Running:
		text.WriteString("Next: action status with wait, steer or stop.\n")
	case summary.Work == audit.Followed:
		fmt.Fprintf(&text, "Run %s goes on from it; act on that one.\n", summary.FollowedBy[0])
	case summary.Sample != nil:
		text.WriteString("Next: show the user these changes and the cost, and wait. If they agree: action resume, with any correction for the rest as message. " +
			"To do the sample again with a correction: action continue.\n")
	case summary.Status == trail.Incomplete && !summary.HeldBack:
		fmt.Fprintf(&text, "Tell the user what is lacking. Next: action continue on %s retries only those items, with or without a message; land takes the rest, if they ask.\n",
			trail.ToRetry(run.ID, summary.Missing).Short())
	case pending.Approval != nil:
		fmt.Fprintf(&text, "Next: show the user this, and wait. If they approve: action resume, and any text of theirs in with. "+
			"If they want it done again: action continue, with step %q and their message.\n", pending.Approval.Step)
	case len(questions) > 0 && questions[0].FanOut != "":
		text.WriteString("Next: action resume with a message answers every item, also those yet to start; action reply with step answers one.\n")
	case len(questions) > 0:
		fmt.Fprintf(&text, `Next: {"action":"reply","id":%q,"step":%q,"message":"…"}`+"\n", run.ID, questions[0].Step)
	case engine.HigherCap(summary) == "" && slices.ContainsFunc(summary.Shards, share.Progress.Open):
		text.WriteString("Next: tell the user, whose machines run those commands. Then action resume takes in what they have pushed.\n")
	case engine.HigherCap(summary) != "":
		text.WriteString("Next: tell the user. A higher cap is theirs alone to give, with that command in their own terminal.\n")
	case !summary.Status.HasResult():
		text.WriteString("Next: action resume; no finished step runs again. A message corrects the step that stopped.\n")
	case summary.HeldBack && !landed:
		text.WriteString("It cannot land as it is. Next: tell the user, or action continue with what to mend.\n")
	case len(changes) > 0 && !landed:
		text.WriteString("The user's files do not have this yet. Next: action diff, continue, or land if they ask.\n")
	}
	return text.String(), errors.Join(err, landedErr)
}

// stepLines names the steps: in one line those that are done, and the others
// with what they are doing.
func stepLines(run audit.Summary) string {
	var done, others []string
	for _, step := range run.Steps {
		switch {
		case step.NotPicked:
			others = append(others, string(step.ID)+": not picked; diff, redo and land take it as step")
		case step.Status == trail.Done:
			done = append(done, string(step.ID))
		default:
			others = append(others, strings.TrimSpace(fmt.Sprintf("%s: %s %s", step.ID, step.Status, step.Doing)))
		}
	}
	if len(done) > 0 {
		others = append([]string{"Done: " + strings.Join(shorten(done), ", ")}, others...)
	}
	return lines(shorten(others))
}

// sampleLines gives the changes of a fan-out's first items.
func sampleLines(sample *trail.Sample) string {
	if sample == nil {
		return ""
	}
	var list []string
	for _, item := range sample.Steps {
		list = append(list, fmt.Sprintf("%s (%s): %s", item.Item, item.Step, item.Status), cmp.Or(item.Error, item.Patch, item.Answer))
	}
	return cut(lines(list), longestText, "git baton status")
}

// shardLines says how far each shard is, with the command of each that has items left.
func shardLines(run audit.Summary) string {
	list := make([]string, len(run.Shards))
	for i, shard := range run.Shards {
		list[i] = fmt.Sprintf("Shard %s: %s, %d of %d items done", shard.Shard, shard.Status, shard.Done, shard.Items)
		if shard.Open() {
			list[i] += " (" + shard.Command + ")"
		}
	}
	return lines(shorten(list))
}

// judgementLines gives a run's parent, its picks and the verdict on it.
func judgementLines(run audit.Summary) string {
	var list []string
	if run.Parent != nil {
		list = append(list, fmt.Sprintf("It goes on from %s; diff and land cover both.", run.Parent.Run))
	}
	for _, pick := range run.Picks {
		list = append(list, fmt.Sprintf("Picked %s (by %s): %s", pick.Winner, pick.By, pick.Reason))
	}
	if run.Verdict != nil {
		list = append(list, fmt.Sprintf("Verdict of %s: %s", run.VerdictStep, *run.Verdict))
	}
	return lines(list)
}

func changeLines(changes []gitops.FileStat) string {
	list := make([]string, len(changes))
	for i, file := range changes {
		list[i] = fmt.Sprintf("Changed %q +%d -%d", file.Path, file.Added, file.Removed)
	}
	return lines(shorten(list))
}

func warningLines(warnings []string) string {
	list := make([]string, len(warnings))
	for i, warning := range warnings {
		list[i] = "Warning: " + warning
	}
	return lines(shorten(list))
}

// describePlan says what a run would do, and how to have it done.
func (c *call) describePlan(planned *plan.Plan) string {
	const briefTask = 300
	preview := planned.Preview()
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
	for _, approval := range planned.Approvals {
		list = append(list, "It needs the user's approval (`git baton trust`) to "+approval.What)
	}
	next := "Show this to the user. To run it, make the same call with clarify false, and any changes in edits."
	if c.supervisor.Defaults.DryRun {
		next = "The user asked for a dry run: show them this, and stop."
	}
	return lines(list) + warningLines(preview.Warnings) + next
}

// shorten shortens a long list, and says by how much.
func shorten(list []string) []string {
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
