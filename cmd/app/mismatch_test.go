package app

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/settings"
	"gitbaton/agents/tools/mcpclient"
	"gitbaton/chains"
)

// samples holds a sound file of each format, as JSON, with a value of each shape that it takes.
var samples = map[string]string{
	"repo/.pi/agents/a.md": `{"name": "a", "aliases": ["b"], "description": "d", "tools": ["read", "mcp:s"], "model": "p/m", "thinking": "low",
		"memory": {"scope": "user", "path": "n"}, "turnBudget": {"maxTurns": 1}, "toolBudget": {"hard": 1, "block": ["ls"]}, "timeoutMs": 1,
		"permission": {"bash": {"*": "deny"}}, "runner": {"type": "pi"}, "mcpServers": ["s"], "outputSchema": {"type": "object"}, "inheritSkills": true}`,
	"repo/.pi/settings.json": `{"defaultModel": "p/m", "skills": ["s"], "packages": [{"source": "npm:x", "skills": ["s"]}], "subagents": {"disableBuiltins": true, "defaultThinking": "low",
		"agentScanDirs": ["x"], "defaultExtensions": [], "modelScope": {"allow": ["*"]}, "agentOverrides": {"a": {"thinking": "low"}}}}`,
	"pi/extensions/subagent/config.json": `{"permissions": {"rules": {"bash": "deny"}}, "parallel": {"maxTasks": 9}, "usageBudget": {"tokens": {"hard": 9}}}`,
	"repo/.pi/baton.toml":                `{"run": {"concurrency": 2}, "worktree": {"setup": "x", "copy": ["y"]}, "hooks": {"pre-push": {"prove": true, "deadline": "1m"}}}`,
	"pi/mcp.json": `{"mcpServers": {"s": {"command": "/s", "args": ["a"], "env": {"A": "b"}, "headers": {"A": "b"}, "url": "", "timeout": 1, "enabled": true,
		"auth": null, "toolExposure": {"x": "hidden"}, "includeTools": ["x"]}}}`,
	"pi/models.json": `{"providers": {"p": {"baseUrl": "http://127.0.0.1:1", "api": "openai-completions", "apiKey": "k", "headers": {"A": "b"},
		"compat": {"supportsStore": true}, "modelOverrides": {"m": {"maxTokens": 1}},
		"models": [{"id": "m", "reasoning": true, "input": ["text"], "cost": {"input": 1}, "thinkingLevelMap": {"low": "low"}}]}}}`,
	"pi/auth.json": `{"p": {"type": "api_key", "key": "k"}}`,
	"repo/.pi/chains/c.chain.json": `{"name": "c", "chain": [{"agent": "a", "task": "t", "as": "x", "reads": ["r"], "toolBudget": {"hard": 1},
		"acceptance": {"verify": [{"command": "true"}]}, "outputSchema": {"type": "object", "required": ["l"], "additionalProperties": false, "dependencies": {"l": ["l"]},
		"properties": {"l": {"type": ["array"], "minItems": 1, "enum": [[]], "items": {"pattern": "x"}, "anyOf": [{}]}}}},
		{"expand": {"from": {"output": "x", "path": "/l"}, "maxItems": 2}, "parallel": {"agent": "a"}, "collect": {"as": "y"}}]}`,
}

var goWords = regexp.MustCompile(`(?i:unmarshal)|\bGo (struct|value)|\[\]\w|map\[|interface ?\{|\b(u?int\d*|float\d+|struct)\b|\b(json|jsonschema|models|mcpclient|tools|reflect)\.[A-Z]|%!|<nil>|Program\.`)

// wrongly returns copies of a value in which each part in turn is of every other type.
func wrongly(value any) []any {
	changed := []any{"text", 1.5, true, []any{1}, []any{[]any{"x"}}, map[string]any{"k": map[string]any{"k": 1}}}
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			for _, wrong := range wrongly(member) {
				object := maps.Clone(value)
				object[key] = wrong
				changed = append(changed, object)
			}
		}
	case []any:
		for i, item := range value {
			for _, wrong := range wrongly(item) {
				changed = append(changed, slices.Replace(slices.Clone(value), i, i+1, wrong))
			}
		}
	}
	return changed
}

func writeSample(t *testing.T, file string, value any) {
	t.Helper()
	text, _ := json.Marshal(value) // which is YAML too
	switch filepath.Ext(file) {
	case ".md":
		text = fmt.Appendf(nil, "---\n%s\n---\nBody.\n", text)
	case ".toml":
		text, _ = toml.Marshal(value) // what is no table gives an empty file
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, text, 0o600); err != nil {
		t.Fatal(err)
	}
}

// problemsOf reads the file of a name as a run does, and returns all that is said of it.
func problemsOf(root, name string) string {
	switch name {
	case "pi/mcp.json":
		servers, err := mcpclient.Load(filepath.Join(root, name))
		return cmp.Or(err, servers.Check([]string{"mcp:s"}), errors.New("sound")).Error()
	case "pi/models.json", "pi/auth.json":
		registry, err := models.Open(models.Config{Dir: root + "/pi"})
		if err == nil {
			_, err = registry.Resolve("p/m", "")
		}
		return cmp.Or(err, errors.New("sound")).Error()
	}
	s, err := settings.Load(settings.Places{Project: root + "/repo", Home: root, Pi: root + "/pi"})
	d := Definitions{Settings: s, Agents: agents.Load(s), settingsErr: err}
	d.Chains = func() *chains.Set { return chains.Load(s, d.Agents) }
	return d.Check().Problems.Error()
}

func TestNoErrorShowsAGoType(t *testing.T) {
	for name := range samples {
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			values := map[string]any{}
			for name, text := range samples {
				var value any
				if err := json.Unmarshal([]byte(text), &value); err != nil {
					t.Fatal(name, err)
				}
				values[name] = value
				writeSample(t, filepath.Join(root, name), value)
			}
			sound, noticed := problemsOf(root, name), 0
			for _, wrong := range wrongly(values[name]) {
				writeSample(t, filepath.Join(root, name), wrong)
				said := problemsOf(root, name)
				if said != sound {
					noticed++
				}
				if at := goWords.FindStringIndex(said); at != nil {
					t.Errorf("a Go type in: %s", said[max(0, at[0]-120):min(len(said), at[1]+80)])
				}
			}
			if noticed < 10 {
				t.Errorf("only %d wrong values were reported; the sound files give:\n%s", noticed, sound)
			}
		})
	}
}
