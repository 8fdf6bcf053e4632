package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/cmd/doctor"
	"gitbaton/cmd/ui"
)

func doctorCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "doctor", Usage: "examine the set-up, and say how to mend what is wrong",
		Description: example("Examines git, the repository, keys, models, runtimes, the sandbox, hooks, the pool and\n"+
			"the definitions. It calls no model and prints no key. It exits 2 on a problem.", "git baton doctor"),
		Flags:  []cli.Flag{jsonFlag()},
		Action: env.action(0, 0, examine),
	}
}

// diagnosis is what doctor prints.
type diagnosis struct {
	OK       bool             `json:"ok"`
	Findings []doctor.Finding `json:"findings"`
}

func examine(c *cli.Context, env *Env, _ []string) error {
	findings := doctor.Examine(c.Context, env.App)
	result := diagnosis{!slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Level == doctor.Problem }), findings}
	err := conclude(c, env, result, nil, func(d diagnosis) { printFindings(env.UI.Out, d.Findings) })
	if err != nil || result.OK {
		return err
	}
	return exitError{code: exitBadInput}
}

// printFindings cuts no line to the terminal's width: the end of one is its fix.
func printFindings(out *ui.Stream, findings []doctor.Finding) {
	const indent = "\n                      "
	marks := map[doctor.Level]ui.Styled{doctor.OK: out.Green("ok     "), doctor.Warning: out.Yellow("warning"), doctor.Problem: out.Red("problem")}
	count := map[doctor.Level]int{}
	for _, f := range findings {
		count[f.Level]++
		out.Printf("%s  %-11s  %s", marks[f.Level], f.Area, strings.ReplaceAll(f.Message, "\n", indent))
		if f.Fix != "" {
			out.Printf(indent+"%s %s", out.Cyan("fix:"), f.Fix)
		}
		out.Printf("\n")
	}
	out.Printf("\n%s, %s.\n", ui.Count(count[doctor.Problem], "problem"), ui.Count(count[doctor.Warning], "warning"))
}
