// Package settings reads Pi's settings.json and baton.toml, the project's over
// the user's, and keeps what the user has approved of a project.
package settings

import (
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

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
	Land     Land
	Spread   Spread
	Worktree Worktree
	Sandbox  Sandbox
	Web      Web
	Hooks    map[string]Hook

	Warnings source.Problems

	enabledModels    []string
	projectKeep      []string // what of Worktree.Keep needs approval
	projectCopy      bool     // Worktree.Copy is the project's
	projectCaps      []string // the max_cost keys that the project has lowered
	projectPackages  []string // as declared
	projectCode      []Path   // the extensions that the project's settings load
	projectCodeFiles []string // the settings files that name those, or packages
}

// Subagents is the "subagents" key of settings.json.
type Subagents struct {
	DefaultModel    string
	DefaultModelPos source.Pos
	// DefaultProvider and DefaultThinking are for agents that have none. Unset, they have no Value.
	DefaultProvider, DefaultThinking source.Field
	// DefaultExtensions are the lists for agents that have none, each under the key of its field.
	DefaultExtensions []source.Field
	// ScanDirs are more folders of agents, the project's first.
	ScanDirs []Path
	// Fork makes an agent fork unless its definition says that it does not.
	Fork             bool
	DisableBuiltins  bool
	DisableThinking  bool
	MaxSubagentDepth *int
	// Overrides holds each agent's fields, the user's and then the project's.
	// They are checked with the agent, so that a bad one stops only that agent.
	Overrides map[string][]source.Field
	// ProviderOverrides holds more of them by provider.
	ProviderOverrides map[string]map[string][]source.Field
}

// Run bounds a run.
type Run struct {
	Concurrency int
	MaxCost     float64 // in dollars; 0 if no file sets it: see RunCap
}

// Land says how runs land.
type Land struct {
	Squash bool
}

// Spread says how the shards of a run are started. Only the user's file sets it.
type Spread struct {
	Command string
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
	// Model replaces the reviewers' own.
	Model string
	// Branches are globs. If there are any, the hook reviews only the branches that match.
	Branches []string
	// Share sends the review notes and the landed runs along with a push.
	Share bool
	// Prove has the checker try to write a failing test for each finding.
	Prove bool
	// Checks are commands whose output reviewers are given.
	Checks []string
	// Generate are the commands that write the project's generated files.
	Generate []string
	// Depth is one of [Depths].
	Depth string
	// Risky lists, as a .gitignore does, the files that call for a deep review.
	Risky []string
}

// Depths lists how closely a change can be reviewed. The first is the default.
func Depths() []string { return []string{"auto", "quick", "deep"} }

// Load reads the user's files and then the project's. An error is
// source.Problems; the settings that come with it hold what could be read.
func Load(places Places) (*Settings, error) {
	gate := Hook{Chain: "review", FailOn: "high", OnError: "block", Deadline: 5 * time.Minute, Depth: Depths()[0]}
	l := loader{settings: &Settings{
		Places:    places,
		Subagents: Subagents{Overrides: map[string][]source.Field{}, ProviderOverrides: map[string]map[string][]source.Field{}},
		Limits:    Limits{Refused: map[string]Limit{}},
		Run:       Run{Concurrency: DefaultConcurrency},
		Hooks:     map[string]Hook{"pre-push": gate, "pre-commit": gate, "post-commit": gate},
	}}
	for _, dir := range places.folders() {
		l.dir = dir
		code := len(l.settings.projectPackages) + len(l.settings.projectCode)
		l.readJSON("settings.json", l.readSettings)
		if len(l.settings.projectPackages)+len(l.settings.projectCode) > code {
			l.settings.projectCodeFiles = append(l.settings.projectCodeFiles, l.dir.Join("settings.json").String())
		}
		l.read("baton.toml", l.readTOML)
		if !l.inProject() {
			l.settings.UserModels = l.settings.ModelDefaults()
			l.readJSON(subagentConfig, l.readConfig)
		}
	}
	l.finishLimits()
	if l.byProvider.File != "" && l.settings.provider() == "" {
		l.problems.Warnf(l.byProvider, "with no defaultProvider, only the restrictions of agentOverridesByProvider apply")
	}
	l.settings.Warnings = l.problems.Warnings()
	return l.settings, l.problems.Err()
}

// loader applies the files of one folder after another.
type loader struct {
	settings *Settings
	dir      Path
	problems source.Problems
	// byProvider is where agentOverridesByProvider was last seen.
	byProvider source.Pos
}

func (l *loader) inProject() bool { return l.dir.Project != "" }

// inPackage tells whether the folder is that of a package in a monorepo.
func (l *loader) inPackage() bool { return l.inProject() && l.dir != l.settings.InProject(".pi") }

func (l *loader) read(name string, parse func(file, text string) error) {
	path := l.dir.Join(name)
	text, err := path.ReadOptional()
	if text != "" {
		err = parse(path.String(), text)
	}
	l.problems.Add(source.Pos{File: path.String()}, err)
}

func (l *loader) readJSON(name string, apply func(root source.Field)) {
	l.read(name, func(file, text string) error {
		doc, err := source.ParseJSON(file, text)
		if err == nil {
			apply(doc.Field())
		}
		return err
	})
}

func (l *loader) members(parent source.Field) []source.Field {
	members, err := parent.Members()
	l.problems.Add(parent.Pos, err)
	return members
}

// readers says what to do with each key of an object.
type readers map[string]func(source.Field)

func (r readers) keys() []string { return slices.Sorted(maps.Keys(r)) }

func ignoreKey(source.Field) {}

// readKeys reads an object in which every key restricts, so that none may be unknown.
func (l *loader) readKeys(parent source.Field, known readers) {
	for _, m := range l.readKnown(parent, known) {
		l.problems.Unknown(m.Pos, m.Key, source.HintKey(m.Key, known), true)
	}
}

// readKnown reads an object's known keys, however they are cased, and returns the others.
func (l *loader) readKnown(parent source.Field, known readers) (others []source.Field) {
	for _, m := range l.members(parent) {
		if key, ok := source.FindKey(m.Key, known); ok {
			m.Key = key
			known[m.Key](m)
		} else {
			others = append(others, m)
		}
	}
	return others
}

func (l *loader) choice(m source.Field, choices ...string) string {
	text := strings.ToLower(strings.TrimSpace(m.Value.Value))
	if !slices.Contains(choices, text) {
		l.problems.Add(m.Pos, m.Must("one of "+strings.Join(choices, ", ")))
	}
	return text
}

func (l *loader) flag(m source.Field) bool {
	on, err := m.Bool()
	l.problems.Add(m.Pos, err)
	return on
}

func (l *loader) list(m source.Field) []string {
	names, err := m.List()
	l.problems.Add(m.Pos, err)
	return names
}

func textField(pos source.Pos, key, text string) source.Field {
	return source.Field{Pos: pos, Key: key, Value: &yaml.Node{Kind: yaml.ScalarNode, Value: text}}
}

func (l *loader) text(f source.Field) string {
	if f.Off() {
		return ""
	}
	text, err := f.Text()
	l.problems.Add(f.Pos, err)
	return text
}
