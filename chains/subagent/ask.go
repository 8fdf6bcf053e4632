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
	"gitbaton/agents/spend"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
)

//go:embed prompts/supervisor.md
var supervisorPrompt string

// Errand is a wish in plain words, for a model to carry out with the tool.
type Errand struct {
	Text string
	// Consult shows the user what the model says while a question or a plan
	// waits for them, and returns their words. Without any, the errand ends.
	Consult func(ctx context.Context, said string) (string, error)
	// OnNotice is told of the model's retries and fallbacks, and of warnings about it.
	OnNotice func(string)
}

// Outcome is what came of an errand.
type Outcome struct {
	Answer string `json:"answer"`
	// Runs are those that the model acted on, as each last stood, the latest last.
	Runs []trail.Summary `json:"runs"`
	// Usage is the model's own, without the runs'.
	Usage trail.Usage `json:"supervisorUsage"`
	// Refused is set if the last landing that it tried did not take place.
	Refused bool `json:"landingRefused,omitempty"`
}

// ErrLimit means that an errand has had the money or the time that it was allowed.
var ErrLimit = errors.New("a limit is reached")

var errLate = fmt.Errorf("%w: the time has passed", ErrLimit)

// errand is the state of one call of Ask.
type errand struct {
	Errand
	Outcome
	supervisor Supervisor
	runs       *trail.Trail
	// limit and deadline cover the model and all its runs together.
	limit    *spend.Limit
	deadline time.Time
	// allotted holds what each run under way will have spent if it uses its share.
	allotted map[trail.ID]spend.Amount
	// waiting says that the last result needs the user.
	waiting bool
}

// Ask has a model supervise until the wish is met or needs the user. Agents
// that fork see its conversation. The Outcome is filled on error too.
func (s *Supervisor) Ask(ctx context.Context, e *engine.Engine, wish Errand) (Outcome, error) {
	const mostTurns = 30
	agent := &agents.Agent{
		Name: "supervisor", Model: e.Settings.Subagents.DefaultModel, Tools: []string{toolName},
		TurnBudget: &agents.TurnBudget{MaxTurns: mostTurns, GraceTurns: 2},
	}
	role, err := e.Cast(&chains.Step{}, agent, s.Defaults.Options)
	if err != nil {
		return Outcome{}, err
	}
	if limit := engine.TaskLimit(role.Models[0].Model); len(wish.Text) > limit {
		return Outcome{}, fmt.Errorf("the text is longer than the %d bytes that %s can be given; use `git baton run` with --task-file", limit, role.Models[0])
	}
	// The conversation is no run's, and is kept only as long as it lasts.
	dir, err := os.MkdirTemp("", "git-baton-ask-")
	if err != nil {
		return Outcome{}, err
	}
	defer os.RemoveAll(dir)
	transcript := filepath.Join(dir, "session.jsonl")

	r := &errand{Errand: wish, supervisor: *s, runs: e.Trail, allotted: map[trail.ID]spend.Amount{}}
	r.limit = spend.NewLimit(e.Cap(s.Defaults.Options), func(higher string) string { return "ask again, or with --max-cost " + higher })
	r.Runs = []trail.Summary{}
	for _, warning := range role.Warnings {
		r.note(runtime.Event{Kind: runtime.Notice, Text: warning})
	}
	tool := r.tool(ctx)
	if s.Timeout > 0 {
		r.deadline = time.Now().Add(s.Timeout)
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, r.deadline, errLate)
		defer cancel()
	}
	r.supervisor.Conversation = func() ([]models.Message, error) {
		own, err := runtime.ReadSession(transcript)
		return slices.Concat(s.Defaults.Conversation, own), err
	}
	result, err := runtime.Run(ctx, runtime.Job{
		Agent: role.Agent, Models: role.Models, Registry: e.Models, Tools: []tools.Tool{tool},
		System: supervisorPrompt + "\n" + (&Details{}).offer(e.Agents, e.Chains()), Prompt: wish.Text,
		Pi: role.Pi, Dir: dir, ProjectDir: e.Repo.Dir, Transcript: transcript,
		Check: r.consult, Limit: r.limit, OnEvent: r.note,
	})
	r.Answer, r.Usage = result.Answer, trail.UsageOf(result.Usage)
	if errors.As(err, new(*spend.CapError)) {
		err = fmt.Errorf("%w: %w", ErrLimit, err)
	}
	return r.Outcome, err
}

// tool is the whole tool, with an eye on what each call costs and comes to.
// Its runs go on under undated, which lacks the errand's deadline: they are
// given the time that is left and pause, where a deadline would stop them.
func (r *errand) tool(undated context.Context) tools.Tool {
	r.supervisor.OnDetails = func(details Details) {
		r.waiting = len(details.Questions) > 0 || details.Plan != nil && !r.supervisor.DryRun
		if details.landing {
			r.Refused = !details.landed
		}
		same := func(old trail.Summary) bool { return old.ID == details.Run.ID }
		if run := details.Run; run != nil && (details.driven || slices.ContainsFunc(r.Runs, same)) {
			r.Runs = append(slices.DeleteFunc(r.Runs, same), *run)
		}
	}
	r.supervisor.allot = r.allot
	tool := r.supervisor.Tool()
	call := tool.Call
	tool.Call = func(ctx context.Context, arguments json.RawMessage) (string, error) {
		if err := r.admit(ctx); err != nil {
			return "", tools.Halt{Err: err}
		}
		if !r.deadline.IsZero() {
			r.supervisor.Timeout = max(time.Until(r.deadline).Round(time.Millisecond), time.Millisecond)
		}
		if !gjson.GetBytes(arguments, "wait").Bool() {
			ctx = undated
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
func (r *errand) allot(x *engine.Execution, background bool) {
	share := spend.Amount{Dollars: r.limit.Left()}
	if background {
		share.Dollars /= 2
	}
	x.LowerCap(share.Dollars)
	r.limit.Add(share)
	r.allotted[x.Trail.ID] = engine.Spent(x.Trail).Plus(share)
}

// reclaim counts the runs that have ended for what they did spend.
func (r *errand) reclaim(ctx context.Context) error {
	for id, allotted := range r.allotted {
		run, summary, err := r.runs.Look(context.WithoutCancel(ctx), id)
		if err != nil {
			return fmt.Errorf("read what run %s has cost: %w", id, err)
		}
		if summary.Status != trail.Running {
			r.limit.Add(engine.Spent(run).Minus(allotted))
			delete(r.allotted, id)
		}
	}
	return nil
}

// admit fails once the errand has had its money or its time.
func (r *errand) admit(ctx context.Context) error {
	if !r.deadline.IsZero() && time.Now().After(r.deadline) {
		return errLate
	}
	if err := r.reclaim(ctx); err != nil {
		return err
	}
	return r.limit.Check()
}

func (r *errand) note(event runtime.Event) {
	if event.Kind == runtime.Notice && r.OnNotice != nil {
		r.OnNotice(event.Text)
	}
}

// consult makes the user's words the next message, if the model waits for any.
func (r *errand) consult(ctx context.Context, reply models.Message) (string, error) {
	if !r.waiting || r.Consult == nil {
		return "", nil
	}
	words, err := r.Consult(ctx, reply.Answer())
	return strings.TrimSpace(words), err
}
