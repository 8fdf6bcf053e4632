package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitbaton/agents/models/modeltest"
	"gitbaton/agents/source/sourcetest"
)

// TestCorpus runs every chain of a collection of real .pi folders to its end.
func TestCorpus(t *testing.T) {
	found := sourcetest.Glob(t, "corpus/*/expected.json")
	scripts := t.TempDir()
	for _, file := range found {
		var chains map[string]json.RawMessage
		text, _ := os.ReadFile(file)
		if err := json.Unmarshal(text, &chains); err != nil {
			t.Fatal(err)
		}
		folder := filepath.Dir(file)
		script := "exec cp -R '" + folder + "/.' .pi\nexec chmod -R u+w .pi\nmodel '' 'No change needed: all is well.'\n"
		if filepath.Base(folder) == "pi-stuffed" {
			script += "exits 2 git baton chains check\nstderr -count=2 'unknown agent \"implementer\"'\nexec git baton agents new implementer\n"
		}
		script += "exec git baton chains check\n"
		for name := range chains {
			script += "exec git baton run-chain " + name + " --model scripted/fast --yes -- the task of " + name + "\n" +
				"stdout '^No change needed'\nrequests 'the task of " + name + "'\nstdout '^model: fast$'\n"
		}
		if err := os.WriteFile(filepath.Join(scripts, filepath.Base(folder)+".txtar"), []byte(script), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	runScripts(t, scripts, nil)
}

// TestCorpusAgents runs each of those folders' agents. It must start with the
// tools that its file lists, or the check must have named it and the reason.
func TestCorpusAgents(t *testing.T) {
	scripts := t.TempDir()
	for _, folder := range sourcetest.Glob(t, "corpus/*/agents") {
		script := "exec cp -R '" + filepath.Dir(folder) + "/.' .pi\nexec chmod -R u+w .pi\nagents\n"
		if err := os.WriteFile(filepath.Join(scripts, filepath.Base(filepath.Dir(folder))+".txtar"), []byte(script), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	runScripts(t, scripts, scriptCommands{"agents": scriptAgents})
}

func scriptAgents(ts *testscript.TestScript, _ bool, _ []string) {
	_ = ts.Exec("git", "baton", "chains", "check") // a chain may be broken; the agents' lines count
	report := ts.ReadFile("stderr")
	files, _ := filepath.Glob(ts.MkAbs(".pi/agents/*.md"))
	var whole, lacking, refused int
	for _, file := range files {
		name, meant := meantTools(ts, file)
		named := func(reason string) bool {
			return regexp.MustCompile(regexp.QuoteMeta(filepath.Base(file)) + `.*: ` + regexp.QuoteMeta(name) + ` ` + reason).MatchString(report)
		}
		args := []string{"baton", "run", name, "look", "--yes"}
		cannotStart := ts.Exec("git", append(args, "--dry-run")...) != nil
		if cannotStart && !named("cannot start: .") && !strings.Contains(report, "the agents that use the default model cannot start") {
			ts.Fatalf("%s cannot start, and the check does not say so:\n%s", name, report)
		}
		var offered []string
		scriptServer(ts).Handle(func(request modeltest.Request) modeltest.Reply {
			offered = request.Tools
			return modeltest.Reply{Text: "No change needed: all is well."}
		})
		ts.Check(ts.Exec("git", append(args, "--model", "scripted/fast")...))
		missing := slices.DeleteFunc(slices.Clone(meant), func(tool string) bool { return slices.Contains(offered, tool) })
		for _, tool := range missing {
			if !named("goes without .*" + tool) {
				ts.Fatalf("%s lacks %s, and the check does not say so:\n%s", name, tool, report)
			}
		}
		for _, tool := range offered {
			if meant != nil && !slices.Contains(meant, tool) {
				ts.Fatalf("%s has %s, which its file does not list", name, tool)
			}
		}
		if len(missing) > 0 {
			lacking++
		} else {
			whole++
		}
		if cannotStart {
			refused++
		}
	}
	ts.Logf("%d agents: %d have all their tools, %d are named for lacking some; %d need a model that is not set up", len(files), whole, lacking, refused)
}

// meantTools reads an agent's name and tools with no help from the product.
func meantTools(ts *testscript.TestScript, file string) (name string, tools []string) {
	_, front, _ := strings.Cut(ts.ReadFile(file), "---")
	front, _, _ = strings.Cut(front, "\n---")
	field := func(key string) string {
		if m := regexp.MustCompile(`(?m)^` + key + `:(.*(?:\n +- .*)*)`).FindStringSubmatch(front); m != nil {
			return strings.TrimSpace(m[1])
		}
		return ""
	}
	listed := strings.NewReplacer(`"*": false`, "", "intercom", "contact_supervisor").Replace(field("tools"))
	return strings.TrimPrefix(field("package")+"."+field("name"), "."), regexp.MustCompile(`\w+`).FindAllString(listed, -1)
}
