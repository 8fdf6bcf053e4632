package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/semaphore"

	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

// Question is what a step asks its supervisor.
type Question struct {
	Step chains.StepID `json:"step"`
	Text string        `json:"text"`
	// FanOut is the fan-out of which the step is an item, if it is one.
	FanOut chains.Position `json:"fanOut,omitempty"`
	// Candidates are the members to choose from, where a group asks.
	Candidates []Candidate `json:"-"`
}

// Questions returns the questions that a paused run waits on.
func Questions(run *trail.Run) (questions []Question, err error) {
	for _, asking := range run.Steps() {
		if !step.Asks(asking) {
			continue
		}
		text, err := run.StepText(asking, trail.ErrorFile)
		if err != nil {
			return nil, fmt.Errorf("read the question of %s: %w", asking.ID, err)
		}
		question := Question{Step: asking.ID, Text: strings.TrimPrefix(text, step.QuestionPrefix)}
		if group := asking.ID.Position().Undelegated().Parent(); run.Chain.FanOutAt(group) != nil && !asking.ID.Position().Has(chains.Merging) {
			question.FanOut = group
		}
		questions = append(questions, question)
	}
	return questions, nil
}

// Reply answers the first question of a resumed run, or that of the step with
// the given name. The answer is stored, and reaches the step when the run is run.
func (x *Execution) Reply(by trail.Speaker, name, answer string) error {
	questions, err := Questions(x.Trail)
	if err != nil {
		return err
	}
	if strings.TrimSpace(answer) == "" {
		return errEmptyAnswer
	}
	for _, question := range questions {
		switch position := question.Step.Position(); {
		case name != "" && !question.Step.GoesBy(name):
		case x.Trail.Chain.PickAt(position) != chains.MergeAll:
			return x.choose(position, by, answer)
		default:
			return step.Answer(x.Trail, question.Step, question.Text, x.engine.Models.Mask(answer))
		}
	}
	return fmt.Errorf("run %s has no such question open; `git baton status %s` says where it stands", x.Trail.ID, x.Trail.ID.Short())
}

// ReplyToItems answers the questions of all the items of a fan-out that wait on
// one. The items that have yet to start are told them, with the answer.
func (x *Execution) ReplyToItems(by trail.Speaker, fanOut chains.Position, answer string) error {
	const mostQuestions, longestQuestion = 5, 1000
	answer = x.engine.Models.Mask(strings.TrimSpace(answer))
	if answer == "" {
		return errEmptyAnswer
	}
	questions, err := Questions(x.Trail)
	if err := errors.Join(err, x.engine.Planner.CheckApproved(x.Approvals)); err != nil {
		return err
	}
	var asked []string
	for _, question := range questions {
		if question.FanOut != fanOut {
			continue
		}
		if err := step.Answer(x.Trail, question.Step, question.Text, answer); err != nil {
			return err
		}
		asked = append(asked, trail.Brief(question.Text, longestQuestion))
	}
	asked = list.Distinct(asked)
	return x.Trail.Instruct(fanOut, by, "Answer for all items", prompt("answered.md", struct {
		Questions []string
		Answer    string
	}{asked[:min(len(asked), mostQuestions)], answer}))
}

var errEmptyAnswer = errors.New("the answer is empty")

// oneAtATime makes steps take turns to put their questions to ask, which may be nil.
func oneAtATime(ask func(context.Context, Question) (string, error)) func(context.Context, chains.StepID, string) (string, error) {
	if ask == nil {
		return nil
	}
	turn := semaphore.NewWeighted(1)
	return func(ctx context.Context, id chains.StepID, text string) (string, error) {
		if err := turn.Acquire(ctx, 1); err != nil {
			return "", err
		}
		defer turn.Release(1)
		return ask(ctx, Question{Step: id, Text: text})
	}
}
