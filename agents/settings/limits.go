package settings

import (
	"cmp"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"gitbaton/agents/source"
)

// subagentConfig is pi-subagents' own file, in the user's Pi folder.
const subagentConfig = "extensions/subagent/config.json"

// Limits is what the settings of Pi and pi-subagents forbid every run. The
// user's and the project's all hold.
type Limits struct {
	Models   []ModelRule
	Thinking []ThinkingLimit
	// AgentDefaults are fields of an agent, which bound them all.
	AgentDefaults []source.Field
	// DefaultToolsOff are withheld from an agent that lists no tools.
	DefaultToolsOff []string
	// Fresh keeps conversations from agents that would fork by default.
	Fresh bool
	// ExcludedDirs are not searched for agents.
	ExcludedDirs []string
	// DistrustProjects makes a project's definitions need approval.
	DistrustProjects bool

	GroupSize, RunSteps, SessionSteps, BackgroundRuns Limit
	Tokens, Cost                                      Limit
	// Refused has the actions and arguments of the subagent tool that are switched off.
	Refused map[string]Limit

	concurrency Limit
	skills      []skillFilter
}

// Limit is a number with the key that set it. The zero value is no limit.
type Limit struct {
	source.Pos
	Key  string
	Most float64
}

// Exceeded tells whether n is above the limit.
func (l Limit) Exceeded(n int) bool { return l.Most > 0 && float64(n) > l.Most }

// String names the key and its place.
func (l Limit) String() string {
	if l.File == "" {
		return l.Key
	}
	return l.Key + " (" + l.Pos.String() + ")"
}

// lower makes a number the limit if it is stricter. As in pi-subagents, 0 is none.
func (l *loader) lower(limit *Limit, f source.Field) {
	n, err := strconv.ParseFloat(strings.TrimSpace(f.Value.Value), 64)
	if err != nil || !(n >= 0) {
		l.problems.Add(f.Pos, f.Must("a number, 0 or more"))
	} else if n > 0 && (limit.Most == 0 || n < limit.Most) {
		*limit = Limit{Pos: f.Pos, Key: f.Key, Most: n}
	}
}

// readers says what to do with each key of an object.
type readers map[string]func(member)

// readKeys reads an object in which every key restricts, so that none may be unknown.
func (l *loader) readKeys(parent member, known readers) {
	for _, m := range l.readKnown(parent, known) {
		l.problems.Unknown(m.Pos, m.Key, source.Hint(m.Key, known.keys()), true)
	}
}

// readKnown reads an object's known keys, however they are cased, and returns the others.
func (l *loader) readKnown(parent member, known readers) (others []member) {
	keys := known.keys()
	for _, m := range l.members(parent) {
		if i := slices.IndexFunc(keys, func(key string) bool { return source.SameKey(key, m.Key) }); i >= 0 {
			m.Key = keys[i]
			known[m.Key](m)
		} else {
			others = append(others, m)
		}
	}
	return others
}

func (r readers) keys() []string { return slices.Sorted(maps.Keys(r)) }

func passOver(member) {}

// readConfig applies the keys of pi-subagents' config.json that restrict. The
// others arrange its display and its files.
func (l *loader) readConfig(file, text string) error {
	root, err := parseRoot(file, text)
	if err != nil {
		return err
	}
	limits := &l.Limits
	limit := func(to *Limit) func(member) { return func(m member) { l.lower(to, m.Field) } }
	usage := func(to *Limit) func(member) {
		return func(parent member) {
			hard := func(m member) { m.Key = "usageBudget." + parent.Key; l.lower(to, m.Field) }
			l.readKeys(parent, readers{"soft": passOver, "hard": hard})
		}
	}
	known := readers{
		"permissions": func(m member) {
			l.readKeys(m, readers{"rules": func(m member) { l.boundAgents("permission", m.Field) }})
		},
		"timeoutMs":                    func(m member) { l.boundAgents(m.Key, m.Field) },
		"toolTimeoutMs":                func(m member) { l.boundAgents(m.Key, m.Field) },
		"toolBudget":                   func(m member) { l.boundAgents(m.Key, m.Field) },
		"turnBudget":                   func(m member) { l.boundAgents(m.Key, m.Field) },
		"maxSubagentDepth":             l.readDepth,
		"globalConcurrencyLimit":       limit(&limits.concurrency),
		"maxSubagentSpawnsPerRun":      limit(&limits.RunSteps),
		"maxSubagentSpawnsPerSession":  limit(&limits.SessionSteps),
		"maxActiveAsyncRunsPerSession": limit(&limits.BackgroundRuns),
		"parallel": func(m member) {
			l.readKeys(m, readers{"maxTasks": limit(&limits.GroupSize), "concurrency": limit(&limits.concurrency)})
		},
		"usageBudget": func(m member) {
			l.readKeys(m, readers{"tokens": usage(&limits.Tokens), "costUsd": usage(&limits.Cost)})
		},
		"defaultSubagentContext": func(m member) { limits.Fresh = l.choice(m, "fresh", "fork") == "fresh" },
		"intercomBridge":         l.readIntercom,
		"authorityPolicy":        l.readAuthority,
		"disabledFeatures":       l.readDisabledFeatures,
	}
	for _, m := range l.readKnown(root, known) {
		if source.Restricts(m.Key, append(known.keys(), "modelScope")) {
			l.problems.Unknown(m.Pos, m.Key, source.Hint(m.Key, known.keys()), true)
		}
	}
	return nil
}

// boundAgents makes a value that of an agent's field for all agents.
func (l *loader) boundAgents(field string, f source.Field) {
	f.Key = field
	l.Limits.AgentDefaults = append(l.Limits.AgentDefaults, f)
}

func (l *loader) choice(m member, choices ...string) string {
	text := strings.ToLower(strings.TrimSpace(m.Value.Value))
	if !slices.Contains(choices, text) {
		l.problems.Add(m.Pos, m.Must("one of "+strings.Join(choices, ", ")))
	}
	return text
}

func (l *loader) flag(m member) bool {
	on, err := m.Bool()
	l.problems.Add(m.Pos, err)
	return on
}

func (l *loader) list(m member) []string {
	names, err := m.List()
	l.problems.Add(m.Pos, err)
	return names
}

func (l *loader) readDepth(m member) {
	depth, err := m.Count()
	l.problems.Add(m.Pos, err)
	if s := &l.Subagents; err == nil && (s.MaxSubagentDepth == nil || depth < *s.MaxSubagentDepth) {
		s.MaxSubagentDepth = &depth
	}
}

func (l *loader) readIntercom(parent member) {
	l.readKnown(parent, readers{"mode": func(m member) {
		if l.choice(m, "always", "fork-only", "off") != "always" {
			l.Limits.DefaultToolsOff = append(l.Limits.DefaultToolsOff, "contact_supervisor")
		}
	}})
}

func (l *loader) refuse(m member, names ...string) {
	for _, name := range names {
		l.Limits.Refused[name] = Limit{Pos: m.Pos, Key: m.Key}
	}
}

// readAuthority refuses an action that needs confirming, as pi-subagents does with nobody to ask.
func (l *loader) readAuthority(parent member) {
	known := readers{}
	for _, key := range strings.Fields("discardWorktree destructiveCleanup spawnBudgetGrant scheduleCreate inspectorOpen projectOpen") {
		known[key] = passOver // the tool has no such action
	}
	for key, action := range map[string]string{"stopRun": "stop", "steerRun": "steer"} {
		known[key] = func(m member) {
			if l.choice(m, "auto", "confirm", "forbid") != "auto" {
				l.refuse(m, action)
			}
		}
	}
	l.readKeys(parent, known)
}

func (l *loader) readDisabledFeatures(m member) {
	features := map[string][]string{"agent-management": {"disable", "enable"}, "tool-budgets": {"toolBudget"}, "gates": {"verify"}}
	for _, name := range l.list(m) {
		l.refuse(m, features[source.Misspelt(name, slices.Sorted(maps.Keys(features)))]...)
	}
}

// readDefaultTools reads Pi's selection: plain names replace it, and "+" and "-" change it.
func (l *loader) readDefaultTools(m member) {
	names := l.list(m)
	replaces := len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return name[0] != '+' && name[0] != '-' })
	for _, tool := range []string{"read", "bash", "edit", "write", "grep", "find", "ls"} {
		on := !replaces || slices.Contains(names, tool)
		for _, name := range names {
			if name[1:] == tool {
				on = name[0] == '+'
			}
		}
		if !on {
			l.Limits.DefaultToolsOff = append(l.Limits.DefaultToolsOff, tool)
		}
	}
}

func textField(pos source.Pos, key, text string) source.Field {
	return source.Field{Pos: pos, Key: key, Value: &yaml.Node{Kind: yaml.ScalarNode, Value: text}}
}

// finishLimits applies pi-subagents' variables, and the limits that bound our own settings.
func (l *loader) finishLimits() {
	limits := &l.Limits
	for name, limit := range map[string]*Limit{
		"PI_SUBAGENT_MAX_SPAWNS_PER_RUN": &limits.RunSteps, "PI_SUBAGENT_MAX_SPAWNS_PER_SESSION": &limits.SessionSteps,
	} {
		if text := os.Getenv(name); text != "" {
			l.lower(limit, textField(source.Pos{}, name, text))
		}
	}
	const toolTimeout = "PI_SUBAGENT_TOOL_TIMEOUT_MS"
	if text := os.Getenv(toolTimeout); text != "" {
		l.boundAgents("toolTimeoutMs", textField(source.Pos{File: toolTimeout}, toolTimeout, text))
	}
	l.Run.Concurrency = min(l.Run.Concurrency, cmp.Or(int(math.Ceil(min(limits.concurrency.Most, math.MaxInt32))), l.Run.Concurrency))
}
