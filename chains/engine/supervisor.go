package engine

import (
	"gitbaton/chains/plan"

	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// Question is what a step asks its supervisor.
type Question struct {
	Step chains.StepID `json:"step"`
	Text string        `json:"text"`
}

// questionPrefix starts the error of a step that waits for an answer.
const questionPrefix = "asks: "

// Questions returns the questions that a paused run waits on.
func Questions(run *trail.Run) (questions []Question, err error) {
	for _, step := range run.Steps() {
		if step.Status != trail.Paused || !strings.HasPrefix(step.Error, questionPrefix) {
			continue
		}
		text, err := run.StepText(step, trail.ErrorFile)
		if err != nil {
			return nil, err
		}
		questions = append(questions, Question{Step: step.ID, Text: strings.TrimPrefix(text, questionPrefix)})
	}
	return questions, nil
}

// Reply answers the first question of a resumed run, or that of the given
// step. The answer is stored, and reaches the step when the run is run.
func (x *Execution) Reply(step, answer string) error {
	questions, err := Questions(x.Trail)
	if err != nil {
		return err
	}
	if strings.TrimSpace(answer) == "" {
		return errors.New("the answer is empty")
	}
	for _, question := range questions {
		if step == "" || question.Step.GoesBy(step) {
			return x.decide(question, answer)
		}
	}
	return fmt.Errorf("run %s has no such question open; `git baton status %s` says where it stands", x.Trail.ID, x.Trail.ID.Short())
}

// decisions is what a step has been told by its supervisor, over all attempts.
type decisions struct {
	Text     string
	Trailers []string
	// Undelivered is an answer that the agent has not been given yet.
	Undelivered string
}

const decisionsSuffix = ".decisions"

// readDecisions prefers the local file, which outlives a kill, to the commit.
func readDecisions(run *trail.Run, step chains.StepID) (d decisions, err error) {
	text, err := os.ReadFile(run.LocalFile(step, decisionsSuffix))
	if !errors.Is(err, fs.ErrNotExist) {
		return d, errors.Join(err, json.Unmarshal(text, &d))
	}
	if prior, _ := run.Step(step); len(prior.Decisions) > 0 {
		d.Trailers = prior.Decisions
		d.Text, err = run.StepText(prior, trail.DecisionsFile)
		return d, err
	}
	return d, nil
}

func (x *Execution) writeDecisions(step chains.StepID, d decisions) error {
	text, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return trail.ReplaceLocal(x.Trail.LocalFile(step, decisionsSuffix), text)
}

// decide puts a question and its answer on the step's record.
func (x *Execution) decide(question Question, answer string) error {
	const briefQuestion = 200
	d, err := readDecisions(x.Trail, question.Step)
	if err != nil {
		return err
	}
	d.Undelivered = x.Models.Mask(strings.TrimSpace(answer))
	d.Text = strings.TrimSpace(fmt.Sprintf("%s\n\n## Question\n%s\n\n## Answer\n%s", d.Text, question.Text, d.Undelivered))
	d.Trailers = append(d.Trailers, trail.Brief(question.Text, briefQuestion)+" → "+d.Undelivered)
	return x.writeDecisions(question.Step, d)
}

// deliver returns the answer that waits for the step, once.
func (t *attempt) deliver() (decisions, error) {
	d, err := readDecisions(t.Trail, t.id())
	if err != nil || d.Undelivered == "" {
		return d, err
	}
	return d, t.writeDecisions(t.id(), decisions{Text: d.Text, Trailers: d.Trailers})
}

// decidedSoFar returns the decisions for a conversation that starts afresh, as
// in another clone. One that goes on is given its answer by the tool.
func (t *attempt) decidedSoFar() (string, error) {
	if _, err := os.Stat(t.Trail.Transcript(t.id())); err == nil || t.prior.ID == "" {
		return "", nil
	}
	d, err := t.deliver()
	return d.Text, err
}

type contact struct {
	Reason    string   `json:"reason"`
	Message   string   `json:"message"`
	Questions []string `json:"questions"`
}

// supervisor is the tool through which a step asks or informs the user.
func (t *attempt) supervisor() tools.Tool {
	tool := tools.New(plan.SupervisorTool,
		"need_decision and interview_request (a list of questions) wait for an answer; progress_update does not. Not for reporting completion.",
		`{"type":"object","properties":{"reason":{"type":"string","enum":["need_decision","interview_request","progress_update"]},"message":{"type":"string"}},"required":["reason"]}`,
		t.contact)
	tool.Repeatable = true
	return tool
}

func (t *attempt) contact(ctx context.Context, args contact) (string, error) {
	text := args.Message
	for i, question := range args.Questions {
		text += fmt.Sprintf("\n%d. %s", i+1, question)
	}
	question := Question{Step: t.id(), Text: t.clean(strings.TrimSpace(text))}
	switch {
	case question.Text == "":
		return "", errors.New("message is empty; say there what you ask or report")
	case args.Reason == "progress_update":
		t.notice(question.Text)
		return "Noted. Go on.", nil
	case args.Reason != "need_decision" && args.Reason != "interview_request":
		return "", errors.New("reason must be need_decision, interview_request or progress_update")
	}
	d, err := t.deliver()
	if err == nil && d.Undelivered == "" && t.host.Ask != nil {
		if err = t.askHost(ctx, question); err == nil {
			d, err = t.deliver()
		}
	}
	if err == nil && d.Undelivered == "" {
		err = pause{questionPrefix + question.Text}
	}
	if err != nil {
		return "", tools.Halt{Err: err}
	}
	return d.Undelivered, nil
}

func (t *attempt) askHost(ctx context.Context, question Question) (err error) {
	t.doing(questionPrefix + trail.Title(question.Text))
	answer := ""
	t.yield(func() {
		if err = t.asking.Acquire(ctx, 1); err == nil {
			defer t.asking.Release(1)
			answer, err = t.host.Ask(ctx, question)
		}
	})
	if err != nil || strings.TrimSpace(answer) == "" {
		return err
	}
	return t.decide(question, answer)
}
