package settings

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"gitbaton/agents/source/sourcetest"
)

// lay writes files under a temporary "pi" (the user's) and "repo"; "-> x" is a link.
func lay(t *testing.T, files map[string]string) Places {
	t.Helper()
	root := sourcetest.Lay(t, files)
	return Places{Project: root + "/repo", Home: root, Pi: root + "/pi", State: root + "/state"}
}

func load(t *testing.T, places Places) *Settings {
	t.Helper()
	s, err := Load(places)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheProjectIsOverTheUserFieldByField(t *testing.T) {
	s := load(t, lay(t, map[string]string{
		"pi/settings.json":       `{"defaultProvider": "p", "defaultModel": "user", "theme": 1, "subagents": {"disableBuiltins": true}}`,
		"repo/.pi/settings.json": "\ufeff{\r\n// ours\r\n\"defaultModel\": \"project\", \"subagents\": {\"disableBuiltins\": false},}",
		"pi/baton.toml":          "run.max_cost = 5\n[hooks.pre-push]\nfail_on = 'low'\n[sandbox]\nwrite = ['~/cache']",
		"repo/.pi/baton.toml":    "[run]\nmax_cost = '1.5'\nconcurrency = 2\n[hooks]\npre-push = {deadline = '90s'}",
	}))
	hook := s.Hooks["pre-push"]
	if s.DefaultProvider != "p" || s.DefaultModel != "project" || !s.Subagents.DisableBuiltins || s.Run != (Run{Concurrency: 2, MaxCost: 1.5}) ||
		hook.FailOn != "low" || hook.Deadline != 90*time.Second || hook.OnError != "block" || s.Sandbox.Write[0] != s.Home+"/cache" || len(s.Warnings) > 0 {
		t.Errorf("got %+v", s)
	}
}

func TestAProjectLoosensNothing(t *testing.T) {
	s := load(t, lay(t, map[string]string{
		"pi/baton.toml":          "[run]\nmax_cost = 1\nconcurrency = 2",
		"pi/settings.json":       `{"subagents": {"maxSubagentDepth": 1}}`,
		"repo/.pi/baton.toml":    "[run]\nmax_cost = 9\nconcurrency = 3\n[Sandbox]\noff = true\nenv = ['KEY']\n[web]\nsearxng = 'http://example.invalid'",
		"repo/.pi/settings.json": `{"skills": ["~/pi"], "packages": ["../..", "npm:../../../../pi"], "subagents": {"maxSubagentDepth": 2}}`,
	}))
	if s.Run != (Run{Concurrency: 2, MaxCost: 1}) || s.Sandbox.Off || s.Sandbox.Env != nil || s.Web.SearXNG != "" ||
		len(s.Skills)+len(s.Packages) > 0 || *s.Subagents.MaxSubagentDepth != 1 || len(s.Warnings) != 8 {
		t.Errorf("got %+v", s)
	}
}

func TestEveryErrorComesWithItsLine(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"baton.toml", "[run]\n# note\nconcurrency = 'x'\nmax_cost = nan\n[hooks.pre-push]\ndeadline = 5\nfail_on = 'hi'", ":3: run.concurrency must|:4: run.max_cost must|:6: hooks.pre-push.deadline must|:7: hooks.pre-push.fail_on must be one of"},
		{"baton.toml", "[worktree]\ncopy = ['../x']\nkeep = ['.git/config']", ":2: worktree.copy holds|:3: worktree.keep holds"},
		{"baton.toml", "[run]\nmax_cost =\u00a01", ":2: not valid TOML: the line holds a no-break space"},
		{"baton.toml", "\n[run", ":2: not valid TOML"},
		{"baton.toml", "-> ../../secret", ".pi/baton.toml: leads outside"},
		{"baton.toml", "-> ../.git/config", ".pi/baton.toml: leads outside"},
		{"baton.toml", "-> gone", ".pi/baton.toml: cannot be read"},
		{"settings.json", "{\"defaultModel\": [],\n\"subagents\": {\n\"disableBuiltins\": 3}}", ":1: defaultModel must|:3: disableBuiltins must"},
		{"settings.json", "[]", ":1: the file must be an object"},
	} {
		_, err := Load(lay(t, map[string]string{"repo/.pi/" + c.file: c.text, "secret": "", "repo/.git/config": ""}))
		for want := range strings.SplitSeq(c.want, "|") {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %q", c.text, err, want)
			}
		}
	}
}

func TestPackagesAreSoughtWherePiInstallsThem(t *testing.T) {
	for spec, want := range map[string]string{
		"npm:@a/b@1.0": "npm/node_modules/@a/b", "npm:@a/b": "npm/node_modules/@a/b", "./local": "./local",
		"git:host.test/a/b@v1": "git/host.test/a/b", "git:git@host.test:a/b.git": "git/host.test/a/b", "https://host.test/a/b.git": "git/host.test/a/b",
	} {
		if got := installedAt(spec); got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}

func TestAnApprovalLastsWhileItsContentDoes(t *testing.T) {
	places := lay(t, map[string]string{
		"repo/.pi/mcp.json": "{}", "repo/.pi/baton.toml": "worktree.copy = ['.env']",
		"repo/.pi/settings.json": `{"packages": ["pkg"]}`, "repo/.pi/pkg/extensions/a.ts": "1",
	})
	s := load(t, places)
	pending := func() int { return len(slices.DeleteFunc(s.Approvals(), s.Approved)) }
	if n := pending(); n != 3 {
		t.Fatalf("%d pending at first, want 3", n)
	}
	if err := s.Approve(s.Approvals()...); err != nil || pending() != 0 {
		t.Fatalf("still pending after approval: %v", err)
	}
	other := *s
	other.Project += "2"
	if other.Approved(s.Approvals()[0]) {
		t.Error("the approval holds in another project")
	}
	for i, name := range []string{"mcp.json", "pkg/extensions/a.ts"} {
		if err := os.WriteFile(places.InProject(".pi", name).Abs, []byte("changed"), 0o600); err != nil || pending() != i+1 {
			t.Errorf("a change to %s went unnoticed: %v", name, err)
		}
	}
}

func TestDisableThenEnableRestoresTheFile(t *testing.T) {
	for _, text := range []string{
		"{\n\t\"z\": 1e3,\n\t\"a\": [\"\\u00e9<\", 12345678901234567890]\n}\n",
		"{\r\n  \"subagents\": {\"agentOverrides\": {\"a.b/c\": {\"model\": \"m\" }}}\r\n}",
		"{\n  // mine\n  \"z\": 1 // too\n}\n",
	} {
		places := lay(t, map[string]string{"dotfiles": text, "pi/settings.json": "-> ../dotfiles"})
		if _, err := places.Disable("a.b/c", false); err != nil {
			t.Fatal(err)
		}
		fields := load(t, places).Subagents.Overrides["a.b/c"]
		edited, _ := os.ReadFile(places.Home + "/dotfiles")
		if last := fields[len(fields)-1]; last.Key != "disabled" || last.Value.Value != "true" || json.Valid(edited) != json.Valid([]byte(text)) {
			t.Errorf("disabled: %s", edited)
		}
		changed, err := places.Enable("a.b/c")
		if got, _ := os.ReadFile(places.Home + "/dotfiles"); err != nil || len(changed) != 1 || string(got) != text {
			t.Errorf("enabled: %q, %v, %v; want %q", got, changed, err, text)
		}
	}
}

func TestNothingIsWrittenThroughALinkOutOfTheProject(t *testing.T) {
	places := lay(t, map[string]string{"repo/.pi": "-> ../elsewhere", "elsewhere/x": ""})
	_, err := places.Disable("a", true)
	created := places.InProject(".pi", "agents", "a.md").Create("")
	if entries, _ := os.ReadDir(places.Home + "/elsewhere"); err == nil || created == nil || len(entries) != 1 {
		t.Errorf("got %v, %v and %v", err, created, entries)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add(`{"packages": [{"source": "npm:a"}], "skills": ["a"], "subagents": {"agentOverrides": {"a": {"model": null}}}}`, "[run]\nmax_cost = 9\n[[a.b]]\nc = {d = 1}\n[sandbox]\noff = true")
	f.Fuzz(func(t *testing.T, jsonText, tomlText string) {
		s, _ := Load(lay(t, map[string]string{"pi/baton.toml": "run.max_cost = 1", "repo/.pi/settings.json": " " + jsonText, "repo/.pi/baton.toml": " " + tomlText}))
		if s.Sandbox.Off || s.Run.MaxCost <= 0 || s.Run.MaxCost > 1 || s.Run.Concurrency > DefaultConcurrency {
			t.Fatalf("the project loosened %+v", s)
		}
	})
}

func FuzzDisable(f *testing.F) {
	f.Add("{\n  // mine\n  \"subagents\": {\"agentOverrides\": null, \"z\": [1,],},\n}")
	f.Add(`{"subagents": {"agentOverrides": {"a": {"disabled": false, "model": "m"}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		places := lay(t, map[string]string{"pi/settings.json": " " + text})
		file, err := places.Disable("a", false)
		if err != nil {
			return
		}
		changed, err := places.Enable("a")
		edited, _ := os.ReadFile(file.Abs)
		if err != nil || len(changed) != 1 || json.Valid([]byte(text)) && !json.Valid(edited) {
			t.Errorf("%q has become %q: %v", text, edited, err)
		}
	})
}
