package subagent

import (
	"context"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/agents/tools"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
)

// runOutput collects what a run says on its way, for the call's result.
type runOutput struct {
	warnings []string
	hooks    strings.Builder
}

// frontend is the supervisor's, with what the model is to hear of going to output.
func (c *call) frontend(output *runOutput) app.Frontend {
	front := c.supervisor.Frontend
	front.Approve, front.AfterRun, front.HookOutput = c.approve, nil, &output.hooks
	if clarify := front.Clarify; clarify != nil {
		front.Clarify = func(ctx context.Context, draft *app.Draft, background bool) (bool, error) {
			background, err := clarify(ctx, draft, background)
			if err != nil {
				err = tools.Halt{Err: err} // the model is not to try again what the user cancelled
			}
			return background, err
		}
	}
	front.Watch = func(run *trail.Run) (engine.Host, func()) {
		shown, done := c.supervisor.Frontend.StartWatching(run)
		// With no Ask, a step's question pauses the run.
		return engine.Host{OnEvent: func(event engine.Event) {
			if shown.OnEvent != nil {
				shown.OnEvent(event)
			}
			if event.Kind == engine.Warning {
				output.warnings = append(output.warnings, event.Text)
			}
		}}, done
	}
	return front
}

// unapprovedError lists what the user has yet to approve, a line each.
type unapprovedError string

func (e unapprovedError) Error() string {
	return "nothing was run: it needs the user's approval to" + string(e)
}

// approve fails unless the user has granted all that is asked. A call is a
// model's word, and never grants anything.
func (c *call) approve(s *settings.Settings, asked []settings.Approval) error {
	if askUser := c.supervisor.Frontend.Approve; askUser != nil {
		if err := askUser(s, asked); err != nil {
			return err
		}
	}
	var pending string
	for _, approval := range asked {
		if !s.Approved(approval) {
			pending += "\n- " + approval.What
		}
	}
	if pending == "" {
		return nil
	}
	return unapprovedError(pending)
}
