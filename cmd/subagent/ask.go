package subagent

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/runtime"
	"gitbaton/agents/session"
	"gitbaton/agents/spend"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/plan"
	"gitbaton/chains/toolcall"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
)

//go:embed prompts/supervisor.md
var supervisorPrompt string

// AskRequest is a task in plain words, for a model to carry out with the tool.
type AskRequest struct {
	Text string
	// Consult shows the user what the model says while a question or a plan
	// waits for them, and returns their words. Without any, Ask ends.
	Consult func(ctx context.Context, said string) (string, error)
	// OnNotice is told of the model's retries and fallbacks, and of warnings about it.
	OnNotice func(string)
}

// Outcome is what came of Ask.
type Outcome struct {
	Answer string `json:"answer"`
	// Runs are those that the model acted on, as each last stood, the latest last.
	Runs []audit.Summary `json:"runs"`
	// Usage is the model's own, without the runs'.
	Usage audit.Usage `json:"supervisorUsage"`
	// Refused is set if the last landing that it tried did not take place.
	Refused bool `json:"landingRefused,omitempty"`
}

// ErrLimit means that Ask has had the money or the time that it was allowed.
var ErrLimit = errors.New("a limit is reached")

var errTimeUp = fmt.Errorf("%w: the time has passed", ErrLimit)

// supervision is the state of one call of Ask.
type supervision struct {
	request    AskRequest
	outcome    Outcome
	supervisor Supervisor
	app        *app.App
	// limit and deadline cover the model and all its runs together.
	limit    *spend.Limit
	deadline time.Time
	// allotted holds what each run under way will have spent if it uses its share.
	allotted map[trail.ID]spend.Amount
	// waiting says that the last result needs the user.
	waiting bool
	// unapproved says that one of its runs has paused for approval since the user last spoke.
	unapproved bool
}

// Ask has a model supervise until the task is done or needs the user. Agents
// that fork see its conversation. The Outcome is filled on error too.
func (s *Supervisor) Ask(ctx context.Context, a *app.App, request AskRequest) (Outcome, error) {
	const mostTurns = 30
	e, err := a.Engine()
	if err != nil {
		return Outcome{}, err
	}
	agent := &agents.Agent{
		Name: "supervisor", Model: e.Settings.Subagents.DefaultModel, Tools: []string{toolcall.Name},
		TurnBudget: &agents.TurnBudget{MaxTurns: mostTurns, GraceTurns: 2},
	}
	resolved, err := e.Planner.ResolveStep(&chains.Step{}, agent, s.Defaults.Run.Options)
	if err != nil {
		return Outcome{}, err
	}
	if limit := plan.TaskLimit(resolved.Models[0].Model); len(request.Text) > limit {
		return Outcome{}, fmt.Errorf("the text is longer than the %d bytes that %s can be given; use `git baton run` with --task-file", limit, resolved.Models[0])
	}
	// The conversation is no run's, and is kept only as long as it lasts.
	dir, err := os.MkdirTemp("", "git-baton-ask-")
	if err != nil {
		return Outcome{}, fmt.Errorf("make a folder for the conversation: %w", err)
	}
	defer os.RemoveAll(dir)
	transcript := filepath.Join(dir, "session.jsonl")

	r := &supervision{request: request, supervisor: *s, app: a, allotted: map[trail.ID]spend.Amount{}}
	r.limit = spend.NewLimit(e.Cap(s.Defaults.Run.Options), func(higher string) string { return "ask again, or with --max-cost " + higher })
	r.outcome.Runs = []audit.Summary{}
	for _, warning := range resolved.Warnings {
		r.forwardNotice(runtime.Event{Kind: runtime.Notice, Text: warning})
	}
	tool := r.tool(ctx)
	if timeout := s.Defaults.Mode.Timeout; timeout > 0 {
		r.deadline = time.Now().Add(timeout)
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, r.deadline, errTimeUp)
		defer cancel()
	}
	r.supervisor.Conversation = func() ([]models.Message, error) {
		own, err := session.Read(transcript)
		return slices.Concat(s.Defaults.Run.Conversation, own), err
	}
	result, err := runtime.Run(ctx, runtime.Job{
		Agent: resolved.Agent, Models: resolved.Models, Registry: e.Models, Tools: []tools.Tool{tool},
		System: supervisorPrompt + "\n" + (&Details{}).offer(e.Agents, e.Chains()), Prompt: request.Text,
		Runtime: resolved.Runtime, Dir: dir, ProjectDir: e.Repo.Dir, Transcript: transcript,
		Check: r.consult, Limit: r.limit, OnEvent: r.forwardNotice,
	})
	r.outcome.Answer, r.outcome.Usage = result.Answer, audit.UsageOf(result.Usage)
	if errors.As(err, new(*spend.CapError)) {
		err = fmt.Errorf("%w: %w", ErrLimit, err)
	}
	return r.outcome, err
}

// tool is the subagent tool, with a count kept of what each call costs and does.
// Its runs go on under noDeadline: they are given the time that is left and
// pause, where a context's deadline would stop them.
func (r *supervision) tool(noDeadline context.Context) tools.Tool {
	r.supervisor.OnDetails = func(details Details) {
		r.waiting = len(details.Questions) > 0 || details.Approval != nil || details.Plan != nil && !r.supervisor.Defaults.DryRun
		if details.triedLanding {
			r.outcome.Refused = !details.landed
		}
		r.outcome.Runs = slices.DeleteFunc(r.outcome.Runs, func(old audit.Summary) bool { return old.ID == details.dropped })
		same := func(old audit.Summary) bool { return old.ID == details.Run.ID }
		if run := details.Run; run != nil && (details.ran || slices.ContainsFunc(r.outcome.Runs, same)) {
			r.outcome.Runs = append(slices.DeleteFunc(r.outcome.Runs, same), *run)
			r.unapproved = r.unapproved || details.Approval != nil
		}
	}
	r.supervisor.Frontend.BeforeRun = r.allot
	tool := r.supervisor.Tool()
	call := tool.Call
	tool.Call = func(ctx context.Context, arguments json.RawMessage) (string, error) {
		if err := r.checkLimits(ctx); err != nil {
			return "", tools.Halt{Err: err}
		}
		if r.unapproved && goesOn(gjson.GetBytes(arguments, "action").Str) {
			r.waiting = true
			return "", errors.New("a run waits for the user's approval, and they have not answered. End your turn with what they are to approve")
		}
		if !r.deadline.IsZero() {
			r.supervisor.Defaults.Mode.Timeout = max(time.Until(r.deadline).Round(time.Millisecond), time.Millisecond)
		}
		if !gjson.GetBytes(arguments, "wait").Bool() {
			ctx = noDeadline
		}
		text, err := call(ctx, arguments)
		if err := r.reclaim(ctx); err != nil {
			return "", tools.Halt{Err: err}
		}
		return text, err
	}
	return tool
}

// allot gives a run the money that is left, and counts all of it as spent until
// the run has ended. One that goes to the background gets half, which leaves
// some for the model and for other runs.
func (r *supervision) allot(x *engine.Execution, background bool) {
	share := spend.Amount{Dollars: r.limit.Left()}
	if background {
		share.Dollars /= 2
	}
	x.LowerCap(share.Dollars)
	r.limit.Add(share)
	r.allotted[x.Trail.ID] = engine.Spent(x.Trail).Plus(share)
}

// reclaim counts the runs that have ended for what they did spend.
func (r *supervision) reclaim(ctx context.Context) error {
	for id, allotted := range r.allotted {
		state, err := r.app.Status(context.WithoutCancel(ctx), app.StatusRequest{Run: string(id)})
		if errors.Is(err, trail.ErrNoRun) { // it was dropped, and all its share stays counted
			delete(r.allotted, id)
			continue
		} else if err != nil {
			return fmt.Errorf("read what run %s has cost: %w", id, err)
		}
		if state.Summary.Status != trail.Running {
			r.limit.Add(engine.Spent(state.Run).Minus(allotted))
			delete(r.allotted, id)
		}
	}
	return nil
}

// checkLimits fails once the money or the time is used up.
func (r *supervision) checkLimits(ctx context.Context) error {
	if !r.deadline.IsZero() && time.Now().After(r.deadline) {
		return errTimeUp
	}
	if err := r.reclaim(ctx); err != nil {
		return err
	}
	return r.limit.Check()
}

func (r *supervision) forwardNotice(event runtime.Event) {
	if event.Kind == runtime.Notice && r.request.OnNotice != nil {
		r.request.OnNotice(event.Text)
	}
}

// consult makes the user's words the next message, if the model waits for any.
func (r *supervision) consult(ctx context.Context, reply models.Message) (string, error) {
	if !r.waiting || r.request.Consult == nil {
		return "", nil
	}
	words, err := r.request.Consult(ctx, reply.Answer())
	words = strings.TrimSpace(words)
	r.unapproved = r.unapproved && words == ""
	return words, err
}
