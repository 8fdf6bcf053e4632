package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/settings"
	"gitbaton/chains/doctor"
	"gitbaton/cmd/ui"
	"gitbaton/hooks"
)

func doctorCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "doctor", Usage: "examine the set-up, and say how to mend what is wrong",
		Description: example("Examines git, the repository, keys, models, runtimes, the sandbox, hooks, the pool and\n"+
			"the definitions. It calls no model and prints no key. It exits 2 on a problem.", "git baton doctor"),
		Flags:  []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error { return examine(c, env) },
	}
}

// diagnosis is what doctor prints.
type diagnosis struct {
	OK       bool             `json:"ok"`
	Findings []doctor.Finding `json:"findings"`
}

func examine(c *cli.Context, env *Env) error {
	if _, err := arguments(c, 0, 0); err != nil {
		return err
	}
	// What keeps these from opening comes back among the findings.
	repo, _ := env.App.Repo()
	s, _ := env.App.Settings()
	if s == nil {
		s, _ = settings.Load(settings.FindPlaces(""))
	}
	findings := doctor.Examine(c.Context, repo, s)
	if repo != nil {
		findings = append(findings, hookFindings(hooks.Status(c.Context, repo, s))...)
	}
	result := diagnosis{!slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Level == doctor.Problem }), findings}
	if err := present(c, env, result, func(d diagnosis) { printFindings(env.UI.Out, d.Findings) }); err != nil || result.OK {
		return err
	}
	return exitError{code: exitBadInput}
}

func hookFindings(states []hooks.State, err error) (findings []doctor.Finding) {
	add := func(level doctor.Level, message string) {
		findings = append(findings, doctor.Finding{Area: "hooks", Level: level, Message: message})
	}
	for _, state := range states {
		switch {
		case state.Problem != "":
			add(doctor.Warning, state.Hook+": "+state.Problem)
		case state.Installed:
			add(doctor.OK, state.Hook+" runs the chain "+state.Chain+", from "+state.File)
		}
	}
	if err != nil {
		add(doctor.Problem, err.Error())
	} else if len(findings) == 0 {
		add(doctor.OK, "none is installed; `git baton hooks install` reviews what you push")
	}
	return findings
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
