package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

// These end the names of the local files that hold an answer, and who gave it, until it is committed.
const (
	choiceSuffix  = ".choice"
	speakerSuffix = ".choice-by"
)

// askUser asks until the answer names a candidate. With no answer the run pauses, and keeps the question.
func (p picker) askUser(ctx context.Context, question Question, survivors []trail.Step) (trail.Pick, error) {
	for again := question; p.ask != nil; {
		answer, err := p.ask(ctx, again)
		if err != nil {
			return trail.Pick{}, err
		}
		if strings.TrimSpace(answer) == "" {
			break
		}
		pick, err := readChoice(trail.User, answer, survivors)
		if err == nil {
			return pick, nil
		}
		again.Text, again.Candidates = err.Error(), nil
	}
	text := question.Text
	for _, c := range question.Candidates {
		text += fmt.Sprintf("\n%d. %s (%s): %s", c.Number, c.Step.ID, c.facts(), trail.Brief(c.Answer, 160))
	}
	first := question.Candidates[0]
	text += fmt.Sprintf("\nRead one with `%s`. Answer with its number and perhaps a reason, as in `git baton resume %s %d`.",
		first.ReadCommand(), p.runner.Run.ID.Short(), first.Number)
	return trail.Pick{}, step.Pause(step.QuestionPrefix + text)
}

// ReadCommand returns the command that prints the candidate's change, or its answer if it made none.
func (c Candidate) ReadCommand() string {
	run := trail.RunOf(c.Step.Commit).Short()
	if len(c.Changes) == 0 {
		return fmt.Sprintf("git baton show %s %s", run, c.Step.ID)
	}
	return fmt.Sprintf("git baton diff %s --step %s", run, c.Step.ID.Position())
}

// facts names the candidate's model, and the size of its change.
func (c Candidate) facts() string {
	var paths []string
	added, removed := 0, 0
	for _, change := range c.Changes {
		paths, added, removed = append(paths, change.Path), added+change.Added, removed+change.Removed
	}
	size := "no change"
	if len(paths) > 0 {
		size = fmt.Sprintf("+%d -%d in %s", added, removed, list.UpTo(3, paths))
	}
	return strings.TrimPrefix(c.Step.Model+", "+size, ", ")
}

// readChoice reads by's answer: a member's number, position or id, and then perhaps the reason.
func readChoice(by trail.Speaker, answer string, survivors []trail.Step) (trail.Pick, error) {
	answer = strings.TrimSpace(answer)
	name, reason := answer, ""
	if end := strings.IndexFunc(answer, unicode.IsSpace); end >= 0 {
		name, reason = answer[:end], strings.TrimSpace(answer[end:])
	}
	var choices []string
	for _, member := range survivors {
		choices = append(choices, fmt.Sprintf("%d (%s)", numberOf(member), member.ID))
	}
	winner := slices.IndexFunc(survivors, func(member trail.Step) bool { return isCalled(member, name) })
	// "1 or 2" and "1, 2" choose nothing.
	namesOnlyMembers := reason != "" && !slices.ContainsFunc(strings.Fields(reason), func(word string) bool {
		return word != "or" && word != "and" && !slices.ContainsFunc(survivors, func(member trail.Step) bool { return isCalled(member, word) })
	})
	if winner < 0 || namesOnlyMembers {
		return trail.Pick{}, fmt.Errorf("%q does not name one member; answer with one of %s, and perhaps a reason after it",
			trail.Title(answer), strings.Join(choices, ", "))
	}
	return trail.Pick{Winner: survivors[winner].ID, By: trail.Chooser(by.Name()), Reason: cmp.Or(reason, "No reason was given.")}, nil
}

func isCalled(member trail.Step, word string) bool {
	names := []string{strconv.Itoa(numberOf(member)), string(member.ID.Position()), string(member.ID)}
	return slices.Contains(names, strings.TrimRight(word, ".,:;"))
}

// choose stores by's answer to a paused group, which takes it when the run goes on.
func (x *Execution) choose(group chains.Position, by trail.Speaker, answer string) error {
	survivors := slices.DeleteFunc(x.Trail.Members(group), func(member trail.Step) bool { return !member.Finished() })
	if _, err := readChoice(by, answer, survivors); err != nil {
		return err
	}
	if err := trail.ReplaceLocal(x.Trail.LocalFile(group.ID(), speakerSuffix), []byte(by)); err != nil {
		return err
	}
	return trail.ReplaceLocal(x.Trail.LocalFile(group.ID(), choiceSuffix), []byte(x.engine.Models.Mask(answer)))
}
