package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// corrections is how often a bad answer is sent back before the step fails.
const corrections = 2

// judge decides whether an agent's final answer ends its step. Each of its
// tests returns feedback for the model, or an error once it has no tries left.
type judge struct {
	*attempt
	data   *chains.Data
	steer  func() []string
	memory *agents.SharedMemory

	// answer is the last answer, and output the step's output once that is accepted.
	answer, output string
	// beside is what else the model gave with the output.
	beside []string
	// reminded says that this attempt has been told to make its change.
	reminded bool

	badAnswers, failedChecks, unresolved int
}

// checkReply judges a reply that has no calls, or one that calls structured_output.
func (j *judge) checkReply(ctx context.Context, reply models.Message) (string, error) {
	if steered := j.steer(); len(steered) > 0 {
		return strings.Join(steered, "\n\n"), nil
	}
	j.work.Unchanged = ""
	if feedback, err := j.takeOutput(ctx, reply); feedback != "" || err != nil {
		return feedback, err
	}
	// Files that the commit will lack can come from the agent, and from its verify.
	tests := []func(context.Context, string) (string, error){j.resolved, j.leftOut, j.changed, j.wellFormed, j.verified, j.leftOut}
	for _, test := range tests {
		if feedback, err := test(ctx, j.answer); feedback != "" || err != nil {
			return feedback, err
		}
	}
	return "", nil
}

// changed is the completion guard.
func (j *judge) changed(ctx context.Context, answer string) (string, error) {
	if !j.role.Agent.Guarded() {
		return "", nil
	}
	changed, err := j.changedAnything(ctx)
	if err != nil || changed {
		return "", err
	}
	return j.excuse(answer, prompt("unchanged.md", nil))
}

// excuse deals with an agent that left alone what it was to change: it may say
// why, and is reminded of that once.
func (j *judge) excuse(answer, reminder string) (string, error) {
	const phrase = "no change needed:"
	first, err := os.ReadFile(j.firstAnswer())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for line := range strings.Lines(answer) {
		line = strings.TrimLeft(line, "*_`#> \t")
		if len(line) > len(phrase) && strings.EqualFold(line[:len(phrase)], phrase) {
			if j.work.Unchanged = j.clean(strings.Trim(line[len(phrase):], "*_` \t\n")); j.work.Unchanged != "" {
				j.output = cmp.Or(string(first), j.output)
				return "", nil
			}
		}
	}
	if j.reminded {
		return "", errors.New("it changed nothing and, when reminded, gave no reason (completionGuard)")
	}
	if j.reminded = true; len(first) > 0 {
		return reminder, nil
	}
	return reminder, trail.ReplaceLocal(j.firstAnswer(), []byte(j.clean(j.output)))
}

// firstAnswer is the local file for the answer that drew a reminder. It stays
// the step's output if a reason follows, which may be after a resume.
func (j *judge) firstAnswer() string { return j.Trail.LocalFile(j.id(), ".first") }

// changedAnything reports whether the step changed code or memory. The files in
// the run's folder only tell of its work.
func (j *judge) changedAnything(ctx context.Context) (bool, error) {
	captured, err := j.capture(ctx)
	if err != nil {
		return false, err
	}
	changes, err := j.Repo.Changes(j.given(), captured.Tree)
	if err != nil {
		return false, err
	}
	isWork := func(c gitops.Change) bool { return !strings.HasPrefix(c.Path, j.Trail.ID.Dir()+"/") }
	if slices.ContainsFunc(changes, isWork) {
		return true, nil
	}
	// Other steps write the user's memory too, so it counts only for one that could have.
	if !j.touched() {
		return false, nil
	}
	return j.memory.Changed()
}

// wellFormed tests an answer that is read as data.
func (j *judge) wellFormed(context.Context, string) (string, error) {
	if j.data == nil {
		return "", nil
	}
	value, err := j.data.Parse(j.output, j.beside...)
	if err != nil {
		return j.sendBack(err)
	}
	if j.step.OutputSchema != nil {
		j.output = string(value)
	}
	return "", nil
}

// sendBack asks for another answer in place of one that cannot be used.
func (j *judge) sendBack(err error) (string, error) {
	if j.badAnswers++; j.badAnswers > corrections {
		return "", fmt.Errorf("its answer could not be used after %d corrections: %w", corrections, err)
	}
	j.reminded = false
	return prompt("malformed.md", err.Error()), os.RemoveAll(j.firstAnswer())
}

func (j *judge) verified(ctx context.Context, _ string) (string, error) {
	failure, err := j.verify(ctx)
	if failure == nil {
		return "", err
	}
	if j.failedChecks++; j.failedChecks > j.step.Tries() {
		return "", failure
	}
	return prompt("unverified.md", failure.Error()), nil
}
