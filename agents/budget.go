package agents

import (
	"cmp"
	"errors"
	"slices"

	"gitbaton/agents/source"
)

// TurnBudget tells an agent to wrap up at MaxTurns and ends it GraceTurns later.
type TurnBudget struct {
	MaxTurns   int `json:"maxTurns"`
	GraceTurns int `json:"graceTurns"`
}

// ToolBudget nudges an agent to finish after Soft tool calls, and refuses
// them after Hard. Zero is no limit.
type ToolBudget struct {
	Soft  int      `json:"soft,omitempty"`
	Hard  int      `json:"hard,omitempty"`
	Block []string `json:"block,omitempty"` // the tools that Hard refuses, if the file names them; "*" is all
}

// Stricter returns a budget that keeps within both. Nil is no budget.
func (b *ToolBudget) Stricter(other *ToolBudget) *ToolBudget {
	if b == nil || other == nil {
		return cmp.Or(b, other)
	}
	both := &ToolBudget{Soft: lowerLimit(b.Soft, other.Soft), Hard: lowerLimit(b.Hard, other.Hard), Block: b.Block}
	if !containsAll(b.Blocked(), other.Blocked()) {
		both.Block = slices.Compact(slices.Sorted(slices.Values(slices.Concat(b.Blocked(), other.Blocked()))))
	}
	return both
}

// Blocked returns the tools that the hard limit refuses.
func (b *ToolBudget) Blocked() []string {
	if len(b.Block) == 0 && b.Hard > 0 {
		return []string{"read", "grep", "find", "ls"}
	}
	return b.Block
}

// BlockedTools returns the names in a toolBudget's block as the tools have them.
func BlockedTools(written []string) (names []string, err error) {
	for _, name := range written {
		if known := ourToolName(name); knownTool(known) {
			name = known
		}
		names, err = append(names, name), errors.Join(err, checkDenied(name, defaultTools()))
	}
	return names, err
}

func setTurnBudget(d *definition, f source.Field) error {
	if f.Off() {
		return nil
	}
	if source.SameKey(f.Key, "steps") && len(f.Value.Content) > 0 { // a list of them is not OpenCode's count
		d.problems.Unknown(f.Pos, f.Key, "", false)
		return nil
	}
	d.TurnBudget = &TurnBudget{GraceTurns: 1}
	maxTurns := func(f source.Field) error { return setCount(&d.TurnBudget.MaxTurns, f) }
	var err error
	if source.SameKey(f.Key, "turnBudget") {
		err = d.object(f, `{"maxTurns": 20, "graceTurns": 2}`, map[string]func(source.Field) error{
			"maxTurns":   maxTurns,
			"graceTurns": func(f source.Field) error { return setCount(&d.TurnBudget.GraceTurns, f) },
		})
	} else { // other programs' keys give the number alone, and allow no more
		d.TurnBudget.GraceTurns, err = 0, maxTurns(f)
	}
	if err == nil && d.TurnBudget.MaxTurns == 0 {
		err = errors.New("turnBudget needs maxTurns, 1 or more")
	}
	return err
}

func setToolBudget(d *definition, f source.Field) error {
	if f.Off() {
		d.ToolBudget = nil
		return nil
	}
	budget := &ToolBudget{}
	d.ToolBudget = budget
	err := d.object(f, "{soft: 40, hard: 60}", map[string]func(source.Field) error{
		"soft": func(f source.Field) error { return setCount(&budget.Soft, f) },
		"hard": func(f source.Field) error { return setCount(&budget.Hard, f) },
		"block": func(f source.Field) error {
			names, err := f.List()
			if err == nil {
				budget.Block, err = BlockedTools(names)
			}
			return err
		},
	})
	switch {
	case err == nil && budget.Soft+budget.Hard == 0:
		err = errors.New("toolBudget needs soft or hard, 1 or more")
	case err == nil && budget.Hard > 0 && budget.Soft > budget.Hard:
		err = errors.New("toolBudget's soft limit must not be above its hard limit")
	}
	return err
}
