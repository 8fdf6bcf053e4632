package subagent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"gitbaton/agents"
	"gitbaton/agents/source"
	"gitbaton/agents/tools"
)

// arguments is one call of the tool, whole or restricted.
type arguments struct {
	Agent      string            `json:"agent"`
	Task       string            `json:"task"`
	Tasks      []json.RawMessage `json:"tasks"`
	Chain      []json.RawMessage `json:"chain"`
	ChainName  string            `json:"chainName"`
	Expression string            `json:"expression"`

	Context     agents.Context `json:"context"`
	Model       string         `json:"model"`
	Thinking    string         `json:"thinking"`
	Concurrency int            `json:"concurrency"`
	From        string         `json:"from"`
	Verify      string         `json:"verify"`
	Async       bool           `json:"async"`
	Clarify     *bool          `json:"clarify"`
	Edits       []edit         `json:"edits"`
	TimeoutMs   int            `json:"timeoutMs"`
	// MaxRuntimeMs and RunID are pi-subagents' other names for TimeoutMs and ID.
	MaxRuntimeMs int    `json:"maxRuntimeMs"`
	RunID        string `json:"runId"`

	Action  string `json:"action"`
	ID      string `json:"id"`
	Step    string `json:"step"`
	Message string `json:"message"`
	Wait    bool   `json:"wait"`
	Squash  bool   `json:"squash"`
	// AgentScope says in whose settings an agent is disabled.
	AgentScope agents.Scope `json:"agentScope"`

	// options belong to the one step or the one group that the call describes.
	options map[string]json.RawMessage
	// given names the arguments that say something.
	given []string
}

// entryOptions may stand beside agent or tasks. The chain's parser reads them.
func entryOptions() []string {
	return []string{"acceptance", "cwd", "failFast", "label", "output", "outputMode", "outputSchema", "progress", "reads", "skill", "skills", "toolBudget"}
}

// needless are the arguments of pi-subagents that ask for what is always so
// here, or say where to keep what git keeps.
func needless() []string {
	return []string{"artifacts", "chainDir", "control", "includeProgress", "sessionDir", "worktree"}
}

// UnmarshalJSON refuses a key that it does not know: with "clarify" mistyped,
// going on would spend what the caller wanted to look at first.
func (a *arguments) UnmarshalJSON(data []byte) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(data, &given); err != nil {
		return err
	}
	type plain arguments
	if err := json.Unmarshal(data, (*plain)(a)); err != nil {
		return err
	}
	known := slices.Concat(entryOptions(), needless())
	for field := range reflect.TypeFor[plain]().Fields() {
		known = append(known, field.Tag.Get("json"))
	}
	a.options = map[string]json.RawMessage{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value := given[key]
		if blank(value) {
			continue
		}
		a.given = append(a.given, key)
		switch {
		case slices.Contains(entryOptions(), key):
			a.options[key] = value
		case !slices.Contains(known, key) && a.validAction():
			return fmt.Errorf("there is no argument %q%s", key, source.Hint(key, known))
		}
	}
	if a.TimeoutMs != 0 && a.MaxRuntimeMs != 0 && a.TimeoutMs != a.MaxRuntimeMs {
		return errors.New("timeoutMs and maxRuntimeMs are one limit; give only one")
	}
	if edits := given["edits"]; edits != nil {
		if err := tools.DecodeStrictly(edits, &a.Edits); err != nil {
			return fmt.Errorf("edits: %w", err)
		}
	}
	a.ID, a.TimeoutMs = cmp.Or(a.ID, a.RunID), cmp.Or(a.TimeoutMs, a.MaxRuntimeMs)
	return nil
}

// clarifying reports whether the call asks for the plan alone. A typed line
// can, unless clarify says otherwise, as the call that confirms it does.
func (a *arguments) clarifying() bool {
	if a.Clarify != nil {
		return *a.Clarify
	}
	return clarifyFlag().MatchString(a.Expression)
}

// validAction is false for an action that is not ours, which is then the
// mistake to name, not the arguments that came with it.
func (a *arguments) validAction() bool {
	_, ours := actions()[a.Action]
	return ours
}

// blank reports whether a value says nothing. Some models fill in every
// argument, and use these for the ones they do not mean.
func blank(value json.RawMessage) bool {
	return slices.Contains([]string{"null", `""`, "[]", "{}"}, string(bytes.TrimSpace(value)))
}
