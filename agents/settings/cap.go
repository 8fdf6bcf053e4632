package settings

import (
	"cmp"
	"math"
	"slices"
)

// The cost caps that hold unless a file says otherwise, in dollars.
const (
	DefaultRunCap  = 10
	DefaultHookCap = 3
)

const runCapKey = "run.max_cost"

func hookCapKey(hook string) string { return "hooks." + hook + ".max_cost" }

// Cap is a cost cap, with the key and the file in which to raise it.
type Cap struct {
	Dollars   float64
	Key, File string
}

// RunCap returns what one run may spend.
func (s *Settings) RunCap() Cap { return s.capAt(runCapKey, cmp.Or(s.Run.MaxCost, DefaultRunCap)) }

// HookCap returns what all the reviews of one call of a hook may spend
// together: its own cap, or run.max_cost if a file sets that lower.
func (s *Settings) HookCap(hook string) Cap {
	dollars := cmp.Or(s.Hooks[hook].MaxCost, DefaultHookCap)
	if s.Run.MaxCost > 0 && s.Run.MaxCost < dollars {
		return s.RunCap()
	}
	return s.capAt(hookCapKey(hook), dollars)
}

func (s *Settings) capAt(key string, dollars float64) Cap {
	file := s.InPi("baton.toml")
	if slices.Contains(s.projectCaps, key) {
		file = s.InProject(".pi", "baton.toml")
	}
	return Cap{Dollars: dollars, Key: key, File: file.String()}
}

// setCap reads the cap under key into to, which is 0 while the default holds.
func (l *loader) setCap(s setting, key string, to *float64, byDefault float64) error {
	dollars, current := s.number(), cmp.Or(*to, byDefault)
	if dollars <= 0 || math.IsNaN(dollars) || math.IsInf(dollars, 0) {
		return s.must("a number of dollars above 0")
	}
	if l.inProject() && dollars > current {
		l.refuseRaise(s, current)
		return nil
	}
	if l.inProject() {
		l.settings.projectCaps = append(l.settings.projectCaps, key)
	}
	*to = dollars
	return nil
}
