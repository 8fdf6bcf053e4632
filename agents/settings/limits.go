package settings

import (
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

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

// lowerLimit makes a number the limit if it is stricter. As in pi-subagents, 0 is none.
func (l *loader) lowerLimit(limit *Limit, f source.Field) {
	n, err := strconv.ParseFloat(strings.TrimSpace(f.Value.Value), 64)
	if err != nil || !(n >= 0) {
		l.problems.Add(f.Pos, f.Must("a number, 0 or more"))
	} else if n > 0 && (limit.Most == 0 || n < limit.Most) {
		*limit = Limit{Pos: f.Pos, Key: f.Key, Most: n}
	}
}

// screenKeys are those of config.json that only arrange Pi's own window and tool list.
const screenKeys = `toolActivation toolDescriptionMode pinToolDeclarations inlineToolDisplay mainWindowRenderer enableSlashCommands
	foregroundDetachShortcut orcaProgressTabs fleetView fleetViewPlacement fleetKeybindings asyncWidget asyncWidgetCollapsed
	asyncWidgetLayout programStatus resultScanLogging $schema`

// readConfig applies the keys of pi-subagents' config.json that restrict, and names the others.
func (l *loader) readConfig(root source.Field) {
	limits := &l.settings.Limits
	limit := func(to *Limit) func(source.Field) { return func(m source.Field) { l.lowerLimit(to, m) } }
	agentLimit := func(m source.Field) { l.limitAgents(m.Key, m) }
	usage := func(to *Limit) func(source.Field) {
		return func(parent source.Field) {
			hard := func(m source.Field) {
				m.Key = "usageBudget." + parent.Key
				l.lowerLimit(to, m)
			}
			l.readKeys(parent, readers{"soft": ignoreKey, "hard": hard})
		}
	}
	known := readers{
		"permissions": func(m source.Field) {
			l.readKeys(m, readers{"rules": func(m source.Field) { l.limitAgents("permission", m) }})
		},
		"timeoutMs":                    agentLimit,
		"toolTimeoutMs":                agentLimit,
		"toolBudget":                   agentLimit,
		"turnBudget":                   agentLimit,
		"maxSubagentDepth":             l.readDepth,
		"globalConcurrencyLimit":       limit(&limits.concurrency),
		"maxSubagentSpawnsPerRun":      limit(&limits.RunSteps),
		"maxSubagentSpawnsPerSession":  limit(&limits.SessionSteps),
		"maxActiveAsyncRunsPerSession": limit(&limits.BackgroundRuns),
		"parallel": func(m source.Field) {
			l.readKeys(m, readers{"maxTasks": limit(&limits.GroupSize), "concurrency": limit(&limits.concurrency)})
		},
		"usageBudget": func(m source.Field) {
			l.readKeys(m, readers{"tokens": usage(&limits.Tokens), "costUsd": usage(&limits.Cost)})
		},
		"defaultSubagentContext": func(m source.Field) {
			limits.Fresh = l.choice(m, "fresh", "fork") == "fresh"
			l.settings.Subagents.Fork = !limits.Fresh
		},
		"intercomBridge":   l.readIntercom,
		"authorityPolicy":  l.readAuthority,
		"disabledFeatures": l.readDisabledFeatures,
	}
	var unused []string
	for _, m := range l.readKnown(root, known) {
		if restrictions := append(known.keys(), "modelScope"); source.Restricts(m.Key, restrictions) {
			l.problems.Foreign(m.Pos, m.Key, restrictions...)
		} else if !slices.Contains(strings.Fields(screenKeys), m.Key) {
			unused = append(unused, m.Key)
		}
	}
	if len(unused) > 0 {
		l.problems.Warnf(source.Pos{File: root.File}, "only pi-subagents uses %s; git-baton does not", strings.Join(unused, ", "))
	}
}

// limitAgents holds every agent to f, as if it were that field of an override.
func (l *loader) limitAgents(field string, f source.Field) {
	f.Key = field
	l.settings.Limits.AgentDefaults = append(l.settings.Limits.AgentDefaults, f)
}

func (l *loader) readDepth(m source.Field) {
	depth, err := m.Count()
	l.problems.Add(m.Pos, err)
	if s := &l.settings.Subagents; err == nil && (s.MaxSubagentDepth == nil || depth < *s.MaxSubagentDepth) {
		s.MaxSubagentDepth = &depth
	}
}

func (l *loader) readIntercom(parent source.Field) {
	others := l.readKnown(parent, readers{"mode": func(m source.Field) {
		if l.choice(m, "always", "fork-only", "off") != "always" {
			l.settings.Limits.DefaultToolsOff = append(l.settings.Limits.DefaultToolsOff, "contact_supervisor")
		}
	}})
	for _, m := range others {
		l.problems.Warnf(m.Pos, "only pi-subagents uses intercomBridge.%s; git-baton does not", m.Key)
	}
}

func (l *loader) refuse(m source.Field, names ...string) {
	for _, name := range names {
		l.settings.Limits.Refused[name] = Limit{Pos: m.Pos, Key: m.Key}
	}
}

// readAuthority refuses an action that needs confirming, as pi-subagents does with nobody to ask.
func (l *loader) readAuthority(parent source.Field) {
	known := readers{}
	for _, key := range strings.Fields("spawnBudgetGrant scheduleCreate inspectorOpen projectOpen") {
		known[key] = ignoreKey // the tool has no such action
	}
	for key, action := range map[string]string{"stopRun": "stop", "steerRun": "steer", "discardWorktree": "drop", "destructiveCleanup": "drop"} {
		known[key] = func(m source.Field) {
			if l.choice(m, "auto", "confirm", "forbid") != "auto" {
				l.refuse(m, action)
			}
		}
	}
	l.readKeys(parent, known)
}

func (l *loader) readDisabledFeatures(m source.Field) {
	features := map[string][]string{"agent-management": {"disable", "enable"}, "tool-budgets": {"toolBudget"}, "gates": {"verify"}}
	for _, name := range l.list(m) {
		l.refuse(m, features[source.Misspelt(name, slices.Sorted(maps.Keys(features)))]...)
	}
}

// readDefaultTools reads Pi's selection: plain names replace it, and "+" and "-" change it.
func (l *loader) readDefaultTools(m source.Field) {
	names := l.list(m)
	replaces := len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return name[0] != '+' && name[0] != '-' })
	for _, tool := range []string{"read", "bash", "edit", "write", "grep", "find", "ls"} {
		on := !replaces || slices.Contains(names, tool)
		for _, name := range names {
			if name == "+"+tool || name == "-"+tool {
				on = name[0] == '+'
			}
		}
		if !on {
			l.settings.Limits.DefaultToolsOff = append(l.settings.Limits.DefaultToolsOff, tool)
		}
	}
}

// finishLimits applies pi-subagents' variables, and the limits that bound our own settings.
func (l *loader) finishLimits() {
	limits := &l.settings.Limits
	for name, limit := range map[string]*Limit{
		"PI_SUBAGENT_MAX_SPAWNS_PER_RUN": &limits.RunSteps, "PI_SUBAGENT_MAX_SPAWNS_PER_SESSION": &limits.SessionSteps,
	} {
		if text := os.Getenv(name); text != "" {
			l.lowerLimit(limit, textField(source.Pos{}, name, text))
		}
	}
	const toolTimeout = "PI_SUBAGENT_TOOL_TIMEOUT_MS"
	if text := os.Getenv(toolTimeout); text != "" {
		l.limitAgents("toolTimeoutMs", textField(source.Pos{File: toolTimeout}, toolTimeout, text))
	}
	if run := &l.settings.Run; limits.concurrency.Exceeded(run.Concurrency) {
		run.Concurrency = int(math.Ceil(limits.concurrency.Most))
	}
}
