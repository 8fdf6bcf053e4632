package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/semaphore"

	"gitbaton/chains"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

// Question is what a step asks its supervisor.
type Question struct {
	Step chains.StepID `json:"step"`
	Text string        `json:"text"`
	// Candidates are the members to choose from, where a group asks.
	Candidates []Candidate `json:"-"`
}

// Questions returns the questions that a paused run waits on.
func Questions(run *trail.Run) (questions []Question, err error) {
	for _, asking := range run.Steps() {
		if asking.Status != trail.Paused || !strings.HasPrefix(asking.Error, step.QuestionPrefix) {
			continue
		}
		text, err := run.StepText(asking, trail.ErrorFile)
		if err != nil {
			return nil, fmt.Errorf("read the question of %s: %w", asking.ID, err)
		}
		questions = append(questions, Question{Step: asking.ID, Text: strings.TrimPrefix(text, step.QuestionPrefix)})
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
		return errors.New("the answer is empty")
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
