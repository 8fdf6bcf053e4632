// Package settings reads Pi's settings.json and baton.toml, the project's over
// the user's, and keeps what the user has approved of a project.
package settings

import (
	"time"

	"gitbaton/agents/source"
)

// DefaultConcurrency is how many steps run at once unless the user says otherwise.
const DefaultConcurrency = 20

// Settings is the configuration in force, with defaults filled in.
type Settings struct {
	Places

	DefaultProvider, DefaultModel, DefaultThinking string
	Subagents                                      Subagents
	Skills                                         []Path // more places to look; the project's first
	Packages                                       []Path // where declared packages are installed; the project's first

	// UserModels are the defaults before the project's file has changed them.
	UserModels ModelDefaults
	Limits     Limits

	Run      Run
	Worktree Worktree
	Sandbox  Sandbox
	Web      Web
	Hooks    map[string]Hook

	Warnings source.Problems

	enabledModels   []string
	projectKeep     []string // what of Worktree.Keep needs approval
	projectCopy     bool     // Worktree.Copy is the project's
	projectCaps     []string // the max_cost keys that the project has lowered
	projectPackages []string // as declared
	projectCode     []Path   // the extensions that the project's settings load
}

// Subagents is the "subagents" key of settings.json.
type Subagents struct {
	DefaultModel     string
	DefaultModelPos  source.Pos
	DisableBuiltins  bool
	DisableThinking  bool
	MaxSubagentDepth *int
	// Overrides holds each agent's fields, the user's and then the project's.
	// They are checked with the agent, so that a bad one stops only that agent.
	Overrides map[string][]source.Field
	// ProviderOverrides holds more of them by provider. Only those that restrict apply.
	ProviderOverrides map[string]map[string][]source.Field
}

// Run bounds a run.
type Run struct {
	Concurrency int
	MaxCost     float64 // in dollars; 0 if no file sets it: see RunCap
}

// Worktree says what a step's worktree holds besides its commit.
type Worktree struct {
	Keep, Copy  []string
	Setup       string
	SetupInputs []string
}

// Sandbox widens what commands may do. Only the user's file sets it.
type Sandbox struct {
	Off            bool
	Write, Read    []string // absolute
	Env            []string // variables that commands keep
	Network        []string // the servers that commands may reach
	ProjectNetwork []string // those that the project asks for, which need approval
}

// Web configures the web tools. Only the user's file sets it.
type Web struct {
	SearXNG string
}

// Hook is the policy of one git hook.
type Hook struct {
	Chain, FailOn, OnError string
	Deadline               time.Duration
	MaxCost                float64 // in dollars; 0 if no file sets it: see HookCap
	Ignore                 []string
}

// Load reads the user's files and then the project's. An error is
// source.Problems; the settings that come with it hold what could be read.
func Load(places Places) (*Settings, error) {
	gate := Hook{Chain: "review", FailOn: "high", OnError: "block", Deadline: 5 * time.Minute}
	l := loader{settings: &Settings{
		Places:    places,
		Subagents: Subagents{Overrides: map[string][]source.Field{}, ProviderOverrides: map[string]map[string][]source.Field{}},
		Limits:    Limits{Refused: map[string]Limit{}},
		Run:       Run{Concurrency: DefaultConcurrency},
		Hooks:     map[string]Hook{"pre-push": gate, "pre-commit": gate, "post-commit": gate},
	}}
	for _, l.dir = range places.folders() {
		l.readJSON("settings.json", l.readSettings)
		l.read("baton.toml", l.readTOML)
		if !l.inProject() {
			l.settings.UserModels = l.settings.ModelDefaults()
			l.readJSON(subagentConfig, l.readConfig)
		}
	}
	l.finishLimits()
	l.settings.Warnings = l.problems.Warnings()
	return l.settings, l.problems.Err()
}
