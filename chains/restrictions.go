package chains

import (
	"fmt"
	"strings"

	"gitbaton/agents/source"
)

// restrictingKeys are the keys, ours and others', that narrow what a chain may do.
func restrictingKeys() []string {
	return strings.Fields(`toolBudget hard block verify acceptance when until maxRounds maxItems disjoint concurrency failFast onConflict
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
