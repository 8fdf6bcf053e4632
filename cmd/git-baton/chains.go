package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/cmd/app"
)

func chainsCommand(env *Env) *cli.Command {
	list := env.action(0, 0, listChains)
	return &cli.Command{
		Name: "chains", Usage: "list, show, check and save chains",
		Description: example("Chains are .chain.md and .chain.json files, which run-chain runs by name.", "git baton chains show implement"),
		Flags:       []cli.Flag{jsonFlag()}, Action: list,
		Subcommands: []*cli.Command{{
			Name: "list", Usage: "list the chains and where each comes from",
			Description: example("Lists the project's chains, yours, those of packages and the builtins.", "git baton chains list"),
			Flags:       []cli.Flag{jsonFlag()}, Action: list,
		}, {
			Name: "show", Usage: "draw a chain's steps and the flow of its handoffs", ArgsUsage: "NAME|FILE",
			Description: example("With --json it prints the chain as a .chain.json file.", "git baton chains show fix", "git baton chains show fix --json > my-fix.chain.json"),
			Flags:       []cli.Flag{jsonFlag()}, Action: env.action(1, 1, showChain),
		}, {
			Name: "check", Usage: "check chains, or every definition, without calling a model", ArgsUsage: "[NAME|FILE]...",
			Description: example("With no name it checks the settings and every agent and chain. It exits 2 on an error.", "git baton chains check"),
			Flags:       []cli.Flag{jsonFlag()}, Action: env.action(0, anyNumber, checkChains),
		}, {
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
			Action: env.action(2, anyNumber, saveChain),
		}},
	}
}

func listChains(c *cli.Context, env *Env, _ []string) error {
	d, err := env.App.Definitions()
	if err != nil {
		return err
	}
	for _, problem := range d.Chains().Problems() {
		env.UI.Warn(problem.Error())
	}
	return conclude(c, env, d.Chains().All(), nil, env.UI.ChainList)
}

func showChain(c *cli.Context, env *Env, args []string) error {
	d, err := env.App.Definitions()
	if err != nil {
		return err
	}
	listing, err := d.Chains().Find(args[0])
	if err != nil {
		return err
	}
	return conclude(c, env, listing.Chain, env.warnOrFail(listing.Problems), func(*chains.Chain) {
		env.UI.ChainDiagram(listing, d.Agents.Get)
	})
}

// warnOrFail prints the warnings among a definition's problems, and returns the errors.
func (env *Env) warnOrFail(problems source.Problems) error {
	for _, warning := range problems.Warnings() {
		env.UI.Warn(warning.Error())
	}
	return problems.Err()
}

func checkChains(c *cli.Context, env *Env, names []string) error {
	if s, err := env.App.Settings(); s == nil {
		return err
	}
	d, err := env.App.Definitions() // an error in the settings is among the problems
	checked := d.Check(names...)
	if len(names) == 0 && err == nil {
		checked.Problems = append(checked.Problems, d.CheckStart()...)
	}
	ok := checked.Problems.Err() == nil
	if c.Bool("json") {
		err = env.UI.Out.JSON(struct {
			OK       bool            `json:"ok"`
			Agents   int             `json:"agents"`
			Chains   int             `json:"chains"`
			Problems source.Problems `json:"problems"`
		}{ok, checked.Agents, len(checked.Chains), checked.Problems})
	} else {
		env.UI.ChainsChecked(checked.Agents, checked.Chains, checked.Problems)
	}
	if !ok {
		return exitError{code: exitBadInput}
	}
	return err
}

func saveChain(c *cli.Context, env *Env, _ []string) error {
	request := app.SaveChainRequest{
		Name: c.Args().First(), Source: strings.TrimPrefix(strings.Join(c.Args().Tail(), " "), "-- "),
		ForUser: c.Bool("user"), Replace: c.Bool("force"),
	}
	if c.IsSet("description") {
		request.Description = new(c.String("description"))
	}
	saved, err := env.App.SaveChain(c.Context, request)
	env.warn(saved.Warnings)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return env.UI.Out.JSON(struct {
			Name   string `json:"name"`
			Source string `json:"source"`
		}{saved.Chain.Name, saved.File.String()})
	}
	usage := "git baton run-chain " + saved.Chain.Name
	if saved.Chain.Uses("verify") {
		usage += " --verify COMMAND"
	}
	env.UI.Out.Printf("Saved %s\nRun it with: %s\n", saved.File, env.UI.Out.Cyan(usage+" -- TASK"))
	return nil
}
