package chains

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/source"
	"gitbaton/gitops/shellword"
)

const (
	maxRetries   = 20
	maxToolCalls = 1_000_000
)

// stepOptions are the options of a step, the same in every syntax.
func stepOptions(s *Step) fields {
	skills := func(v value) { s.Skills = v.names() }
	return fields{
		"as":    func(v value) { s.As = v.name() },
		"label": func(v value) { s.Label = v.optional() },
		"phase": func(v value) { s.Phase = v.optional() },
		"cwd":   func(v value) { s.Cwd = readCwd(v) },
		"output": func(v value) {
			if v.scalar() == "true" { // the agent's own
				return
			}
			if s.Output = new(v.optional()); *s.Output != "" {
				*s.Output = strings.TrimPrefix(*s.Output, "{chain_dir}/")
				v.problems.Add(v.pos, agents.CheckHandoff(*s.Output))
			}
		},
		"outputMode": func(v value) {
			if !v.off() && v.oneOf("inline", string(FileOnly)) == string(FileOnly) {
				s.OutputMode = FileOnly
			}
		},
		"reads": func(v value) {
			s.Reads = v.names()
			for i, name := range *s.Reads {
				if (*s.Reads)[i] = strings.TrimPrefix(name, "{chain_dir}/"); !filepath.IsLocal((*s.Reads)[i]) {
					v.errorf("%q must be a handoff or a path inside the repository", name)
				}
			}
		},
		"model": func(v value) {
			if s.Model = v.optional(); v.off() {
				s.Model = "inherit"
			}
		},
		"thinking": func(v value) {
			if s.Thinking = "off"; !v.off() {
				s.Thinking = v.oneOf("off", "minimal", "low", "medium", "high", "xhigh", "max")
			}
		},
		"skills":     skills,
		"skill":      skills,
		"progress":   func(v value) { s.Progress = new(v.bool()) },
		"toolBudget": func(v value) { s.ToolBudget = readToolBudget(v) },
		"count": func(v value) {
			if n := v.int(1, MaxEntries); n > 1 {
				s.Count = n
			}
		},
		"outputSchema": func(v value) {
			if v = v.structured(); v.kind() == '{' {
				s.OutputSchema = v.raw()
			} else {
				s.SchemaFile = v.optional()
			}
		},
		"acceptance": func(v value) { s.Verify = append(s.Verify, readAcceptance(v)...) },
		"verify":     func(v value) { s.Verify = append(s.Verify, readCommands(v)...) },
		"approve":    func(v value) { s.Approve = v.bool() },
		"pick":       func(v value) { s.pick = readPick(v) },
		"repair":     func(v value) { s.Repair = v.optional() },
		"maxRepairs": func(v value) { s.MaxRepairs = v.int(1, MaxRounds) },
		"retries": func(v value) {
			if s.Retries = new(0); !v.off() {
				*s.Retries = v.int(0, maxRetries)
			}
		},
	}
}

// groupOptions are the options of a group or a fan-out.
func groupOptions(g *GroupOptions) fields {
	return fields{
		"as":          func(v value) { g.As = v.name() },
		"concurrency": func(v value) { g.Concurrency = v.int(1, MaxConcurrency) },
		"failFast":    func(v value) { g.FailFast = v.bool() },
		"onFailure":   func(v value) { g.OnFailure = readOnFailure(v) },
		"pick":        func(v value) { g.Pick = readPick(v) },
		"worktree":    func(v value) { v.bool() }, // every step has one
		"onConflict": func(v value) {
			if v.oneOf("resolve", string(Stop)) == string(Stop) {
				g.OnConflict = Stop
			}
		},
	}
}

func readPick(v value) Pick {
	if v.off() {
		return MergeAll
	}
	return Pick(v.oneOf(string(PickJudge), string(PickAsk)))
}

func readCwd(v value) string {
	dir := path.Clean(v.optional())
	if !filepath.IsLocal(dir) {
		v.errorf("%q must be a folder inside the repository", dir)
	}
	if dir == "." {
		return ""
	}
	return dir
}

func readToolBudget(v value) *agents.ToolBudget {
	budget := &agents.ToolBudget{}
	if v.off() {
		return budget
	}
	if strings.HasPrefix(v.text, "{") && !strings.Contains(v.text, `"`) { // as in an agent's frontmatter
		v.text = strings.NewReplacer("soft", `"soft"`, "hard", `"hard"`).Replace(v.text)
	}
	fields{
		"soft": func(v value) { budget.Soft = v.int(1, maxToolCalls) },
		"hard": func(v value) { budget.Hard = v.int(1, maxToolCalls) },
		"block": func(v value) {
			var err error
			budget.Block, err = agents.BlockedTools(*v.names())
			v.problems.Add(v.pos, err)
		},
	}.set(v.members()...)
	if budget.Hard > 0 && budget.Soft > budget.Hard {
		v.errorf("has soft above hard")
	}
	return budget
}

// readCommands reads a command or a list of them. Each is a string, or an
// object as under "acceptance".
func readCommands(v value) []string {
	// In quotes, "false" is the command of that name, and must not pass unrun.
	if v.kind() == 'f' || v.json == nil && !v.quoted && v.off() {
		return nil
	}
	var commands []string
	for _, item := range v.items() {
		var command, dir string
		var mayFail bool
		var timeoutMs int
		typed := func(v value) { v.errorf("would not be checked; have the command itself fail on a wrong result") }
		if item.kind() == '{' {
			fields{
				"id":           func(value) {},
				"command":      func(v value) { command = v.string() },
				"cwd":          func(v value) { dir = readCwd(v) },
				"allowFailure": func(v value) { mayFail = v.bool() },
				"timeoutMs":    func(v value) { timeoutMs = v.int(1, math.MaxInt32) },
				"output":       typed,
				"schema":       typed,
			}.set(item.members()...)
		} else {
			command = item.string()
		}
		if strings.TrimSpace(command) == "" {
			item.errorf("needs a command")
			continue
		}
		if dir != "" {
			command = "cd " + shellword.Quote("./"+dir) + " || exit\n" + command
		}
		if timeoutMs > 0 {
			command = withTimeout(command, timeoutMs)
		}
		if mayFail {
			command = "(\n" + command + "\n) || true"
		}
		commands = append(commands, command)
	}
	return commands
}

func pointerFields(p *Pointer) fields {
	return fields{
		"output": func(v value) { p.Output = v.name() },
		"path":   func(v value) { p.Path = v.pointer() },
	}
}

func readCondition(v value) *Condition {
	c := &Condition{}
	before := len(*v.problems)
	pointerFields(&c.Pointer).with(fields{
		"equals": func(v value) { c.Equals = v.raw() },
		"empty":  func(v value) { c.Empty = new(v.bool()) },
	}).set(v.members()...)
	if c.Output != "" && (c.Equals == nil) != (c.Empty == nil) {
		return c
	}
	if (*v.problems)[before:].Err() == nil {
		v.errorf(`needs "output" and one of "equals" and "empty", as in {"output": "review", "path": "/findings", "empty": false}`)
	}
	return nil
}

// qualify gives the name that a chain in a file runs under.
func qualify(file, pkg, name string) string {
	if file != "" {
		name = cmp.Or(name, strings.TrimSuffix(strings.TrimSuffix(filepath.Base(file), MarkdownSuffix), JSONSuffix))
	}
	if pkg == "" {
		return name
	}
	return pkg + "." + name
}

// restrictingKeys are the keys, ours and others', that narrow what a chain may do.
func restrictingKeys() []string {
	return strings.Fields(`toolBudget hard block verify acceptance when until maxRounds maxItems disjoint concurrency failFast onConflict approve sample
		tools excludeTools disallowedTools allowedAgents permission permissionMode timeoutMs maxRuntimeMs toolTimeoutMs
		turnBudget usageBudget maxOutput maxSubagentDepth modelScope agentScope machine launcher runner gate`)
}

// unknown reports a value whose key is none of known.
func (v value) unknown(known fields) {
	hint := source.HintKey(v.key, known)
	restricts := source.Restricts(v.key, restrictingKeys()) || source.SameKey(v.key, "context") && strings.EqualFold(v.scalar(), "fresh")
	if restricts && hint == "" {
		hint = " (an agent's file limits its tools, time and context; verify checks a step)"
	}
	v.problems.Unknown(v.pos, v.key, hint, restricts)
}

// readAcceptance returns the commands that check a step. The keys that describe
// the agent's report ask for nothing that can be run.
func readAcceptance(v value) (commands []string) {
	if v = v.structured(); v.kind() != '{' {
		if strings.HasPrefix(v.text, "{") {
			v.errorf("must be valid JSON on one line")
		}
		return nil
	}
	known := fields{
		"verify":    func(v value) { commands = append(commands, readCommands(v)...) },
		"stopRules": func(v value) { v.errorf("would not reach the agent; write them into the task") },
		"review": func(v value) {
			if !v.off() && !strings.Contains(v.scalar(), `"required":false`) {
				v.errorf("would not take place; remove it, and add a step for the reviewer")
			}
		},
	}
	for _, key := range []string{"level", "reason", "report", "criteria", "evidence", "preserveStagedIndex"} {
		known[key] = func(value) {}
	}
	known.set(v.members()...)
	return commands
}

// withTimeout returns a script that fails if command has not ended in time.
// Job control gives the command a process group, so that all of it is killed.
func withTimeout(command string, ms int) string {
	return fmt.Sprintf(`set -m
(
%s
) & checking=$!
(sleep %.3f; echo 'it took longer than its timeoutMs' >&2; kill -KILL -- -$checking) & timer=$!
set +m
wait $checking; status=$?
kill -- -$timer 2>/dev/null
exit $status`, command, float64(ms)/1000)
}

// isFlag reports whether an option is true or false, and so needs no value.
func isFlag(key string) bool {
	return slices.Contains([]string{"approve", "progress", "failFast", "worktree"}, key)
}
