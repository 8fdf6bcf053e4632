// Package subagent is the tool through which a supervisor has agents work for it.
// It turns the calls of pi-subagents into requests to package app, and the
// results into few words, since a model pays to read them.
package subagent

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models"
	"gitbaton/agents/source"
	"gitbaton/agents/tools"
	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/plan"
	"gitbaton/chains/toolcall"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
	"gitbaton/gitops"
)

//go:embed prompts/tool.md
var description string

// Supervisor is whoever has the tool. Its fields are what the user decided, and
// no call can overrule them. All are optional.
type Supervisor struct {
	// Dir is a folder of the repository; by default the current one.
	Dir string
	// Defaults is what every run's request starts from. Its DryRun also refuses
	// the actions that change anything.
	Defaults app.StartRequest
	// Frontend shows the user each run and asks for their approvals. How a run
	// ended, and a step's question, come back as the call's result instead.
	Frontend app.Frontend
	// Conversation returns what agents that fork see.
	Conversation func() ([]models.Message, error)
	// Confirm asks the user before a landing, which its error refuses. Without
	// it, the host is trusted to have asked before it made the call.
	Confirm func(*trail.Run, []gitops.FileStat) error
	// ConfirmDrop does the same before a run is discarded.
	ConfirmDrop func(*trail.Run) error
	// ConfirmForce asks before work that is not ready is landed. Without it, that is refused.
	ConfirmForce func(*trail.Run) error
	// UsersOwn says that the calls are what the user typed or chose, and no model's.
	UsersOwn bool
	// OnDetails is given the facts behind each result.
	OnDetails func(Details)
}

// Details is a result as data, for a host that shows more than its text.
type Details struct {
	Run       *audit.Summary    `json:"run,omitempty"`
	Questions []engine.Question `json:"questions,omitempty"`
	Approval  *engine.Approval  `json:"approval,omitempty"`
	// NeedsForce is the run that the call would land, if the user allowed it to force.
	NeedsForce trail.ID      `json:"needsForce,omitempty"`
	Plan       *plan.Preview `json:"plan,omitempty"`
	Agents     []Offer       `json:"agents,omitempty"`
	Chains     []Offer       `json:"chains,omitempty"`

	// ran says that the call ran Run, and did not just look at it.
	ran bool
	// triedLanding says that it tried to land a run, and landed that it did.
	triedLanding, landed bool
	// dropped is the run that it discarded.
	dropped trail.ID
}

// Tool returns the tool. Calls may overlap. Each opens the repository and reads
// the definitions anew, so a long-lived host never sees stale ones.
func (s *Supervisor) Tool() tools.Tool {
	return tools.New(toolcall.Name, strings.TrimSpace(description), gjson.Get(toolcall.Schema, "@ugly").Raw, s.answer)
}

// call is one use of the tool.
type call struct {
	supervisor *Supervisor
	args       toolcall.Arguments
	app        *app.App
	details    Details
}

// speaker is who the record names for what the call approves, replaces or chooses.
func (c *call) speaker() trail.Speaker {
	if c.supervisor.UsersOwn {
		return trail.User
	}
	return trail.Supervisor
}

type action struct {
	do func(*call, context.Context) (string, error)
	// changes says that it runs something, or acts on a run, the checkout or the settings.
	changes bool
}

func actions() map[string]action {
	return map[string]action{
		"":         {do: (*call).start},
		"list":     {do: (*call).list},
		"get":      {do: (*call).get},
		"status":   {do: (*call).status},
		"diff":     {do: (*call).diff},
		"doctor":   {do: (*call).doctor},
		"reply":    {(*call).resume, true},
		"steer":    {(*call).steer, true},
		"stop":     {(*call).stop, true},
		"resume":   {(*call).resume, true},
		"continue": {(*call).continueRun, true},
		"redo":     {(*call).redo, true},
		"try":      {(*call).try, true},
		"drop":     {(*call).drop, true},
		"land":     {(*call).land, true},
		"disable":  {(*call).disable, true},
		"enable":   {(*call).enable, true},
	}
}

func (s *Supervisor) answer(ctx context.Context, args toolcall.Arguments) (string, error) {
	action, known := actions()[args.Action]
	if args.Action == "undo" { // the nearest name, redo, would spend money instead
		return "", errors.New("a landing is the user's to take back, with `git baton undo`")
	}
	if !known {
		names := slices.Sorted(maps.Keys(actions()))[1:]
		return "", fmt.Errorf("there is no action %q%s\nLeave action out to start a run, or give one of: %s",
			args.Action, source.Hint(args.Action, names), strings.Join(names, ", "))
	}
	if s.Defaults.DryRun && action.changes {
		return "", fmt.Errorf("the user asked for a dry run, so %s was not done", args.Action)
	}
	c := &call{supervisor: s, args: args, app: app.Open(ctx, s.Dir)}
	defer c.app.Close()
	if _, err := c.app.Repo(); err != nil {
		return "", err
	}
	if err := c.checkArguments(); err != nil {
		return "", err
	}
	if err := c.checkLimits(ctx); err != nil {
		return "", err
	}
	text, err := action.do(c, ctx)
	if s.OnDetails != nil {
		s.OnDetails(c.details)
	}
	return strings.TrimSpace(text), err
}
