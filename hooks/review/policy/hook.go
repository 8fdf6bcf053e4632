package policy

import (
	"cmp"

	"gitbaton/agents/settings"
)

// For returns a hook's settings. The verdict of post-commit is meant for the
// push, so what decides a verdict it borrows from pre-push, unless it sets its own.
func For(s *settings.Settings, hook string) settings.Hook {
	own, push := s.Hooks[hook], s.Hooks["pre-push"]
	if hook != "post-commit" {
		return own
	}
	if own.Chain == "review" {
		own.Chain = push.Chain
	}
	if own.Depth == settings.Depths()[0] {
		own.Depth = push.Depth
	}
	own.Model, own.Prove = cmp.Or(own.Model, push.Model), own.Prove || push.Prove
	own.Ignore, own.Risky = orElse(own.Ignore, push.Ignore), orElse(own.Risky, push.Risky)
	own.Checks, own.Branches = orElse(own.Checks, push.Checks), orElse(own.Branches, push.Branches)
	own.Generate = orElse(own.Generate, push.Generate)
	return own
}

func orElse(own, borrowed []string) []string {
	if own == nil {
		return borrowed
	}
	return own
}
