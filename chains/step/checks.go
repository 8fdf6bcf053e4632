package step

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
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/chains/verdict"
	"gitbaton/gitops"
)

// corrections is how often a bad answer is sent back before the step fails.
const corrections = 2

// answerCheck decides whether an agent's final answer ends its step. Each of
// its tests returns feedback for the model, or an error once it has no tries left.
type answerCheck struct {
	attempt *attempt
	files   *checkout
	agent   *agents.Agent
	data    *chains.Data
	steer   func() []string
	memory  *agents.SharedMemory

	// last is the reply that is being checked.
	last models.Message
	// answer is the last answer, and output the step's output once that is accepted.
	answer, output string
	// beside is what else the model gave with the output.
	beside []string
	// reminded says that this attempt has been told to make its change.
	reminded bool
	// told is the left-out paths that the agent has heard of.
	told map[string]bool

	badAnswers, unclearVerdicts, failedChecks, markersLeft int
}

// reply checks a reply that has no calls, or one that calls structured_output.
func (c *answerCheck) reply(ctx context.Context, reply models.Message) (string, error) {
	if steered := c.steer(); len(steered) > 0 {
		return strings.Join(steered, "\n\n"), nil
	}
	c.last, c.attempt.work.Unchanged, c.attempt.work.Verdict = reply, "", verdict.None
	if feedback, err := c.takeOutput(ctx, reply); feedback != "" || err != nil {
		return feedback, err
	}
	// leftOut comes twice, since the verify commands can make such files too.
	tests := []func(context.Context) (string, error){c.resolved, c.leftOut, c.changed, c.wellFormed, c.extended, c.judged, c.verified, c.leftOut}
	for _, test := range tests {
		if feedback, err := test(ctx); feedback != "" || err != nil {
			return feedback, err
		}
	}
	return "", nil
}

// leftOut tells the agent, once, of each path that its commit will lack.
func (c *answerCheck) leftOut(ctx context.Context) (string, error) {
	if c.attempt.runner.Options.Disposable {
		return "", nil
	}
	capture := c.files.capture
	if len(c.attempt.spec.Step.Verify) > 0 && c.files.touched() {
		capture = c.files.peek // the checks may need a server that the agent has started
	}
	captured, err := capture(ctx)
	var news []string
	for _, left := range captured.Left {
		if !c.told[left.Path] {
			news = append(news, left.Path+" ("+left.Reason()+")")
		}
		c.told[left.Path] = true
	}
	if err != nil || len(news) == 0 {
		return "", err
	}
	const most = 50
	return prompt("left-out.md", list.UpTo(most, news)), nil
}

// changed is the completion guard.
func (c *answerCheck) changed(ctx context.Context) (string, error) {
	if !c.agent.Guarded() {
		return "", nil
	}
	changed, err := c.changedAnything(ctx)
	if err != nil || changed {
		return "", err
	}
	return c.requireReason(prompt("unchanged.md", nil))
}

// changedAnything reports whether the step changed code or memory. The files in
// the run's folder only tell of its work.
func (c *answerCheck) changedAnything(ctx context.Context) (bool, error) {
	captured, err := c.files.capture(ctx)
	if err != nil {
		return false, err
	}
	run := c.attempt.run
	changes, err := run.Repo.Changes(c.files.given, captured.Tree)
	isWork := func(change gitops.Change) bool { return !strings.HasPrefix(change.Path, run.ID.Dir()+"/") }
	// Other steps write the user's memory too, so it counts only for one that could have.
	if changed := slices.ContainsFunc(changes, isWork); changed || err != nil || !c.files.touched() {
		return changed, err
	}
	return c.memory.Changed()
}

// requireReason deals with an agent that left alone what it was to change: it
// may say why, and is reminded of that once.
func (c *answerCheck) requireReason(reminder string) (string, error) {
	first, err := os.ReadFile(c.firstAnswerFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if reason := reasonForNoChange(c.answer); reason != "" {
		c.attempt.work.Unchanged, c.output = c.files.clean(reason), cmp.Or(string(first), c.output)
		return "", nil
	}
	if c.reminded {
		return "", errors.New("it changed nothing and, when reminded, gave no reason (completionGuard)")
	}
	c.reminded = true
	if len(first) > 0 {
		return reminder, nil
	}
	return reminder, trail.ReplaceLocal(c.firstAnswerFile(), []byte(c.files.clean(c.output)))
}

func reasonForNoChange(answer string) string {
	const phrase = "no change needed:"
	for line := range strings.Lines(answer) {
		line = strings.TrimLeft(line, "*_`#> \t")
		if len(line) > len(phrase) && strings.EqualFold(line[:len(phrase)], phrase) {
			if reason := strings.Trim(line[len(phrase):], "*_` \t\n"); reason != "" {
				return reason
			}
		}
	}
	return ""
}

// firstAnswerFile is the local file for the answer that drew a reminder. That stays
// the step's output if a reason follows, which may be after a resume.
func (c *answerCheck) firstAnswerFile() string {
	return c.attempt.run.LocalFile(c.attempt.id, ".first")
}

// wellFormed tests an answer that is read as data.
func (c *answerCheck) wellFormed(context.Context) (string, error) {
	if c.data == nil {
		return "", nil
	}
	value, err := c.data.Parse(c.output, c.beside...)
	if err != nil {
		return c.sendBack(err)
	}
	if c.attempt.spec.Step.OutputSchema != nil {
		c.output = string(value)
	}
	return "", nil
}

const unusable = "its answer could not be used"

// AnsweredBadly reports whether a step failed because its agent never gave an answer of the right form.
func AnsweredBadly(step trail.Step) bool {
	return step.Status == trail.Failed && strings.HasPrefix(step.Error, unusable)
}

// sendBack asks for another answer in place of one that cannot be used.
func (c *answerCheck) sendBack(err error) (string, error) {
	c.badAnswers++
	if c.badAnswers > corrections {
		return "", fmt.Errorf("%s after %d corrections: %w", unusable, corrections, err)
	}
	return prompt("malformed.md", err.Error()), c.forgetFirstAnswer()
}

// forgetFirstAnswer lets a corrected answer take the place of one that drew a reminder.
func (c *answerCheck) forgetFirstAnswer() error {
	c.reminded = false
	return os.RemoveAll(c.firstAnswerFile())
}

func (c *answerCheck) verified(ctx context.Context) (string, error) {
	return c.retry(c.attempt.workspace.verify(ctx))
}

// retry gives the agent a check's failure to mend, while the step has tries left.
// A read-only agent could not mend it.
func (c *answerCheck) retry(failure, err error) (string, error) {
	if failure == nil {
		return "", err
	}
	c.failedChecks++
	if c.failedChecks > c.attempt.spec.Step.Tries() || c.agent.ReadOnly {
		return "", failure
	}
	return prompt("unverified.md", failure.Error()), nil
}
