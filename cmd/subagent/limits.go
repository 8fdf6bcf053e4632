package subagent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

// checkLimits refuses a call that the user's settings forbid.
func (c *call) checkLimits(ctx context.Context) error {
	if !actions()[c.args.Action].changes && c.args.Action != "" {
		return nil
	}
	s, err := c.app.Settings()
	if err != nil && c.args.Action != "stop" { // broken settings must not keep a run spending
		return err
	}
	used := append(slices.Sorted(maps.Keys(c.args.Options)), c.args.Action)
	if c.args.Verify != "" || c.args.Action == "try" {
		used = append(used, "verify")
	}
	if c.args.Action == "resume" && c.args.Message != "" {
		used = append(used, "steer")
	}
	if c.args.Action == "continue" || c.args.Action == "redo" {
		used = append(used, "resume") // pi-subagents follows a run up by resuming it
	}
	for _, name := range used {
		if rule, refused := s.Limits.Refused[name]; refused {
			return fmt.Errorf("%s is switched off by %s; the user can change that, or use `git baton` in their terminal", name, rule)
		}
	}
	background := c.mode().Background || slices.Contains(strings.Fields(c.args.Expression), "--bg")
	if !background || c.args.Action != "" && !goesOn(c.args.Action) {
		return nil
	}
	return c.checkBackground(ctx, s.Limits)
}

// goesOn reports whether an action has agents carry on from where a run is.
func goesOn(action string) bool {
	return slices.Contains([]string{"resume", "reply", "continue", "redo"}, action)
}

// checkBackground counts the repository's running runs as the session's.
func (c *call) checkBackground(ctx context.Context, limits settings.Limits) error {
	if limits.SessionSteps.Most > 0 {
		return fmt.Errorf("%s cannot count the agents of a run in the background; leave async out", limits.SessionSteps)
	}
	if limits.BackgroundRuns.Most == 0 {
		return nil
	}
	runs, err := c.app.Runs(ctx, 0)
	if err != nil {
		return fmt.Errorf("count the running runs: %w", err)
	}
	running := len(slices.DeleteFunc(runs, func(run audit.Summary) bool { return run.Status != trail.Running }))
	if limits.BackgroundRuns.Exceeded(running + 1) {
		return fmt.Errorf("%s is reached; wait for a run with status, or leave async out", limits.BackgroundRuns)
	}
	return nil
}
