package doctor

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"gitbaton/agents/models"
	"gitbaton/agents/runtime/pi"
	"gitbaton/agents/spend"
	"gitbaton/agents/tools/web"
	"gitbaton/cmd/app"
)

func (x *exam) keys(registry *models.Registry) {
	const area = "keys"
	accounts := registry.Accounts()
	for _, account := range accounts {
		if account.Err != nil {
			x.add(area, Warning, account.Err.Error(), "")
		} else {
			x.ok(area, "%s: %s", account.Provider, account.Source)
		}
	}
	for _, program := range registry.Programs() {
		if program.Path != "" {
			x.ok(area, "%s: the login of %s, at %s (not run)", program.Provider, program.Title, program.Path)
		}
	}
	auth := x.settings.InPi("auth.json").Abs
	if info, err := os.Stat(auth); err == nil && info.Mode().Perm()&0o044 != 0 {
		x.add(area, Warning, "other users can read "+auth, "chmod 600 "+auth)
	}
}

func (x *exam) models(registry *models.Registry, resolved []app.ResolvedAgent) {
	const area = "models"
	if _, err := registry.Catalogue(); err != nil {
		x.add(area, Warning, err.Error(), "git baton models --refresh")
	}
	refusal := ""
	choice, err := registry.Resolve(x.settings.Subagents.DefaultModel, "")
	switch {
	case err != nil:
		refusal = err.Error()
		x.add(area, Problem, refusal, "")
	case choice.Program != "":
		program, _ := registry.Program(choice.Program)
		x.ok(area, "the default is %s, through %s on its own login", choice, program.Title)
	case choice.Price == nil:
		x.add(area, Warning, fmt.Sprintf("the default is %s, whose price is unknown, so the cost cap counts %d tokens as $1", choice, spend.TokensPerDollar),
			`give it a "cost" in `+x.settings.InPi("models.json").Abs)
	default:
		x.ok(area, "the default is %s", choice)
	}
	// Many agents are often wrong in the same way, which is said once.
	var distinct []Finding
	affected := map[Finding][]string{}
	note := func(agent string, f Finding) {
		if affected[f] == nil {
			distinct = append(distinct, f)
		}
		affected[f] = append(affected[f], agent)
	}
	for _, agent := range resolved {
		if agent.Error != "" && agent.Error != refusal && agent.Runtime != "pi" {
			note(agent.Agent, Finding{Level: Problem, Message: agent.Error})
		}
		for _, warning := range agent.Warnings {
			note(agent.Agent, Finding{Level: Warning, Message: warning})
		}
	}
	for _, f := range distinct {
		x.add(area, f.Level, strings.Join(affected[f], ", ")+": "+f.Message, "`git baton agents show "+affected[f][0]+"` says where that is set")
	}
}

func (x *exam) runtimes(resolved []app.ResolvedAgent) {
	const area = "runtimes"
	var needPi []string
	for _, agent := range resolved {
		if agent.Runtime == "pi" {
			needPi = append(needPi, agent.Agent)
		}
	}
	program, err := pi.Find()
	switch {
	case err != nil && len(needPi) > 0:
		x.add(area, Problem, fmt.Sprintf("%s cannot run: %v", strings.Join(needPi, ", "), err), "")
	case err != nil:
		x.ok(area, "native; Pi is not installed, and no agent needs it")
	default:
		x.ok(area, "native, and Pi at %s (for %s)", program, cmp.Or(strings.Join(needPi, ", "), "no agent"))
		for _, agent := range resolved {
			if agent.Runtime == "pi" && agent.Error != "" {
				x.add(area, Problem, agent.Agent+": "+agent.Error, "")
			}
		}
	}
}

func (x *exam) web() {
	if provider := (web.Provider{SearXNG: x.settings.Web.SearXNG}).Name(); provider != "" {
		x.ok("web", "web_search uses %s", provider)
		return
	}
	x.add("web", Warning, "no search provider is set up, so researcher can only fetch pages",
		`set BRAVE_API_KEY, or searxng = "<address>" under [web] in `+x.settings.InPi("baton.toml").Abs)
}
