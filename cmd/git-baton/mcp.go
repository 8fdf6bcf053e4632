package main

import (
	"github.com/urfave/cli/v2"

	"gitbaton/agents/models"
	"gitbaton/agents/session"
	"gitbaton/chains/trail"
	"gitbaton/cmd/mcp"
	"gitbaton/cmd/subagent"
)

func mcpCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "mcp", Usage: "serve the subagent tool to a coding agent, over MCP on stdio",
		Description: example("It works on the repository of the folder that the host starts it in.",
			"claude mcp add baton -- git baton mcp", "codex mcp add baton -- git baton mcp"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "default-model", Usage: "use `MODEL` for agents that name none"},
			&cli.StringFlag{Name: "session", Usage: "the Pi session `FILE` that agents fork, read at each run"},
			switchFlag("allow-force", "let a call land work that is not ready, for a host that asks you before each"),
			switchFlag("users-own", "record approvals and edits as yours, for a host whose calls are what you typed"),
		},
		Action: env.action(0, 0, serveMCP),
	}
}

func serveMCP(c *cli.Context, env *Env, _ []string) error {
	supervisor := subagent.Supervisor{UsersOwn: c.Bool("users-own")}
	supervisor.Defaults.Run.Options.DefaultModel = c.String("default-model")
	if file := c.String("session"); file != "" {
		supervisor.Conversation = func() ([]models.Message, error) { return session.Read(file) }
	}
	if c.Bool("allow-force") {
		supervisor.ConfirmForce = func(*trail.Run) error { return nil }
	}
	surviveClosedOutput()
	return mcp.Serve(c.Context, supervisor, version(), env.UI.In, env.UI.Out)
}
