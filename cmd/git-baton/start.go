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
	"gitbaton/agents/runtime"
	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
)

func runCommand(app *App) *cli.Command {
	return expressionCommand(app, chains.FormRun, "AGENT [TASK]", "run one agent",
		`git baton run scout "map the login code"`, `git baton run 'worker[thinking=low]' fix the typo in README.md --land`)
}

func chainCommand(app *App) *cli.Command {
	return expressionCommand(app, chains.FormChain, "EXPR", "run agents one after another, each given the last one's work",
		`git baton chain 'scout "map the login code" -> planner -> worker'`,
		`git baton chain 'worker "add a cache" -> (reviewer "security" | reviewer "speed")'`)
}

func parallelCommand(app *App) *cli.Command {
	return expressionCommand(app, chains.FormParallel, "EXPR", "run agents side by side and merge their work",
		`git baton parallel 'reviewer "security" -> reviewer "speed"'`, `git baton parallel scout researcher -- how do we sign tokens?`)
}

func expressionCommand(app *App, form chains.Form, args, usage string, examples ...string) *cli.Command {
	return &cli.Command{
		Name: string(form), ArgsUsage: args, Usage: usage, Flags: startFlags(),
		Description: example("Each step works in its own worktree and ends as a commit. Your checkout stays as it\nis until `git baton land`.", examples...),
		Action: func(c *cli.Context) error {
			if _, err := arguments(c, 1, anyNumber); err != nil {
				return err
			}
			expression, err := chains.ParseExpression(form, strings.Join(c.Args().Slice(), " "))
			if err != nil {
				return err
			}
			return start(c, app, expression)
		},
	}
}

func runChainCommand(app *App) *cli.Command {
	return &cli.Command{
		Name: "run-chain", ArgsUsage: "NAME -- TASK", Usage: "run a saved chain", Flags: startFlags(),
		Description: example("NAME is a chain of `git baton chains list`, or a chain file.",
			"git baton run-chain implement -- add rate limits to the login"),
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 1, anyNumber)
			if err != nil {
				return err
			}
			e, err := app.Engine()
			if err != nil {
				return err
			}
			expression := chains.TaskExpression(strings.Join(args[1:], " "))
			if expression.Chain, err = e.Chains().Get(args[0]); err != nil {
				return err
			}
			return start(c, app, expression)
		},
	}
}

func startFlags() []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "task-file", Usage: "read the task from `FILE`, or with - from stdin"},
		switchFlag("fork", "let every agent see the parent conversation, or else the branch's commits"),
		switchFlag("fresh", "let no agent see it"),
		&cli.StringFlag{Name: "session", Usage: "the Pi session `FILE` to fork", EnvVars: []string{"PI_SESSION_FILE"}},
		&cli.StringFlag{Name: "from", Usage: "start from the commit `REV`, not from your files"},
		&cli.StringFlag{Name: "branch", Usage: "start from the branch `NAME`, or make it, and land there"},
		&cli.StringSliceFlag{Name: "scope", Usage: "change only files that match `GLOB`"},
		switchFlag("changed", "change only the files that this branch has changed"),
		&cli.StringFlag{Name: "verify", Usage: "check the work with `COMMAND`: where the chain places {verify}, else at its end"},
		switchFlag("land", "land the run when it is done"),
		switchFlag("keep", "keep the steps' branches"),
		switchFlag("clarify", "first show the chain, to change its models, thinking and tasks"),
		switchFlag("dry-run", "print the plan, and run nothing"),
	}, driveFlags()...)
}

// start plans a run, and begins it.
func start(c *cli.Context, app *App, expression *chains.Expression) error {
	e, err := app.Engine()
	if err != nil {
		return err
	}
	request, err := requestOf(c, app, expression)
	if err != nil {
		return err
	}
	return launch(c, app, e, request, expression)
}

// launch plans a request and begins it, as the flags and the expression say.
func launch(c *cli.Context, app *App, e *engine.Engine, request engine.Request, expression *chains.Expression) error {
	plan, err := e.Plan(c.Context, request)
	if err != nil {
		return err
	}
	background := c.Bool("bg") || expression.Background
	if c.Bool("clarify") {
		if plan, background, err = clarify(c.Context, app, e, plan, background); err != nil {
			return err
		}
	}
	for _, warning := range expression.Warnings {
		plan.Warnings = append(plan.Warnings, warning.Error())
	}
	if c.Bool("dry-run") {
		return dryRun(c, app, plan)
	}
	if err := approve(c, app, e, plan.Approvals); err != nil {
		return err
	}
	x, err := e.Begin(c.Context, plan)
	if err != nil {
		return err
	}
	return drive(c, app, x, background)
}

func dryRun(c *cli.Context, app *App, plan *engine.Plan) error {
	for _, warning := range plan.Warnings {
		app.UI.Warn(warning)
	}
	for _, approval := range plan.Approvals {
		app.UI.Warn("it will need your approval to " + approval.What)
	}
	return conclude(c, app, plan.Preview(), nil, app.UI.Out.Plan)
}

func requestOf(c *cli.Context, app *App, expression *chains.Expression) (request engine.Request, err error) {
	amendment, err := amendmentOf(c)
	if err != nil {
		return request, err
	}
	request = engine.Request{
		Chain: expression.Chain, Task: expression.Task, From: c.String("from"), Branch: c.String("branch"), Changed: c.Bool("changed"),
		Options: trail.Options{
			Model: amendment.Model, Thinking: amendment.Thinking, MaxCost: amendment.MaxCost,
			Scope: c.StringSlice("scope"), Keep: c.Bool("keep"), Land: c.Bool("land") || c.IsSet("branch"),
		},
		Verify: c.String("verify"),
	}
	switch fork := c.Bool("fork") || expression.Fork; {
	case fork && c.Bool("fresh"):
		return request, errors.New("give --fork or --fresh, not both")
	case fork:
		request.Options.Context = agents.Fork
	case c.Bool("fresh"):
		request.Options.Context = agents.Fresh
	}
	if c.IsSet("task-file") {
		text, err := readTask(app, c.String("task-file"))
		if err != nil {
			return request, fmt.Errorf("--task-file: %w", err)
		}
		request.Task = strings.TrimSpace(request.Task + "\n\n" + text)
	}
	if file := c.String("session"); file != "" && !c.Bool("fresh") {
		request.Conversation, err = runtime.ReadSession(file)
		// Pi names its session before it has written a line of it.
		if errors.Is(err, os.ErrNotExist) && file == os.Getenv("PI_SESSION_FILE") {
			err = nil
		} else if err != nil {
			err = fmt.Errorf("--session: %w", err)
		}
	}
	return request, err
}

func readTask(app *App, name string) (string, error) {
	const limit = 64 << 20
	file, err := app.UI.In, error(nil)
	switch name {
	case "":
		return "", errors.New("give the name of a file, or - for stdin")
	case "-":
		name = "stdin"
	default:
		if file, err = os.Open(name); err != nil {
			return "", err
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return "", err
	}
	if len(data) > limit {
		return "", errors.New("the task is larger than the limit of 64 MiB")
	}
	text := source.Decode(data)
	if !strings.ContainsFunc(text, isVisible) {
		return "", fmt.Errorf("%s is empty; write the task in it", name)
	}
	return text, nil
}

func isVisible(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) }
