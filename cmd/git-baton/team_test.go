package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"

	"gitbaton/agents/models/modeltest"
)

// TestTeam uses the gate as a team does: from several clones, from editors and in CI.
func TestTeam(t *testing.T) { runScripts(t, "testdata/team", teamCommands()) }

func teamCommands() scriptCommands {
	commands := gateCommands()
	commands["finds"], commands["editor"], commands["ci-script"] = scriptFinds, scriptEditor, scriptCI
	return commands
}

// finds FINDING... scripts a model that answers every request with those findings, each a JSON object.
func scriptFinds(ts *testscript.TestScript, _ bool, args []string) {
	scriptServer(ts).Handle(func(modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Text: `{"findings":[` + strings.Join(args, ",") + `]}`}
	})
}

// editor sets $EDITOR_PATH to a PATH that has git and the system's tools, and no git-baton.
func scriptEditor(ts *testscript.TestScript, _ bool, _ []string) {
	var kept []string
	for _, dir := range filepath.SplitList(ts.Getenv("PATH")) {
		if _, err := os.Stat(filepath.Join(dir, "git-baton")); err != nil {
			kept = append(kept, dir)
		}
	}
	ts.Setenv("EDITOR_PATH", strings.Join(kept, string(filepath.ListSeparator)))
}

// ci-script github|gitlab FILE writes to FILE the script of the shipped job's review.
func scriptCI(ts *testscript.TestScript, _ bool, args []string) {
	var job struct {
		Runs struct {
			Steps []struct{ ID, Run string }
		}
		GitLab struct{ Script []string } `yaml:"baton-review"`
	}
	text, err := os.ReadFile(map[string]string{"github": "../../action.yml", "gitlab": "../../docs/ci/gitlab.yml"}[args[0]])
	ts.Check(err)
	ts.Check(yaml.Unmarshal(text, &job))
	lines := job.GitLab.Script
	for _, step := range job.Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			ts.Fatalf("an expression is pasted into a script: %s", step.Run)
		}
		if step.ID == "review" {
			lines = append(lines, step.Run)
		}
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(strings.Join(lines, "\n")), 0o666))
}
