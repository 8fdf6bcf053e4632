package subagent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/chains/trail"
)

// permitted refuses a call whose limits would not hold, or that the user's settings forbid.
func (c *call) permitted(ctx context.Context) error {
	for _, key := range c.given {
		forStart := c.options[key] != nil || key == "verify" || key == "edits" || key == "clarify" && c.clarifying()
		if forStart && c.Action != "" {
			return fmt.Errorf("%s is for starting a run, and the action %s does not take it", key, c.Action)
		}
	}
	if c.Action == "" && c.AgentScope != "" && c.AgentScope != "both" {
		return errors.New(`agentScope cannot choose where a run's agents come from; leave it out ({"action": "get"} shows an agent's source)`)
	}
	if !actions()[c.Action].changes && c.Action != "" {
		return nil
	}
	s, err := c.settings()
	if err != nil && c.Action != "stop" { // broken settings must not keep a run spending
		return err
	}
	used := append(slices.Sorted(maps.Keys(c.options)), c.Action)
	if c.Verify != "" {
		used = append(used, "verify")
	}
	if c.Action == "resume" && c.Message != "" {
		used = append(used, "steer")
	}
	for _, name := range used {
		if rule, refused := s.Limits.Refused[name]; refused {
			return fmt.Errorf("%s is switched off by %s; the user can change that, or use `git baton` in their terminal", name, rule)
		}
	}
	background := c.Async || c.Background || slices.Contains(strings.Fields(c.Expression), "--bg")
	if !background || !slices.Contains([]string{"", "resume", "reply"}, c.Action) {
		return nil
	}
	return c.permitBackground(ctx, s.Limits)
}

// permitBackground counts the repository's running runs as the session's.
func (c *call) permitBackground(ctx context.Context, limits settings.Limits) error {
	if limits.SessionSteps.Most > 0 {
		return fmt.Errorf("%s cannot count the agents of a run in the background; leave async out", limits.SessionSteps)
	}
	if limits.BackgroundRuns.Most == 0 {
		return nil
	}
	runs, err := c.runs().Summaries(ctx, 0)
	if err != nil {
		return fmt.Errorf("count the running runs: %w", err)
	}
	running := len(slices.DeleteFunc(runs, func(run trail.Summary) bool { return run.Status != trail.Running }))
	if limits.BackgroundRuns.Exceeded(running + 1) {
		return fmt.Errorf("%s is reached; wait for a run with status, or leave async out", limits.BackgroundRuns)
	}
	return nil
}
