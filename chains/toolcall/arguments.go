// Package toolcall reads calls of the subagent tool: the whole one, which a
// supervisor uses, and the restricted one, which an agent gets inside a run.
package toolcall

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/tidwall/gjson"

	"gitbaton/agents"
	"gitbaton/agents/source"
	"gitbaton/agents/tools"
	"gitbaton/chains"
)

// Name is the tool's name.
const Name = "subagent"

// Schema is the JSON schema of the whole tool's arguments.
//
//go:embed schema.json
var Schema string

// Arguments is one call of the tool, whole or restricted.
type Arguments struct {
	Agent      string            `json:"agent"`
	Task       string            `json:"task"`
	Tasks      []json.RawMessage `json:"tasks"`
	Chain      []json.RawMessage `json:"chain"`
	ChainName  string            `json:"chainName"`
	Expression string            `json:"expression"`
	Each       Each              `json:"each"`

	Context     agents.Context `json:"context"`
	Model       string         `json:"model"`
	Thinking    string         `json:"thinking"`
	Concurrency int            `json:"concurrency"`
	From        string         `json:"from"`
	Verify      string         `json:"verify"`
	BestOf      BestOf         `json:"bestOf"`
	Approve     []string       `json:"approve"`
	Async       bool           `json:"async"`
	Clarify     *bool          `json:"clarify"`
	Edits       []Edit         `json:"edits"`
	TimeoutMs   int            `json:"timeoutMs"`
	// MaxRuntimeMs and RunID are pi-subagents' other names for TimeoutMs and ID.
	MaxRuntimeMs int    `json:"maxRuntimeMs"`
	RunID        string `json:"runId"`

	Action  string   `json:"action"`
	ID      string   `json:"id"`
	Step    string   `json:"step"`
	Message string   `json:"message"`
	Wait    bool     `json:"wait"`
	Squash  bool     `json:"squash"`
	Split   int      `json:"split"`
	Resolve bool     `json:"resolve"`
	Force   bool     `json:"force"`
	Paths   []string `json:"paths"`
	Command string   `json:"command"`
	// With holds new texts for handoffs, by name.
	With map[string]string `json:"with"`
	// AgentScope says in whose settings an agent is disabled.
	AgentScope agents.Scope `json:"agentScope"`

	// Options belong to the one step or the one group that the call describes.
	Options map[string]json.RawMessage `json:"-"`
	// Given names the arguments that say something.
	Given []string `json:"-"`
}

// BestOf is a number of attempts, or their models, as --best-of takes them.
type BestOf string

// UnmarshalJSON takes a number too, as models give one whatever the schema says.
func (b *BestOf) UnmarshalJSON(data []byte) error {
	switch value := gjson.ParseBytes(data); {
	case value.Type == gjson.Null || value.Raw == "0":
	case value.Type == gjson.String || value.Type == gjson.Number:
		*b = BestOf(value.String())
	default:
		return errors.New(`bestOf is a number of attempts, or models as in "modelA,modelB"`)
	}
	return nil
}

// Each is the argument that does a task for each of some paths.
type Each chains.Each

// UnmarshalJSON takes a bare glob too, and one in place of the list.
func (e *Each) UnmarshalJSON(data []byte) error {
	value := gjson.ParseBytes(data)
	if value.Type == gjson.String && value.Str != "" {
		e.Globs = []string{value.Str}
	}
	if !value.IsObject() {
		return nil
	}
	if glob := value.Get("paths"); glob.Type == gjson.String {
		data = slices.Concat(data[:glob.Index], []byte("["+glob.Raw+"]"), data[glob.Index+len(glob.Raw):])
	}
	if err := tools.DecodeStrictly(data, (*chains.Each)(e)); err != nil {
		return fmt.Errorf("each: %w", err)
	}
	return nil
}

// Edit changes one step of a plan.
type Edit struct {
	Step     string `json:"step"`
	Task     string `json:"task"`
	Model    string `json:"model"`
	Thinking string `json:"thinking"`
	Output   string `json:"output"`
}

// entryOptions may stand beside agent or tasks. The chain's parser reads them.
func entryOptions() []string {
	return []string{
		"acceptance", "cwd", "failFast", "label", "onFailure", "output", "outputMode", "outputSchema", "pick", "progress", "reads", "skill", "skills", "toolBudget",
	}
}

// ignored are the arguments of pi-subagents that ask for what is always so
// here, or say where to keep what git keeps.
func ignored() []string {
	return []string{"artifacts", "chainDir", "control", "includeProgress", "sessionDir", "worktree"}
}

// UnmarshalJSON refuses a key that it does not know: with "clarify" mistyped,
// going on would spend what the caller wanted to look at first.
func (a *Arguments) UnmarshalJSON(data []byte) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(data, &given); err != nil {
		return err
	}
	type plain Arguments
	if err := json.Unmarshal(data, (*plain)(a)); err != nil {
		return err
	}
	known := slices.Concat(entryOptions(), ignored())
	for field := range reflect.TypeFor[plain]().Fields() {
		if key := field.Tag.Get("json"); key != "-" {
			known = append(known, key)
		}
	}
	a.Options = map[string]json.RawMessage{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value := given[key]
		if isBlank(value) {
			continue
		}
		a.Given = append(a.Given, key)
		switch {
		case slices.Contains(entryOptions(), key):
			a.Options[key] = value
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

// Clarifying reports whether the call asks for the plan alone. A typed line
// can, unless clarify says otherwise, as the call that confirms it does.
func (a *Arguments) Clarifying() bool {
	if a.Clarify != nil {
		return *a.Clarify
	}
	return clarifyFlag().MatchString(a.Expression)
}

// validAction is false for an action that is not ours, which is then the
// mistake to name, not the arguments that came with it.
func (a *Arguments) validAction() bool {
	actions := gjson.Get(Schema, "properties.action.enum").Array()
	return a.Action == "" || slices.ContainsFunc(actions, func(action gjson.Result) bool { return action.Str == a.Action })
}

// isBlank reports whether a value says nothing. Some models fill in every
// argument, and use these for the ones they do not mean.
func isBlank(value json.RawMessage) bool {
	return slices.Contains([]string{"null", `""`, "[]", "{}"}, string(bytes.TrimSpace(value)))
}
