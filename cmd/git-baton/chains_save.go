package main

import (
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/agents"
	"gitbaton/chains"
	"gitbaton/chains/trail"
)

func saveChainCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "save", Usage: "turn an expression or a past run into a chain file", ArgsUsage: "NAME EXPR|RUN",
		Description: example("Writes .pi/chains/NAME.chain.md, or NAME.chain.json if Markdown cannot hold the chain\nor NAME has that ending.",
			`git baton chains save audit 'scout "map {task}" -> (reviewer "security" | reviewer "tests")'`,
			"git baton chains save again last"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "description", Usage: "the `TEXT` that chains list shows"},
			switchFlag("user", "save it in ~/.pi/agent/chains, for all your projects"),
			switchFlag("force", "replace the file of that name"),
			jsonFlag(),
		},
		Action: func(c *cli.Context) error { return saveChain(c, env) },
	}
}

func saveChain(c *cli.Context, env *Env) error {
	if _, err := arguments(c, 2, anyNumber); err != nil {
		return err
	}
	s, err := env.App.Settings()
	if err != nil {
		return err
	}
	dir := s.InPi("chains")
	if !c.Bool("user") {
		if _, err := env.App.Repo(); err != nil {
			return err
		}
		dir = s.InProject(".pi", "chains")
	}
	known := agents.Load(s)
	chain, err := chainToSave(c, env, known)
	if err != nil {
		return err
	}
	if err := chains.Check(chain, known.Get, s.Project).Err(); err != nil {
		return err
	}
	if c.IsSet("description") {
		chain.Description = c.String("description")
	}
	file, err := chain.Save(dir, c.Args().First(), known.Known, c.Bool("force"))
	if err != nil {
		return err
	}
	if winner, err := chains.Load(s, known).Find(chain.Name); err == nil && winner.Source != file.String() {
		env.UI.Warn(winner.Source + " has the same name and a higher priority")
	}
	if c.Bool("json") {
		return env.UI.Out.JSON(struct {
			Name   string `json:"name"`
			Source string `json:"source"`
		}{chain.Name, file.String()})
	}
	usage := "git baton run-chain " + chain.Name
	if chain.Uses("verify") {
		usage += " --verify COMMAND"
	}
	env.UI.Out.Printf("Saved %s\nRun it with: %s\n", file, env.UI.Out.Cyan(usage+" -- TASK"))
	return nil
}

// chainToSave takes one word that names no agent for a run, and all else for an expression.
func chainToSave(c *cli.Context, env *Env, known *agents.Set) (*chains.Chain, error) {
	text := strings.TrimPrefix(strings.Join(c.Args().Tail(), " "), "-- ")
	if strings.ContainsAny(text, " \t\n>[(\"'") || known.Known(text) {
		x, err := chains.ParseExpression(chains.FormChain, text)
		if err != nil {
			return nil, err
		}
		for _, warning := range x.Warnings {
			env.UI.Warn(warning.Error())
		}
		return x.Chain, nil
	}
	repo, err := env.App.Repo()
	if err != nil {
		return nil, err
	}
	run, err := trail.Open(repo).Find(c.Context, text)
	if err != nil {
		_, notAgent := known.Get(text)
		return nil, errors.Join(err, notAgent)
	}
	return run.Chain, nil
}
