package step

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
)

// QuestionPrefix starts the error of a step that waits for an answer.
const QuestionPrefix = "asks: "

const decisionsSuffix = ".decisions"

// decisions is what a step has been told by its supervisor, over all attempts.
type decisions struct {
	Text     string
	Trailers []string
	// Undelivered is an answer that the agent has not been given yet.
	Undelivered string
}

// readDecisions prefers the local file, which outlives a kill, to the commit.
func readDecisions(run *trail.Run, id chains.StepID) (d decisions, err error) {
	if err := readLocal(run.LocalFile(id, decisionsSuffix), &d); !errors.Is(err, fs.ErrNotExist) {
		return d, err
	}
	if prior, _ := run.Step(id); len(prior.Decisions) > 0 {
		d.Trailers = prior.Decisions
		d.Text, err = run.StepText(prior, trail.DecisionsFile)
	}
	return d, err
}

// Answer puts a question and its answer, whose keys must be masked, on a step's
// record. The step is given the answer when it next asks.
func Answer(run *trail.Run, id chains.StepID, question, answer string) error {
	const briefQuestion = 200
	d, err := readDecisions(run, id)
	if err != nil {
		return fmt.Errorf("read the decisions of %s: %w", id, err)
	}
	d.Undelivered = strings.TrimSpace(answer)
	d.Text = strings.TrimSpace(fmt.Sprintf("%s\n\n## Question\n%s\n\n## Answer\n%s", d.Text, question, d.Undelivered))
	d.Trailers = append(d.Trailers, trail.Brief(question, briefQuestion)+" → "+d.Undelivered)
	return writeLocal(run.LocalFile(id, decisionsSuffix), d)
}

// deliver returns the answer that waits for the step, once.
func (t *attempt) deliver() (decisions, error) {
	d, err := readDecisions(t.run, t.id)
	if err != nil || d.Undelivered == "" {
		return d, err
	}
	return d, writeLocal(t.run.LocalFile(t.id, decisionsSuffix), decisions{Text: d.Text, Trailers: d.Trailers})
}

type contact struct {
	Reason    string   `json:"reason"`
	Message   string   `json:"message"`
	Questions []string `json:"questions"`
}

// supervisorTool is the tool through which a step asks or informs the user.
func (t *attempt) supervisorTool() tools.Tool {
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
	text = t.files.clean(strings.TrimSpace(text))
	switch {
	case text == "":
		return "", errors.New("message is empty; say there what you ask or report")
	case args.Reason == "progress_update":
		t.workspace.notice(text)
		return "Noted. Go on.", nil
	case args.Reason != "need_decision" && args.Reason != "interview_request":
		return "", errors.New("reason must be need_decision, interview_request or progress_update")
	}
	d, err := t.deliver()
	if err == nil && d.Undelivered == "" && t.runner.Ask != nil {
		d, err = t.askUser(ctx, text)
	}
	if err == nil && d.Undelivered == "" {
		err = Pause(QuestionPrefix + text)
	}
	if err != nil {
		return "", tools.Halt{Err: err}
	}
	return d.Undelivered, nil
}

func (t *attempt) askUser(ctx context.Context, question string) (d decisions, err error) {
	t.workspace.doing(QuestionPrefix + trail.Title(question))
	answer := ""
	t.runner.yield(func() { answer, err = t.runner.Ask(ctx, t.id, question) })
	if err != nil || strings.TrimSpace(answer) == "" {
		return d, err
	}
	if err := Answer(t.run, t.id, question, t.runner.Models.Mask(answer)); err != nil {
		return d, err
	}
	return t.deliver()
}
