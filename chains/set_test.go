package chains

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gitbaton/agents"
	"gitbaton/agents/settings"
	"gitbaton/agents/source/sourcetest"
)

// load writes files under a folder that holds "project" and "home".
func load(t *testing.T, root string, files map[string]string) *Set {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.MkdirAll(filepath.Join(root, "project"), 0o755))
	for name, text := range files {
		must(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		must(os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	home := filepath.Join(root, "home")
	s, err := settings.Load(settings.Places{Project: filepath.Join(root, "project"), Home: home, Pi: home, State: home})
	must(err)
	return Load(s, agents.Load(s))
}

func TestDiscovery(t *testing.T) {
	root := t.TempDir()
	set := load(t, root, map[string]string{
		"project/.pi/chains/a.chain.md":       "## scout",
		"project/.pi/chains/x/a.chain.json":   `{"chain": [{"agent": "worker", "outputSchema": "s.json"}]}`,
		"project/.pi/chains/x/s.json":         `{"type": "object"}`,
		"home/chains/a.chain.md":              "## oracle",
		"home/agents/b.chain.md":              "---\npackage: p\n---\n## scout\noutputSchema: ../s.json",
		"home/s.json":                         `{"type": "array"}`,
		"project/.pi/chains/mine.chain.json":  `{"name": "implement", "chain": [`,
		"project/.pi/chains/outside.chain.md": "## scout\noutputSchema: ../home/s.json",
	})
	for name, want := range map[string]string{
		"a":         `'agent':'worker','outputSchema':{'type':'object'}`,
		"p.b":       `'outputSchema':{'type':'array'}`,
		"b":         `is named "p.b"`,
		"fxi":       `did you mean "fix"?`,
		"fix":       `'maxRounds':4`,
		"implement": ".pi/chains/mine.chain.json:2: not valid JSON",
		"outside":   ".pi/chains/outside.chain.md:1: outputSchema: ",
		filepath.Join(root, "home/chains/a.chain.md"): "oracle",
	} {
		var got string
		if c, err := set.Get(name); err != nil {
			got = err.Error()
		} else {
			got = brief(c)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestBuiltins(t *testing.T) {
	for config, unavailable := range map[string]bool{`{}`: false, `{"subagents": {"disableBuiltins": true}}`: true} {
		set := load(t, t.TempDir(), map[string]string{"project/.pi/settings.json": config})
		for _, name := range []string{"implement", "fix"} {
			listing, _ := set.Find(name)
			if _, err := set.Get(name); len(listing.Problems) > 0 || (listing.Unavailable != "") != unavailable || (err != nil) != unavailable {
				t.Errorf("%s: %+v, %v", config, listing, err)
			}
		}
	}
}

// Checking takes a builtin's schemas on trust, so here they are checked as a user's would be.
func TestBuiltinSchemasAreSound(t *testing.T) {
	for _, listing := range load(t, t.TempDir(), nil).All() {
		for step := range listing.Chain.Steps() {
			if step.OutputSchema == nil {
				continue
			}
			if _, err := compileSchema(step.OutputSchema); err != nil {
				t.Errorf("%s: %v", listing.Name, err)
			}
		}
	}
}

func TestCorpus(t *testing.T) {
	found := sourcetest.Glob(t, "corpus/*/expected.json")
	for _, file := range found {
		var expected map[string][]struct {
			Agent, As, TaskStarts string
			Output, Reads         any
		}
		root := t.TempDir()
		text, _ := os.ReadFile(file)
		if err := json.Unmarshal(text, &expected); err != nil {
			t.Fatal(err)
		}
		if err := os.CopyFS(filepath.Join(root, "project/.pi"), os.DirFS(filepath.Dir(file))); err != nil {
			t.Fatal(err)
		}
		set := load(t, root, map[string]string{"home/agents/implementer.md": "---\nname: implementer\n---\nBuild."})
		for name, want := range expected {
			c, err := set.Get(name)
			if err != nil || len(c.Entries) != len(want) {
				t.Errorf("%s, %s: %v, %v", file, name, c, err)
				continue
			}
			for i, step := range slices.Collect(c.Steps()) {
				w, got := want[i], encode(step.object())
				has := func(key string, v any) bool {
					return v == nil && find(got, key) == nil || string(find(got, key)) == string(encode(v))
				}
				if step.Agent != w.Agent || step.As != w.As || !has("/output", w.Output) || !has("/reads", w.Reads) || !strings.HasPrefix(step.Task, w.TaskStarts) {
					t.Errorf("%s, step %d: got %s, want %+v", name, i+1, got, w)
				}
			}
		}
	}
}
