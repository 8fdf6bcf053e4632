package main

import (
	"gitbaton/cmd/app"
	"gitbaton/cmd/ui"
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
