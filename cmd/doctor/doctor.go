// Package doctor examines a set-up: git, the repository, keys, models, runtimes,
// the sandbox, the pool, the definitions and the hooks. It calls no model, runs no
// key command and starts nothing that a project supplies.
package doctor

import (
	"context"
	"fmt"

	"gitbaton/agents/settings"
	"gitbaton/chains/engine"
	"gitbaton/cmd/app"
	"gitbaton/gitops"
)

// Level is how much a finding matters.
type Level string

// The levels of a finding.
const (
	OK      Level = "ok"
	Warning Level = "warning" // some runs go without something
	Problem Level = "problem" // some runs, or all, are refused
)

// Finding is one fact about the set-up. It never holds a key.
type Finding struct {
	Area    string `json:"area"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	// Fix is the way out, unless Message already gives it.
	Fix string `json:"fix,omitempty"`
}

// Examine returns what it finds, area by area. Whatever keeps a part of a from
// opening is a finding.
func Examine(ctx context.Context, a *app.App) []Finding {
	repo, repoErr := a.Repo()
	definitions, _ := a.Definitions()
	x := &exam{repo: repo, settings: definitions.Settings}
	x.git(ctx)
	x.repository(ctx, repoErr)
	if e, err := engine.Open(repo, x.settings); err != nil {
		x.add("keys", Problem, err.Error(), "mend that file; no model can be used until then")
	} else {
		x.keys(e.Models)
		resolved := app.ResolveAgents(e)
		x.models(e.Models, resolved)
		x.runtimes(resolved)
	}
	x.web()
	x.sandbox()
	x.pool()
	x.definitions(definitions)
	if repo != nil {
		x.hooks(ctx)
	}
	return x.findings
}

// exam gathers findings.
type exam struct {
	repo     *gitops.Repo // nil outside a checkout
	settings *settings.Settings
	findings []Finding
}

func (x *exam) add(area string, level Level, message, fix string) {
	x.findings = append(x.findings, Finding{area, level, message, fix})
}

func (x *exam) ok(area, format string, args ...any) {
	x.add(area, OK, fmt.Sprintf(format, args...), "")
}
