package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/chains"
	"gitbaton/cmd/app"
	"gitbaton/hooks/review"
)

func findingsCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "findings", ArgsUsage: "[FINDING [QUESTION]]", Usage: "list what reviews found, or ask about one finding",
		Description: example("It lists the open, dismissed and dropped findings of this branch's last review. FINDING is an\nid or PATH:LINE. A question starts a run, to which the flags of a run apply.",
			"git baton findings", "git baton findings 3fa9c2d1", `git baton findings 3fa9c2d1 "Can a caller reach this?"`),
		Flags:  append([]cli.Flag{switchFlag("all", "list the last review of every branch"), switchFlag("dry-run", "print the plan for a question, and run nothing")}, driveFlags()...),
		Action: env.action(0, anyNumber, showFindings),
	}
}

func showFindings(c *cli.Context, env *Env, args []string) error {
	if len(args) < 2 {
		if i := slices.IndexFunc(c.LocalFlagNames(), func(name string) bool { return name != "all" && name != "json" }); i >= 0 {
			return fmt.Errorf("--%s is for the run that answers a question; give a finding and a question, or leave it out", c.LocalFlagNames()[i])
		}
	}
	if len(args) == 0 {
		list, err := env.App.Findings(c.Context, c.Bool("all"), env.UI.Warn)
		return conclude(c, env, list, err, func(list app.FindingList) { env.UI.Out.FindingList(list.Reviews, list.Dismissals, list.OtherReviews) })
	}
	found, err := env.App.Finding(args[0], env.UI.Warn)
	if err != nil || len(args) == 1 {
		return conclude(c, env, found.Finding, err, env.UI.Out.Finding)
	}
	return askAbout(c, env, found, strings.TrimSpace(strings.Join(args[1:], " ")))
}

func askAbout(c *cli.Context, env *Env, found review.Located, question string) error {
	if question == "" {
		return errors.New("the question is empty")
	}
	request, err := readStartFlags(c, env, &chains.Expression{})
	if err != nil {
		return err
	}
	result, err := env.App.AskAbout(c.Context, found, question, request, frontend(c, env))
	return printResult(c, env, result, err)
}
