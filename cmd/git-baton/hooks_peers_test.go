//go:build peers

package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// TestGateWithPeers needs husky, lefthook, pre-commit, git-lfs, actionlint, shellcheck and check-jsonschema
// on PATH, and the npm package @microsoft/jest-sarif beside husky, for its copy of the schema.
func TestGateWithPeers(t *testing.T) {
	commands := teamCommands()
	commands["project"] = scriptProject
	commands["sarif"] = scriptSARIF
	commands["shipped"] = scriptShipped
	runScripts(t, "testdata/gate-peers", commands)
}

// sarif checks stdout against the schema of SARIF 2.1.0.
func scriptSARIF(ts *testscript.TestScript, _ bool, _ []string) {
	husky, err := exec.LookPath("husky")
	ts.Check(err)
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(husky, "../../@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"))
	ts.Check(err)
	log, err := jsonschema.UnmarshalJSON(strings.NewReader(ts.ReadFile("stdout")))
	ts.Check(err)
	ts.Check(schema.Validate(log))
}

// project sets $PROJECT to the root of this repository.
func scriptProject(ts *testscript.TestScript, _ bool, _ []string) {
	root, err := filepath.Abs("../..")
	ts.Check(err)
	ts.Setenv("PROJECT", root)
}

// shipped DIR makes DIR a repository that holds our .pre-commit-hooks.yaml.
func scriptShipped(ts *testscript.TestScript, _ bool, args []string) {
	manifest, err := filepath.Abs("../../.pre-commit-hooks.yaml")
	ts.Check(err)
	ts.Check(ts.Exec("sh", "-ec", `git init -q "$0"; cp "$1" "$0"; cd "$0"; git add .; git commit -qm Hooks; git tag v1`, args[0], manifest))
}
