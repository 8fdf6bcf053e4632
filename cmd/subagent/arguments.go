package subagent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// checkArguments refuses an argument that the call's action would pass over.
func (c *call) checkArguments() error {
	args := c.args
	for _, key := range args.Given {
		forStart := args.Options[key] != nil || key == "verify" || key == "edits" || key == "clarify" && args.Clarifying()
		if forStart && args.Action != "" {
			return fmt.Errorf("%s is for starting a run, and the action %s does not take it", key, args.Action)
		}
	}
	if args.Action == "" && args.AgentScope != "" && args.AgentScope != "both" {
		return errors.New(`agentScope cannot choose where a run's agents come from; leave it out ({"action": "get"} shows an agent's source)`)
	}
	for _, rule := range []struct {
		name    string
		given   bool
		actions []string
	}{
		{"bestOf", args.BestOf != "", []string{""}},
		{"approve", len(args.Approve) > 0, []string{"", "continue", "redo"}},
		{"with", len(args.With) > 0, []string{"resume", "redo"}},
		{"paths", len(args.Paths) > 0, []string{"diff", "land"}},
		{"command", args.Command != "", []string{"try"}},
		{"resolve", args.Resolve, []string{"land"}},
		{"force", args.Force, []string{"land"}},
	} {
		if rule.given && !slices.Contains(rule.actions, args.Action) {
			uses := append([]string{cmp.Or(rule.actions[0], "starting a run")}, rule.actions[1:]...)
			return fmt.Errorf("%s is only for %s", rule.name, strings.Join(uses, ", "))
		}
	}
	return nil
}
