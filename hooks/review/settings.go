package review

import (
	"reflect"

	"gitbaton/agents/settings"
	"gitbaton/chains/engine"
	"gitbaton/hooks/review/policy"
)

// hookSettings returns the settings that a gate judges by, and tells the user if they are not the checkout's.
func hookSettings(e *engine.Engine, hook string, before policy.Before, host Host) settings.Hook {
	own := policy.For(e.Settings, hook)
	stricter := before.Stricter(own)
	// A change that renames its chain, or mends a misspelt name, could otherwise get no verdict.
	if stricter.Chain != own.Chain {
		if _, err := e.Chains().Get(stricter.Chain); err != nil {
			stricter.Chain, stricter.Prove = own.Chain, own.Prove
		}
	}
	if !reflect.DeepEqual(stricter, own) {
		host.Warn("this change edits .pi/baton.toml, and is judged by the stricter of its settings before and after; " +
			"for the new ones to count, push that edit by itself first")
	}
	return stricter
}
