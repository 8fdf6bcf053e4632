package doctor

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"gitbaton/agents/models"
	"gitbaton/agents/runtime"
	"gitbaton/agents/tools"
	"gitbaton/chains/engine"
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
	auth := x.settings.InPi("auth.json").Abs
	if info, err := os.Stat(auth); err == nil && info.Mode().Perm()&0o044 != 0 {
		x.add(area, Warning, "other users can read "+auth, "chmod 600 "+auth)
	}
}

func (x *exam) models(e *engine.Engine, cast []Part) {
	const area = "models"
	refusal := ""
	choice, err := e.Models.Resolve(x.settings.Subagents.DefaultModel, "")
	switch {
	case err != nil:
		refusal = err.Error()
		x.add(area, Problem, refusal, "")
	case choice.Price == nil:
		x.add(area, Warning, fmt.Sprintf("the default is %s, whose price is unknown, so no cost cap can hold", choice),
			`give it a "cost" in `+x.settings.InPi("models.json").Abs)
	default:
		x.ok(area, "the default is %s", choice)
	}
	// Many agents are often wrong in the same way, which is said once.
	var said []Finding
	whom := map[Finding][]string{}
	note := func(agent string, f Finding) {
		if whom[f] == nil {
			said = append(said, f)
		}
		whom[f] = append(whom[f], agent)
	}
	for _, part := range cast {
		if part.Error != "" && part.Error != refusal && part.Runtime != "pi" {
			note(part.Agent, Finding{Level: Problem, Message: part.Error})
		}
		for _, warning := range part.Warnings {
			note(part.Agent, Finding{Level: Warning, Message: warning})
		}
	}
	for _, f := range said {
		x.add(area, f.Level, strings.Join(whom[f], ", ")+": "+f.Message, "`git baton agents show "+whom[f][0]+"` says where that is set")
	}
}

func (x *exam) runtimes(cast []Part) {
	const area = "runtimes"
	var needy []string
	for _, part := range cast {
		if part.Runtime == "pi" {
			needy = append(needy, part.Agent)
		}
	}
	pi, err := runtime.FindPi()
	switch {
	case err != nil && len(needy) > 0:
		x.add(area, Problem, fmt.Sprintf("%s cannot run: %v", strings.Join(needy, ", "), err), "")
	case err != nil:
		x.ok(area, "native; Pi is not installed, and no agent needs it")
	default:
		x.ok(area, "native, and Pi at %s (for %s)", pi, cmp.Or(strings.Join(needy, ", "), "no agent"))
		for _, part := range slices.DeleteFunc(slices.Clone(cast), func(p Part) bool { return p.Runtime != "pi" || p.Error == "" }) {
			x.add(area, Problem, part.Agent+": "+part.Error, "")
		}
	}
}

func (x *exam) web() {
	if provider := (tools.Web{SearXNG: x.settings.Web.SearXNG}).Provider().Name(); provider != "" {
		x.ok("web", "web_search uses %s", provider)
		return
	}
	x.add("web", Warning, "no search provider is set up, so researcher can only fetch pages",
		`set BRAVE_API_KEY, or searxng = "<address>" under [web] in `+x.settings.InPi("baton.toml").Abs)
}
