package chains

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"gitbaton/agents"
	"gitbaton/agents/source"
)

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "") }

// drawStep gives a step; unless it is tame, its text may be any.
func drawStep(t *rapid.T, tame bool) Step {
	s := Step{
		As: pick(t, "", "a-1"), Label: pick(t, "", "扫描 #1: x"), Phase: pick(t, "", "Plan"), Cwd: pick(t, "", "a b/c"),
		Model: pick(t, "", "p/m:high"), Thinking: pick(t, "", "off", "max"), OutputMode: pick(t, Inline, FileOnly),
		Output: pick(t, nil, new(""), new("d/a.md")), Reads: pick(t, nil, &[]string{}, &[]string{"a.md", "b c.md"}),
		Skills: pick(t, nil, &[]string{}, &[]string{"s"}), Progress: pick(t, nil, new(true), new(false)),
		ToolBudget:   pick(t, nil, &agents.ToolBudget{}, &agents.ToolBudget{Soft: 1, Hard: 2, Block: []string{"*"}}),
		OutputSchema: pick[json.RawMessage](t, nil, []byte(`{"type":"object"}`)),
		Verify:       pick(t, nil, []string{`test "a" = 'a' && make`, "ls"}), Retries: pick(t, nil, new(0), new(3)),
		Approve: pick(t, false, true), Repair: pick(t, "", "worker"), MaxRepairs: pick(t, 0, 3),
	}
	text := pick(t, "Do {task}", "Note: x\n\n```\n## worker\n```")
	if !tame {
		text = "x" + pick(t, "\n## worker", " ", rapid.String().Draw(t, "text"))
	}
	if pick(t, true, false) {
		s.Agent, s.Task = pick(t, "scout", "审查"), text
	} else if s.Sh = "ls | wc"; !tame {
		s.Sh = text
	}
	return s
}

func drawEntries(t *rapid.T, tame bool, kinds int) []Entry {
	entries := make([]Entry, pick(t, 1, 2, 3))
	conditions := []*Condition{{Pointer: Pointer{"a", "/b"}, Empty: new(false)}, {Pointer: Pointer{Output: "a"}, Equals: []byte(`null`)}}
	for i := range entries {
		e := &entries[i]
		e.When = pick(t, append(conditions, nil)...)
		options := GroupOptions{Concurrency: pick(t, 0, 2), FailFast: pick(t, true, false), OnConflict: pick(t, Resolve, Stop)}
		options.Pick = pick(t, MergeAll, PickJudge, PickAsk)
		if !tame {
			options.As = pick(t, "", "g")
		}
		switch step := drawStep(t, tame); rapid.IntRange(1, kinds).Draw(t, "kind") {
		case 1:
			e.Step = &step
		case 2:
			step.Count = pick(t, 0, 3)
			e.Group = &Group{Steps: []Step{step, drawStep(t, tame)}, GroupOptions: options}
		case 3:
			e.FanOut = &FanOut{From: Pointer{"a", "/items"}, Item: "f", Key: pick(t, "", "/id"), Disjoint: pick(t, "", "/files"), MaxItems: 5, Step: step, Collect: pick(t, "", "all"), GroupOptions: options}
		case 4:
			e.Loop = &Loop{Entries: drawEntries(t, tame, 3), Until: pick(t, conditions...), MaxRounds: pick(t, 1, 20)}
		}
	}
	return entries
}

func editorSchema(t *testing.T) json.RawMessage {
	schema, err := os.ReadFile("../docs/chain.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestSavingAndLoadingGivesTheSameChain(t *testing.T) {
	schema := editorSchema(t)
	rapid.Check(t, func(t *rapid.T) {
		tame, kinds := pick(t, true, false), 4
		if tame {
			kinds = 2
		}
		c := &Chain{Name: pick(t, "p.name", "123", "no"), Description: pick(t, "", "Plain, words", `Use: "it" #1`), Saved: true, Entries: drawEntries(t, tame, kinds)}
		same := func(back *Chain, problems source.Problems) {
			if diff := cmp.Diff(c, back, cmpopts.IgnoreUnexported(Chain{}, Step{}), cmpopts.IgnoreTypes(source.Pos{})); diff != "" || len(problems) > 0 {
				t.Fatal(diff, problems)
			}
		}
		same(ParseJSON("", string(c.JSON())))
		if err := validate(schema, c.JSON()); err != nil {
			t.Fatal(err)
		}
		if text, err := c.Markdown(known); err == nil {
			same(ParseMarkdown("", string(text), known))
		} else if tame || !errors.Is(err, ErrNeedsJSON) {
			t.Fatalf("%v: %s", err, c.JSON())
		}
	})
}

func TestRecordKeepsSaved(t *testing.T) {
	for _, saved := range []bool{true, false} {
		var back Chain
		c := Chain{Saved: saved, Entries: []Entry{{Step: &Step{Sh: "ls"}}}}
		if err := json.Unmarshal(encode(c), &back); err != nil || back.Saved != saved {
			t.Errorf("Saved %v came back as %v, %v", saved, back.Saved, err)
		}
	}
}

func TestEditorSchemaAgreesWithTheParser(t *testing.T) {
	schema := editorSchema(t)
	for definition, keys := range map[string][]string{
		"step":  append(slices.Collect(maps.Keys(stepOptions(nil))), "agent", "task", "sh", "when"),
		"group": append(slices.Collect(maps.Keys(groupOptions(nil).with(sharedOptions(nil)))), "parallel", "when"),
	} {
		var properties map[string]any
		if err := json.Unmarshal(find(schema, "/definitions/"+definition+"/properties"), &properties); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(keys)), slices.Sorted(maps.Keys(properties))); diff != "" {
			t.Error(definition, diff)
		}
	}
	const step, until = `{"agent": "a"}`, `"until": {"output": "a", "empty": true}`
	for _, entry := range []string{
		``, `{}`, `"a"`, `{"sh": "ls", "agent": "a"}`, `{"agent": "a", "outptu": "x"}`, `{"agent": "a", "output": "../x"}`, `{"agent": "a", "as": "a b"}`,
		`{"agent": "a", "count": 0}`, `{"agent": "a", "thinking": "lots"}`, `{"agent": "a", "retries": 21}`, `{"agent": "a", "when": {"output": "a"}}`,
		`{"parallel": []}`, `{"parallel": [{"agent": "a", "when": {"output": "a", "empty": true}}]}`, `{"loop": [` + step + `]}`,
		`{"loop": [` + step + `], ` + until + `, "maxRounds": 21}`, `{"expand": {"from": {"output": "a"}}, "parallel": ` + step + `}`,
		`{"expand": {"from": {"output": "a"}, "maxItems": 10001}, "parallel": ` + step + `}`,
	} {
		text := `{"chain": [` + entry + `]}`
		if _, problems := ParseJSON("", text); len(problems) == 0 || validate(schema, []byte(text)) == nil {
			t.Errorf("%s must displease both; the parser says: %v", entry, problems)
		}
	}
}
