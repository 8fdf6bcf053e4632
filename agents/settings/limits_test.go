package settings

import (
	"strings"
	"testing"
)

func TestARestrictionThatCannotBeReadIsAnError(t *testing.T) {
	const settings, config = "pi/settings.json", "pi/" + subagentConfig
	for _, c := range [][3]string{
		{settings, `{"modelScope": {"enforce": true}}`, `move it under "subagents"`},
		{settings, `{"agentOverrides": {"scout": {"excludeTools": ["bash"]}}}`, `move it under "subagents"`},
		{settings, `{"subagent": {"maxThinking": "low"}}`, `did you mean "subagents"`},
		{settings, `{"subagents": {"modelScop": {}}}`, `did you mean "modelScope"`},
		{settings, `{"subagents": {"agentOverides": {"scout": {"disabled": true}}}}`, `did you mean "agentOverrides"`},
		{settings, `{"subagents": {"permissions": {}}}`, "reads like a restriction"},
		{settings, `{"subagents": {"modelScope": {"enforced": true, "allow": ["a/b"]}}}`, `did you mean "enforce"`},
		{settings, `{"subagents": {"modelScope": {"enforce": true}}}`, "allows nothing"},
		{settings, `{"subagents": {"modelScope": ["a/b"]}}`, "must be an object"},
		{settings, `{"subagents": {"maxThinking": "lots"}}`, "must be one of"},
		{settings, `{"subagents": {"watchdog": {"rules": {"action": "blok"}}}}`, "must be one of"},
		{config, `{"permissions": {"write": "deny"}}`, "reads like a restriction"},
		{config, `{"maxSubagentSpawnPerRun": 2}`, "did you mean"},
		{config, `{"globalConcurrencyLimit": "few"}`, "must be a number"},
		{config, `{"timeoutMs": 5`, "not valid JSON"},
	} {
		_, err := Load(lay(t, map[string]string{c[0]: c[1]}))
		if err == nil || !strings.Contains(err.Error(), c[2]) || !strings.Contains(err.Error(), c[0]+":") {
			t.Errorf("%s gives %v, want %q at its line", c[1], err, c[2])
		}
	}
}

func TestTheExtensionsConfigBoundsOurSettings(t *testing.T) {
	s := load(t, lay(t, map[string]string{
		"pi/" + subagentConfig: `{"globalConcurrencyLimit": 3, "maxSubagentDepth": 1, "toolActivation": "eager", "worktreeSetupHookTimeoutMs": 5}`,
		"repo/.pi/baton.toml":  "run.concurrency = 10",
	}))
	if s.Run.Concurrency != 3 || *s.Subagents.MaxSubagentDepth != 1 || !strings.HasSuffix(s.Warnings.Error(), "uses worktreeSetupHookTimeoutMs; git-baton does not") {
		t.Errorf("got %+v", s)
	}
}

func TestDefaultToolsGoByWholeNames(t *testing.T) {
	s := load(t, lay(t, map[string]string{"pi/settings.json": `{"defaultTools": ["read", "grep", "egrep", "+ls", "-read"]}`}))
	if got := strings.Join(s.Limits.DefaultToolsOff, " "); got != "read bash edit write find" {
		t.Errorf("off are %s", got)
	}
}

func FuzzSubagentConfig(f *testing.F) {
	f.Add(`{"parallel": {"concurrency": 0.5}, "usageBudget": {"tokens": {"hard": 9}}, "authorityPolicy": {"stopRun": "forbid"}, "disabledFeatures": ["gates"]}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, _ := Load(lay(t, map[string]string{"pi/" + subagentConfig: " " + text}))
		if s.Run.Concurrency < 1 || s.Run.Concurrency > DefaultConcurrency {
			t.Errorf("%d steps run at once", s.Run.Concurrency)
		}
	})
}
