package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/chains"
	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
	"gitbaton/cmd/subagent"
	"gitbaton/cmd/ui"
	"gitbaton/gitops"
)

func askCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "ask", ArgsUsage: "TEXT", Usage: "say in plain words what you want, and have a model run the agents", Flags: startFlags(),
		Description: example("The flags hold for every run that it starts, --max-cost and --timeout for all\ntogether. It lands a run only once you confirm, or with --yes.",
			`git baton ask "Run the review chain on this branch."`, `git baton ask "Show me the available subagents."`),
		Action: env.action(0, anyNumber, ask),
	}
}

func ask(c *cli.Context, env *Env, words []string) error {
	defaults, err := readStartFlags(c, env, &chains.Expression{Task: strings.Join(words, " ")})
	if err != nil {
		return err
	}
	if strings.TrimSpace(defaults.Run.Task) == "" {
		return errors.New(`say what you want, as in: git baton ask "Run the review chain on this branch."`)
	}
	supervisor := subagent.Supervisor{Defaults: defaults, Frontend: frontend(c, env)}
	if !c.Bool("yes") && !c.Bool("land") {
		supervisor.Confirm = env.confirmLanding
	}
	if !c.Bool("yes") {
		supervisor.ConfirmDrop = func(run *trail.Run) error {
			return env.confirm(fmt.Sprintf("Drop run %s (%s)?", run.ID, run.Title()), "that", "drop "+run.ID.Short())
		}
	}
	supervisor.ConfirmForce = func(run *trail.Run) error {
		return env.confirm("Run "+string(run.ID)+" is not ready. Land it all the same?", "that", "land --force "+run.ID.Short())
	}
	if c.Bool("clarify") && !env.UI.Interactive() {
		return ui.ErrClarifyNeedsTerminal
	}
	request := subagent.AskRequest{Text: defaults.Run.Task, OnNotice: func(text string) { env.UI.Err.Printf("supervisor: %s\n", text) }}
	if env.UI.Interactive() {
		request.Consult = env.UI.Consult
	}
	surviveClosedOutput()
	outcome, err := supervisor.Ask(c.Context, env.App, request)
	if outcome.Runs == nil {
		return err // nothing was spent
	}
	return errors.Join(printOutcome(c, env, outcome), exitForOutcome(c.Context, outcome, err))
}

// filesInQuestion is how many changed files are listed above a question about them.
const filesInQuestion = 20

func (env *Env) confirmLanding(run *trail.Run, changes []gitops.FileStat) error {
	if env.UI.Interactive() {
		env.UI.Err.DiffStat(changes, filesInQuestion)
	}
	return env.confirm("Land "+string(run.ID)+"?", "the landing", "land "+run.ID.Short())
}

// confirm fails unless a person at the terminal says yes.
func (env *Env) confirm(question, what, command string) error {
	if env.UI.Interactive() && env.UI.Confirm(question) {
		return nil
	}
	return errors.New("the user has not confirmed " + what + ", so nothing changed. Do not try again; they can run `git baton " + command + "`")
}

// printOutcome prints the model's answer, and then how its runs really stand.
func printOutcome(c *cli.Context, env *Env, outcome subagent.Outcome) error {
	if c.Bool("json") {
		// The latest run's keys are at the top, as for every command that starts one.
		var latest *audit.Summary
		if n := len(outcome.Runs); n > 0 {
			latest = &outcome.Runs[n-1]
		}
		return env.UI.Out.JSON(struct {
			*audit.Summary
			subagent.Outcome
		}{latest, outcome})
	}
	if outcome.Answer != "" {
		env.UI.Out.Printf("%s\n", outcome.Answer)
	}
	ctx := context.WithoutCancel(c.Context)
	for _, summary := range outcome.Runs {
		state, err := env.App.Status(ctx, app.StatusRequest{Run: string(summary.ID)})
		if err != nil {
			return err
		}
		shown, err := readRunStatus(ctx, app.RunState{Run: state.Run, Summary: summary})
		if err != nil {
			return err
		}
		ui.Ending(env.UI.Err, shown)
	}
	return nil
}

// exitForOutcome goes by what happened, not by what the model says of it.
func exitForOutcome(ctx context.Context, outcome subagent.Outcome, err error) error {
	switch {
	case errors.As(err, new(exitError)):
		return err
	case ctx.Err() != nil:
		return exitError{code: exitInterrupted}
	case errors.Is(err, subagent.ErrLimit):
		return exitError{exitPaused, err}
	case err != nil:
		return exitError{exitFailed, err}
	case outcome.Refused:
		return exitError{exitFailed, errors.New("nothing was landed; `git baton land` does that, or says what is in the way")}
	}
	for _, run := range outcome.Runs {
		followed := slices.ContainsFunc(outcome.Runs, func(later audit.Summary) bool { return slices.Contains(later.Line, run.ID) })
		if run.Status != trail.Done && run.Status != trail.Running && !followed {
			return exitFor(ctx, run.Status)
		}
	}
	return nil
}
