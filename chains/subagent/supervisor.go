// Package subagent is the tool through which one agent has others work for it:
// whole for a supervisor, restricted for an agent inside a run. It takes the
// calls of pi-subagents, and answers in few words, since a model pays to read them.
package subagent

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models"
	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/agents/tools"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

const toolName = "subagent"

var (
	//go:embed prompts/tool.md
	description string
	//go:embed prompts/schema.json
	schema string
)

// Supervisor is whoever has the whole tool. Its fields are what the user
// decided, and no call can overrule them. All are optional.
type Supervisor struct {
	// Dir is a folder of the repository; by default the current one.
	Dir string
	// Defaults is what every run's request starts from.
	Defaults engine.Request
	// Timeout pauses a run after that long, and Background detaches every run.
	Timeout    time.Duration
	Background bool
	// DryRun makes every run a plan, and refuses the actions that change anything.
	DryRun bool

	// Conversation returns what agents that fork see.
	Conversation func() ([]models.Message, error)
	// Watch starts showing a run, until done is called. A step's question
	// always pauses it and comes back as the result.
	Watch func(*trail.Run) (show func(engine.Event), done func())
	// Review lets the user change each plan, and send it to the background,
	// before it runs.
	Review func(e *engine.Engine, plan *engine.Plan, background bool) (*engine.Plan, bool, error)
	// Approve asks the user to grant what a run needs. Without it only what
	// they have granted before counts.
	Approve func(*settings.Settings, []settings.Approval) error
	// Confirm asks the user before a landing, which its error refuses. Without
	// it, the host is trusted to have asked before it made the call.
	Confirm func(*trail.Run, []gitops.FileStat) error
	// OnDetails is given the facts behind each result.
	OnDetails func(Details)

	// allot, if set, is given each run before it is driven, to lower its cost cap.
	allot func(x *engine.Execution, background bool)
}

// Details is a result as data, for a host that shows more than its text.
type Details struct {
	Run       *trail.Summary    `json:"run,omitempty"`
	Questions []engine.Question `json:"questions,omitempty"`
	Plan      *engine.Preview   `json:"plan,omitempty"`
	Agents    []Offer           `json:"agents,omitempty"`
	Chains    []Offer           `json:"chains,omitempty"`

	// driven says that the call ran Run, and did not just look at it.
	driven bool
	// landing says that it tried to land a run, and landed that it did.
	landing, landed bool
}

// Tool returns the whole tool. Calls may overlap. Each opens the repository
// and reads the definitions anew, so a long-lived host never sees stale ones.
func (s *Supervisor) Tool() tools.Tool {
	return tools.New(toolName, strings.TrimSpace(description), gjson.Get(schema, "@ugly").Raw, s.answer)
}

// call is one use of the whole tool.
type call struct {
	*Supervisor
	arguments
	repo    *gitops.Repo
	details Details
}

type action struct {
	do func(*call, context.Context) (string, error)
	// changes says that it acts on a run, the checkout or the settings.
	changes bool
}

func actions() map[string]action {
	return map[string]action{
		"":        {do: (*call).start},
		"list":    {do: (*call).list},
		"get":     {do: (*call).get},
		"status":  {do: (*call).status},
		"diff":    {do: (*call).diff},
		"doctor":  {do: (*call).doctor},
		"reply":   {(*call).reply, true},
		"steer":   {(*call).steer, true},
		"stop":    {(*call).stop, true},
		"resume":  {(*call).resume, true},
		"land":    {(*call).land, true},
		"disable": {(*call).disable, true},
		"enable":  {(*call).enable, true},
	}
}

func (s *Supervisor) answer(ctx context.Context, a arguments) (string, error) {
	action, known := actions()[a.Action]
	if !known {
		names := slices.Sorted(maps.Keys(actions()))[1:]
		return "", fmt.Errorf("there is no action %q%s\nLeave action out to start a run, or give one of: %s", a.Action, source.Hint(a.Action, names), strings.Join(names, ", "))
	}
	if s.DryRun && action.changes {
		return "", fmt.Errorf("the user asked for a dry run, so %s was not done", a.Action)
	}
	repo, err := gitops.Open(ctx, s.Dir)
	if err != nil {
		return "", err
	}
	defer repo.Close()
	c := &call{Supervisor: s, arguments: a, repo: repo}
	if err := c.permitted(ctx); err != nil {
		return "", err
	}
	text, err := action.do(c, ctx)
	if s.OnDetails != nil {
		s.OnDetails(c.details)
	}
	return strings.TrimSpace(text), err
}

func (c *call) settings() (*settings.Settings, error) {
	return settings.Load(settings.FindPlaces(c.repo.Dir))
}

func (c *call) engine() (*engine.Engine, error) {
	s, err := c.settings()
	if err != nil {
		return nil, err
	}
	return engine.Open(c.repo, s, Restricted)
}
