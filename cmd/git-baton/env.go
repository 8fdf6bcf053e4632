package main

import (
	"gitbaton/agents/settings"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
	"gitbaton/cmd/ui"
	"gitbaton/gitops"
)

// Env is what every command is given: the service to call, and the streams to print on.
type Env struct {
	App *app.App
	UI  *ui.UI
}

func (env *Env) warn(warnings []string) {
	for _, warning := range warnings {
		env.UI.Warn(warning)
	}
}

// TRANSITIONAL: from here on.
type App = Env

func (e *Env) Repo() (*gitops.Repo, error)           { return e.App.Repo() }
func (e *Env) Settings() (*settings.Settings, error) { return e.App.Settings() }
func (e *Env) Engine() (*engine.Engine, error)       { return e.App.Engine() }
func (e *Env) Trail() (*trail.Trail, error)          { return e.App.Trail() }
