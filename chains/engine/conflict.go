package engine

import (
	"gitbaton/chains/list"
	"gitbaton/chains/merge"

	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

const resolverAgent = "baton.resolver"

func resolverPosition(group assignment, number int) chains.Position {
	return group.position.In(chains.Merging, number)
}

// resolver returns what resolves the conflicts of the group at a's position:
// an agent, or else the user.
func (x *Execution) resolver(group assignment, policy chains.OnConflict) merge.Resolver {
	return func(ctx context.Context, conflict merge.Conflict) (trail.Step, error) {
		a := assignment{
			position: resolverPosition(group, conflict.Number), base: group.base, depth: group.depth,
			conflict: &conflict, step: &chains.Step{Agent: resolverAgent, Label: "Resolve " + list.Brief(conflict.Names())},
		}
		if conflict.Clean() {
			a.step.Label = "Make the merge pass its checks"
		}
		if done, _ := x.Trail.Step(a.id()); done.Finished() {
			return done, nil
		}
		if step, offered, err := x.takeFromUser(ctx, a); offered || err != nil {
			return step, err
		}
		problem, task := "conflict in "+list.Brief(conflict.Names())+unmarkedMessages(&conflict), "conflict.md"
		if conflict.Clean() {
			failure, err := conflict.Check(ctx, conflict.Tree)
			if failure == nil {
				return trail.Step{}, err
			}
			problem, task = failure.Error(), "broken.md"
			conflict.Messages = []string{problem}
		}
		if policy == chains.Resolve {
			step, err := x.resolveByAgent(ctx, a, task)
			// Only a failure is the user's to take over.
			if err == nil || ctx.Err() != nil || step.Status == trail.Paused {
				return step, err
			}
			// A parent can divide its children's work anew, but cannot decide for a person.
			if group.parent != nil && !refersToUser(step.Error) {
				return step, err
			}
			problem += unsettled + err.Error()
		}
		return trail.Step{}, x.giveToUser(ctx, a, problem)
	}
}

// unsettled leads from a conflict to why its resolver failed.
const unsettled = "\nThe resolver could not settle it: "

// unmarkedMessages returns, a line each, git's words for the first few
// conflicts that markers do not explain.
func unmarkedMessages(conflict *merge.Conflict) (lines string) {
	const most = 5
	messages := slices.DeleteFunc(slices.Clone(conflict.Messages), func(m string) bool { return strings.HasPrefix(m, "CONFLICT (content)") })
	for _, message := range messages[:min(len(messages), most)] {
		lines += "\n" + message
	}
	return lines
}

func (x *Execution) resolveByAgent(ctx context.Context, a assignment, task string) (trail.Step, error) {
	type side struct {
		Step chains.StepID
		Task string
	}
	var sides []side
	conflict := a.conflict
	for _, step := range conflictParents(conflict) {
		if step.Agent == resolverAgent {
			continue
		}
		involved, err := x.involved(a, step)
		if err != nil {
			return trail.Step{}, err
		}
		if !involved && step.ID != conflict.Member.ID && len(conflict.Earlier) > 1 {
			continue
		}
		asked, err := x.Trail.StepText(step, trail.TaskFile)
		if err != nil {
			return trail.Step{}, err
		}
		sides = append(sides, side{step.ID, asked})
		// The members' model is known to work, where there may be no default.
		a.step.Model = cmp.Or(step.Model, a.step.Model)
	}
	a.step.Task = prompt(task, struct {
		Files    string
		Messages []string
		Earlier  []side
		Later    side
	}{strings.Join(conflict.Conflicts, ", "), conflict.Messages, sides[:len(sides)-1], sides[len(sides)-1]})
	unpin, err := x.Trail.Pin(trail.Step{ID: a.id(), Agent: resolverAgent}, a.base, conflict.Tree)
	if err != nil {
		return trail.Step{}, err
	}
	defer unpin()
	return x.perform(ctx, a)
}

// involved reports whether a member changed one of the conflicted files. Where
// there are none, any member may be the cause.
func (x *Execution) involved(a assignment, member trail.Step) (bool, error) {
	if len(a.conflict.Conflicts) == 0 {
		return true, nil
	}
	changes, err := x.Repo.Changes(a.base.Tree, member.Commit.Tree)
	return slices.ContainsFunc(changes, func(c gitops.Change) bool { return slices.Contains(a.conflict.Conflicts, c.Path) }), err
}

// conflictParents returns the steps that a resolution merges.
func conflictParents(conflict *merge.Conflict) []trail.Step {
	return append(slices.Clone(conflict.Earlier), conflict.Member)
}

var (
	// referralPattern finds the words with which a resolver hands a conflict to
	// the user, and noReferralPattern those with which it says that it does not.
	referralPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + referral) })

	noReferralPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?im)\b(nothing|no)( \w+){0,3} an? ` + referral + `|\bno ` + referral + `|` + referral + `\W*(nothing|none|n/a)\W*$`)
	})
)

const referral = `\b(person|human) (must|should|needs to|has to|will have to) (decide|choose)`

// refersToUser reports whether a resolver's answer says that a person must decide.
func refersToUser(answer string) bool {
	return referralPattern().MatchString(noReferralPattern().ReplaceAllString(answer, ""))
}

// resolved is the judge's test of a resolver. When it gives up, the user is
// told what the resolver said.
func (j *judge) resolved(ctx context.Context, answer string) (string, error) {
	if j.conflict == nil {
		return "", nil
	}
	if refersToUser(answer) {
		return "", errors.New(strings.TrimSpace(answer))
	}
	feedback, err := j.testResolution(ctx, answer)
	if err != nil {
		return "", fmt.Errorf("%w\nIt said: %s", err, strings.TrimSpace(answer))
	}
	return feedback, nil
}

func (j *judge) testResolution(ctx context.Context, answer string) (feedback string, err error) {
	captured, err := j.capture(ctx)
	if err != nil {
		return "", err
	}
	marked, untouched, err := j.remains(j.conflict, captured.Tree)
	if err != nil {
		return "", err
	}
	if len(marked) > 0 {
		if j.unresolved++; j.unresolved > corrections {
			return "", fmt.Errorf("conflict markers remain in %s", list.Brief(marked))
		}
		return prompt("unresolved.md", list.Brief(marked)), nil
	}
	if len(untouched) > 0 {
		if feedback, err := j.excuse(answer, prompt("unmarked.md", list.Brief(untouched))); feedback != "" || err != nil {
			return feedback, err
		}
	}
	// The checks are given what the resolver has installed.
	if err := j.sealDependencies(ctx); err != nil {
		return "", err
	}
	failure, err := j.conflict.Check(ctx, captured.Tree)
	if failure == nil {
		return "", err
	}
	if j.failedChecks++; j.failedChecks > j.step.Tries() {
		return "", failure
	}
	return prompt("unverified.md", failure.Error()), nil
}
