package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"gitbaton/agents"
	"gitbaton/agents/source"
	"gitbaton/chains"
)

func chainsCommand(env *Env) *cli.Command {
	list := func(c *cli.Context) error { return listChains(c, env) }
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
			Flags:       []cli.Flag{jsonFlag()}, Action: func(c *cli.Context) error { return showChain(c, env) },
		}, {
			Name: "check", Usage: "check chains, or every definition, without calling a model", ArgsUsage: "[NAME|FILE]...",
			Description: example("With no name it checks the settings and every agent and chain. It exits 2 on an error.", "git baton chains check"),
			Flags:       []cli.Flag{jsonFlag()}, Action: func(c *cli.Context) error { return checkChains(c, env) },
		}, saveChainCommand(env)},
	}
}

// chainSets loads the chains, and the agents that they name.
func chainSets(env *Env) (*chains.Set, *agents.Set, error) {
	s, err := env.App.Settings()
	if s == nil {
		return nil, nil, err
	}
	known := agents.Load(s)
	return chains.Load(s, known), known, err
}

func listChains(c *cli.Context, env *Env) error {
	if _, err := arguments(c, 0, 0); err != nil {
		return err
	}
	set, _, err := chainSets(env)
	if err != nil {
		return err
	}
	for _, problem := range set.Problems() {
		env.UI.Warn(problem.Error())
	}
	if c.Bool("json") {
		return env.UI.Out.JSON(set.All())
	}
	env.UI.ChainList(set.All())
	return nil
}

func showChain(c *cli.Context, env *Env) error {
	words, err := arguments(c, 1, 1)
	if err != nil {
		return err
	}
	set, known, err := chainSets(env)
	if err != nil {
		return err
	}
	listing, err := set.Find(words[0])
	if err != nil {
		return err
	}
	for _, warning := range listing.Problems.Warnings() {
		env.UI.Warn(warning.Error())
	}
	if err := listing.Problems.Err(); err != nil {
		return err
	}
	if c.Bool("json") {
		return env.UI.Out.JSON(listing.Chain)
	}
	env.UI.ChainDiagram(listing, known.Get)
	return nil
}

func checkChains(c *cli.Context, env *Env) error {
	names, err := arguments(c, 0, anyNumber)
	if err != nil {
		return err
	}
	set, known, err := chainSets(env)
	if set == nil {
		return err
	}
	var found source.Problems
	found.Add(source.Pos{}, err)
	var listings []chains.Listing
	agentCount := 0
	if len(names) == 0 {
		s, _ := env.App.Settings()
		found = slices.Concat(found, s.Warnings, known.Problems(), set.Problems())
		listings, agentCount = set.All(), len(known.All())
	}
	for _, name := range names {
		listing, err := set.Find(name)
		if found.Add(source.Pos{}, err); err == nil {
			listings = append(listings, listing)
		}
	}
	for _, listing := range listings {
		found = append(found, listing.Problems...)
	}
	// An agent's problem is also that of each chain that uses it.
	problems, seen := source.Problems{}, map[source.Problem]bool{}
	for _, problem := range found {
		if !seen[problem] {
			problems, seen[problem] = append(problems, problem), true
		}
	}
	if c.Bool("json") {
		err = env.UI.Out.JSON(struct {
			OK       bool            `json:"ok"`
			Agents   int             `json:"agents"`
			Chains   int             `json:"chains"`
			Problems source.Problems `json:"problems"`
		}{problems.Err() == nil, agentCount, len(listings), problems})
	} else {
		env.UI.ChainsChecked(agentCount, listings, problems)
	}
	if problems.Err() != nil {
		return exitError{code: exitBadInput}
	}
	return err
}
