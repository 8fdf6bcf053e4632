package main

import (
	"embed"
	"errors"
	"io/fs"
	"path"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/settings"
	"gitbaton/cmd/mcp"
)

//go:embed starter
var starterFiles embed.FS

func initCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "write a commented starting point in .pi",
		Description: example("Writes settings, an agent and a chain to take after. Overwrites nothing, and\nnothing else needs them.", "git baton init", "git baton init --pi"),
		Flags:       []cli.Flag{switchFlag("pi", "instead, give Pi /run, /chain, /parallel, /run-chain and the subagent tool"), jsonFlag()},
		Action:      env.action(0, 0, initProject),
	}
}

func initProject(c *cli.Context, env *Env, _ []string) error {
	if c.Bool("pi") {
		return initPi(c, env)
	}
	if _, err := env.App.Repo(); err != nil {
		return err
	}
	d, err := env.App.Definitions()
	if err != nil {
		return err
	}
	names := []string{"baton.toml", "agents/tester.md", "chains/add-tests.chain.md"}
	// The example must not take the place of someone's own tester.
	if own, err := d.Agents.Describe("tester"); err == nil && own.Source != path.Join(".pi", names[1]) {
		names = names[:1]
	}
	result := initialised{[]string{}, []string{}}
	for _, name := range names {
		text, _ := starterFiles.ReadFile("starter/" + path.Base(name)) // embedded
		file := d.Settings.InProject(".pi", name)
		switch err := file.Create(string(text)); {
		case errors.Is(err, fs.ErrExist):
			result.Kept = append(result.Kept, file.String())
		case err != nil:
			return err
		default:
			result.Wrote = append(result.Wrote, file.String())
		}
	}
	next := ""
	if len(names) > 1 {
		next = "git baton run-chain add-tests -- the code to cover"
	}
	return result.print(c, env, next)
}

func initPi(c *cli.Context, env *Env) error {
	file, wrote, err := mcp.InstallPi(settings.FindPlaces(""))
	if err != nil {
		return err
	}
	result := initialised{[]string{}, []string{file}}
	if wrote {
		result.Wrote, result.Kept = result.Kept, result.Wrote
	}
	return result.print(c, env, `pi, and there /chain scout "map the code" -> planner`)
}

// initialised is the files that init wrote, and those that it found in place.
type initialised struct {
	Wrote []string `json:"wrote"`
	Kept  []string `json:"kept"`
}

func (result initialised) print(c *cli.Context, env *Env, next string) error {
	out := env.UI.Out
	if c.Bool("json") {
		return out.JSON(result)
	}
	for _, file := range result.Wrote {
		out.Printf("%s %s\n", out.Green("wrote"), file)
	}
	for _, file := range result.Kept {
		out.Printf("%s  %s\n", out.Faint("kept"), file)
	}
	if next != "" {
		out.Printf("\nNext: %s\n", out.Cyan(next))
	}
	return nil
}
