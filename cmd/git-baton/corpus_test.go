package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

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
