package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/urfave/cli/v2"

	"gitbaton/agents"
	"gitbaton/agents/session"
	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
)

func runCommand(env *Env) *cli.Command {
	return expressionCommand(env, chains.FormRun, "AGENT [TASK]", "run one agent",
		`git baton run scout "map the login code"`, `git baton run 'worker[thinking=low]' fix the typo in README.md --land`)
}

func chainCommand(env *Env) *cli.Command {
	return expressionCommand(env, chains.FormChain, "EXPR", "run agents one after another, each given the last one's work",
		`git baton chain 'scout "map the login code" -> planner -> worker'`,
		`git baton chain 'worker "add a cache" -> (reviewer "security" | reviewer "speed")'`)
}

func parallelCommand(env *Env) *cli.Command {
	return expressionCommand(env, chains.FormParallel, "EXPR", "run agents side by side and merge their work",
		`git baton parallel 'reviewer "security" -> reviewer "speed"'`, `git baton parallel scout researcher -- how do we sign tokens?`)
}

func expressionCommand(env *Env, form chains.Form, args, usage string, examples ...string) *cli.Command {
	return &cli.Command{
		Name: string(form), ArgsUsage: args, Usage: usage, Flags: startFlags(),
		Description: example("Each step works in its own worktree and ends as a commit. Your checkout stays as it\nis until `git baton land`.", examples...),
		Action: env.action(1, anyNumber, func(c *cli.Context, env *Env, _ []string) error {
			// A "--" stays in: it is part of the expression.
			expression, err := chains.ParseExpression(form, expressionText(env, c.Args().Slice()))
			if err != nil {
				return err
			}
			return start(c, env, expression)
		}),
	}
}

// expressionText joins the arguments. The shell has taken the quotes from a name
// such as "Code Reviewer", so they are put back.
func expressionText(env *Env, args []string) string {
	if quoted := chains.QuoteName(args[0]); quoted != args[0] {
		if e, err := env.App.Engine(); err == nil && e.Agents.Known(args[0]) {
			return strings.Join(append([]string{quoted}, args[1:]...), " ")
		}
	}
	return strings.Join(args, " ")
}

func runChainCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "run-chain", ArgsUsage: "NAME -- TASK", Usage: "run a saved chain", Flags: startFlags(),
		Description: example("NAME is a chain of `git baton chains list`, or a chain file.",
			"git baton run-chain implement -- add rate limits to the login"),
		Action: env.action(1, anyNumber, runChain),
	}
}

func runChain(c *cli.Context, env *Env, args []string) error {
	e, err := env.App.Engine()
	if err != nil {
		return err
	}
	expression := chains.TaskExpression(strings.Join(args[1:], " "))
	expression.Chain, err = e.Chains().Get(args[0])
	if err != nil {
		return err
	}
	return start(c, env, expression)
}

func startFlags() []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "task-file", Usage: "read the task from `FILE`, or with - from stdin"},
		switchFlag("fork", "let every agent see the parent conversation, or else the branch's commits"),
		switchFlag("fresh", "let no agent see it"),
		&cli.StringFlag{Name: "session", Usage: "the Pi session `FILE` to fork", EnvVars: []string{"PI_SESSION_FILE"}},
		&cli.StringFlag{Name: "from", Usage: "start from `REV`, a commit or a run, and not from your files"},
		&cli.StringFlag{Name: "branch", Usage: "start from the branch `NAME`, or make it, and land there"},
		&cli.StringSliceFlag{Name: "scope", Usage: "change only files that match `GLOB`"},
		switchFlag("changed", "change only the files that this branch has changed"),
		&cli.StringFlag{Name: "verify", Usage: "check the work with `COMMAND`: where the chain places {verify}, else at its end"},
		approveFlag(),
		&cli.StringFlag{Name: "best-of", Usage: "try the step that changes code `N` times, or once on each of several models (a,b), and keep the best"},
		switchFlag("land", "land the run when it is done"),
		switchFlag("keep", "keep the steps' branches"),
		switchFlag("clarify", "first show the chain, to change its models, thinking and tasks"),
		switchFlag("dry-run", "print the plan, and run nothing"),
	}, append(spreadFlags(), driveFlags()...)...)
}

func start(c *cli.Context, env *Env, expression *chains.Expression) error {
	// What is wrong with the set-up is said before a task is read from stdin.
	if _, err := env.App.Engine(); err != nil {
		return err
	}
	request, err := readStartFlags(c, env, expression)
	if err != nil {
		return err
	}
	result, err := env.App.Start(c.Context, request, frontend(c, env))
	return printResult(c, env, result, err)
}

// readStartFlags makes a request of startFlags and the expression's own.
func readStartFlags(c *cli.Context, env *Env, expression *chains.Expression) (request app.StartRequest, err error) {
	amendment, err := amendmentOf(c)
	if err != nil {
		return request, err
	}
	run := plan.Request{
		Chain: expression.Chain, Task: expression.Task,
		From: c.String("from"), Branch: c.String("branch"), Changed: c.Bool("changed"), Verify: c.String("verify"),
		Approve: c.StringSlice("approve"), BestOf: c.String("best-of"),
		Options: trail.Options{
			Model: amendment.Model, Thinking: amendment.Thinking, MaxCost: amendment.MaxCost,
			Scope: c.StringSlice("scope"), Keep: c.Bool("keep"), Land: c.Bool("land") || c.IsSet("branch"),
			Spread: amendment.Spread, Sharing: amendment.Sharing,
		},
	}
	switch fork := c.Bool("fork") || expression.Fork; {
	case fork && c.Bool("fresh"):
		return request, errors.New("give --fork or --fresh, not both")
	case fork:
		run.Options.Context = agents.Fork
	case c.Bool("fresh"):
		run.Options.Context = agents.Fresh
	}
	if run.Task, err = withTaskFile(c, env, run.Task); err != nil {
		return request, err
	}
	if file := c.String("session"); file != "" && !c.Bool("fresh") {
		run.Conversation, err = session.Read(file)
		// Pi names its session before it has written a line of it.
		unwritten := errors.Is(err, os.ErrNotExist) && file == os.Getenv("PI_SESSION_FILE")
		if err != nil && !unwritten {
			return request, fmt.Errorf("--session: %w", err)
		}
	}
	mode := readMode(c)
	mode.Background = mode.Background || expression.Background
	return app.StartRequest{Run: run, Mode: mode, Warnings: expression.Warnings, DryRun: c.Bool("dry-run")}, nil
}

// withTaskFile adds the text of --task-file to what the arguments gave.
func withTaskFile(c *cli.Context, env *Env, task string) (string, error) {
	if !c.IsSet("task-file") {
		return task, nil
	}
	text, err := readText(env, c.String("task-file"), "task")
	if err != nil {
		return "", fmt.Errorf("--task-file: %w", err)
	}
	return strings.TrimSpace(task + "\n\n" + text), nil
}

// readText reads a task or a handoff, as what says, from a file or with "-" from stdin.
func readText(env *Env, name, what string) (string, error) {
	const limit = 64 << 20
	file := env.UI.In
	switch name {
	case "":
		return "", errors.New("give the name of a file, or - for stdin")
	case "-":
		name = "stdin"
	default:
		opened, err := os.Open(withHome(name))
		if err != nil {
			return "", err
		}
		defer opened.Close()
		file = opened
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return "", err
	}
	if len(data) > limit {
		return "", fmt.Errorf("the %s is larger than the limit of 64 MiB", what)
	}
	text := source.Decode(data)
	if !strings.ContainsFunc(text, isVisible) {
		return "", fmt.Errorf("%s is empty; write the %s in it", name, what)
	}
	return text, nil
}

func isVisible(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) }
