package step

import (
	"context"
	"errors"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/chains"
	"gitbaton/chains/verdict"
)

var errNoVerdict = errors.New("it gives no verdict")

// judged reads the verdict of an answer. One that stays unclear after its
// corrections counts as not ready: the review is kept, and nothing lands on it.
func (c *answerCheck) judged(context.Context) (string, error) {
	t := c.attempt
	t.work.Last = t.spec.Last
	// The gate and a schema have their own ways to say what is wrong.
	if t.runner.Options.Review || t.spec.Step.OutputSchema != nil || t.spec.Conflict != nil {
		return "", nil
	}
	said, err := readVerdict(c.last, c.output)
	if err == nil && said == verdict.None {
		err = c.checkNoVerdictIsOwed()
	}
	if err != nil {
		c.unclearVerdicts++
		if c.unclearVerdicts <= corrections {
			return prompt("verdict.md", err.Error()), c.forgetFirstAnswer()
		}
		t.runner.Report.Warn("%s counts as not ready, since after %d corrections %v", t.id, corrections, t.files.clean(err.Error()))
		said = verdict.NotReady
	}
	t.work.Verdict = said
	if said == verdict.NotReady && t.spec.Step.Repair != "" {
		t.work.Last = false
	}
	return "", nil
}

// checkNoVerdictIsOwed fails if an answer without a verdict would let work land that the step has objected to.
func (c *answerCheck) checkNoVerdictIsOwed() error {
	switch t := c.attempt; {
	case t.reviewsRepair():
		return errNoVerdict
	case t.spec.Step.Repair == "" && (c.agent.Name != "reviewer" || c.agent.Scope != agents.Builtin):
		return nil // nothing has asked it for one
	case c.unclearVerdicts > 0:
		return errNoVerdict
	}
	return verdict.CheckNoObjection(c.last.Answer(), c.output)
}

// readVerdict reads a reply together with the step's output, which may be a file that it wrote.
func readVerdict(reply models.Message, output string) (verdict.Verdict, error) {
	said, err := verdict.Read(reply.Answer(), output)
	if said != verdict.Ready {
		return said, err
	}
	// What only looks like reasoning may be the model's real word.
	return verdict.Read(reply.Answer(), output, reply.Statement())
}

// reviewsRepair reports whether the step looks again at work that it found not ready.
func (t *attempt) reviewsRepair() bool {
	review, _ := t.run.Chain.At(t.spec.Position)
	round := t.spec.Position.Parent()
	first, _ := t.run.Chain.At(round.Parent())
	return review != nil && review == first && round.Last().Kind == chains.Round && !t.spec.IsChild()
}
