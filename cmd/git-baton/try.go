package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"gitbaton/agents/tools"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
)

func tryCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "try", Usage: "open a shell, or run a command, in the result of a run", ArgsUsage: "[RUN] [-- COMMAND...]",
		Description: example("It runs in the sandbox, in a worktree with the run's dependencies, and exits as the\n"+
			"command does. The run and your checkout stay as they are; edits are saved as a patch.",
			"git baton try last", "git baton try last -- git log --stat", "git baton try last --step 2.2 -- 'ls | wc -l'"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "step", Usage: "take the files as `STEP` left them, even if it failed or was not picked"},
			switchFlag("no-sandbox", "run the agents' code with all your rights, as a server for your browser needs"),
			switchFlag("yes", "approve what the project or the run asks for"),
			jsonFlag(),
		},
		Action: env.actionWithRest(1, tryRun),
	}
}

func tryRun(c *cli.Context, env *Env, words, command []string) error {
	repo, err := env.App.Repo()
	if err != nil {
		return err
	}
	cwd, err := pathFromRoot(repo, ".")
	if err != nil {
		cwd = "" // a git directory or a work tree named by a variable
	}
	u := env.UI
	attachment := tools.Attachment{Words: command, In: u.In, Out: u.Out, Err: u.Err, Terminal: u.Interactive() && u.Out.Terminal && !c.Bool("json")}
	if c.Bool("json") {
		attachment.Out = u.Err
	}
	if !attachment.Terminal && term.IsTerminal(int(os.Stdin.Fd())) {
		if len(command) == 0 {
			return errors.New("a shell needs the terminal for its output too; give a command, as in `git baton try last -- make test`")
		}
		attachment.In = nil // a pager after the pipe needs the keys
	}
	request := app.TryRequest{Run: cmp.Or(words...), Step: c.String("step"), Cwd: cwd, Unconfined: c.Bool("no-sandbox"), Warn: u.Warn}
	request.Attach = func(run trail.ID) tools.Attachment {
		if attachment.Terminal && len(command) == 0 {
			u.Err.Printf("This is the result of %s. Leave with %s; edits are saved as a patch.\n", run, u.Err.Cyan("exit"))
		}
		attachment.Prompt = "(try " + run.Short() + ") $ "
		return attachment
	}
	surviveClosedOutput()
	tried, err := env.App.Try(c.Context, request, frontend(c, env))
	u.Err.Tried(tried)
	if err != nil {
		return silenceInterrupt(c, err)
	}
	if c.Bool("json") {
		err = u.Out.JSON(tried)
	}
	if err == nil && tried.ExitCode != 0 {
		return exitError{code: tried.ExitCode}
	}
	return err
}
