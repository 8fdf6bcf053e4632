package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/models"
	"gitbaton/agents/tools"
)

// maxCut is how many replies in a row may hit the token limit.
const maxCut = 3

// betweenTurns does all that comes after one turn's tools and before the next
// request, in both runtimes. What the model should hear joins the transcript.
func (r *run) betweenTurns(ctx context.Context) (done bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	reply, final, err := r.finalAnswer()
	if err != nil {
		return false, err
	}
	// A message that came during the last request outranks its answer, or it
	// would never be heard.
	steered, err := r.steer()
	if err != nil {
		return false, err
	}
	if final && !steered {
		if accepted, err := r.judge(ctx, reply); accepted || err != nil {
			return accepted, err
		}
	}
	if r.budget.turnsLeft() <= 0 {
		return false, fmt.Errorf("%w: agent %s did not finish in %d turns; narrow the task or raise its turnBudget",
			ErrBudget, r.Agent.Name, r.budget.turns)
	}
	warnings, err := r.checkRepeats()
	if err != nil {
		return false, err
	}
	return false, r.log.say(append(warnings, r.budget.warnings()...)...)
}

// finalAnswer returns the last reply, and whether it is an answer to judge. One
// that is empty, cut short or lost a call is none, and the model is told so.
func (r *run) finalAnswer() (reply models.Message, final bool, err error) {
	last := r.log.messages[len(r.log.messages)-1]
	if last.Role == models.User {
		return reply, false, nil
	}
	reply, _ = r.log.lastTurn()
	if reply.Stop != models.StopLength {
		r.cut = 0
	} else if r.cut++; r.cut >= maxCut {
		return reply, false, fmt.Errorf("%d replies in a row hit the model's output token limit; ask for less at once, or lower the thinking level", r.cut)
	}
	switch {
	case last.Role == models.ToolResult:
		r.empty = 0
		answers := func(call models.Call) bool { return call.Name == r.AnswerTool }
		return reply, r.AnswerTool != "" && reply.Stop != models.StopLength && slices.ContainsFunc(reply.Calls(), answers), nil
	case reply.Stop == models.StopLength:
		return reply, false, r.log.say(noteCutAnswer.text())
	case reply.LostCall(r.toolNames()):
		if r.empty++; r.empty > 2 {
			return reply, false, fmt.Errorf("%s/%s keeps making tool calls that its server does not deliver as calls; check the server's tool-call parser, or choose another model", reply.Provider, reply.Model)
		}
		return reply, false, r.log.say(noteLostCall.text())
	case strings.TrimSpace(reply.Answer()) == "": // from Pi: Complete retries these itself
		if r.empty++; r.empty > 1 {
			return reply, false, fmt.Errorf("%s/%s gave an empty answer twice", reply.Provider, reply.Model)
		}
		return reply, false, r.log.say(noteEmpty.text())
	}
	r.empty = 0
	return reply, true, nil
}

func (r *run) steer() (steered bool, err error) {
	if r.Steer == nil || r.budget.turnsLeft() <= 0 {
		return false, nil
	}
	var texts []string
	for _, text := range r.Steer() {
		texts = append(texts, noteSteer.text(text))
	}
	return len(texts) > 0, r.log.say(texts...)
}

func (r *run) judge(ctx context.Context, reply models.Message) (accepted bool, err error) {
	if r.Check == nil {
		return true, nil
	}
	feedback, err := r.Check(ctx, reply)
	switch {
	case err == nil && feedback == "":
		return true, nil
	case err == nil:
		return false, r.log.say(feedback)
	case ctx.Err() != nil || halts(err):
		return false, err
	}
	// With the verdict in the transcript, a resumed job asks the model again
	// instead of failing on the same answer for ever.
	return false, errors.Join(err, r.log.say(noteRejected.text(err.Error())))
}

// halts reports whether err is or wraps a tools.Halt, by value or by pointer.
func halts(err error) bool {
	return errors.As(err, new(tools.Halt)) || errors.As(err, new(*tools.Halt))
}
