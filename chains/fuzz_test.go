package chains

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// survivesJSON fails unless a run's record gives the chain back.
func survivesJSON(t *testing.T, c *Chain) {
	var back Chain
	if err := json.Unmarshal(encode(c), &back); err != nil || brief(&back) != brief(c) {
		t.Fatalf("%s came back as %s, %v", brief(c), brief(&back), err)
	}
}

func FuzzExpression(f *testing.F) {
	f.Add(`scout[as=c,reads=a,b] "x" -> (a 'y' | sh -- f(z))[failFast] -> b -- t --bg`)
	f.Add(`(a[count=2,verify="t {path}"] | b)[onFailure=skip,concurrency=2] -> c[repair=a,maxRepairs=1,approve] -> d[count=3,pick=ask]`)
	f.Add("/parallel a b \\\n -- “x”")
	f.Add(`a[toolBudget={"hard":2},outputSchema={"type":"object"},verify="make"] it`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, form := range []Form{FormRun, FormChain, FormParallel} {
			if x, err := ParseExpression(form, text); err != nil && !strings.Contains(err.Error(), "^ column") {
				t.Fatalf("no caret in %v", err)
			} else if err == nil && utf8.ValidString(text) {
				survivesJSON(t, x.Chain)
			}
		}
	})
}

func FuzzMarkdown(f *testing.F) {
	f.Add("---\nname: a\n---\n## scout\nas: x\nreads:\n- a.md\nOutput: b.md\n\n{task}\n## sh\nparallel: g\nwhen: {\"output\":\"x\",\"empty\":true}\n```\nls {task}\n```")
	f.Add("## worker\nparallel: g\nonFailure: skip\nconcurrency: 2\nverify: make\n\n## scout\nparallel: g\ncount: 2\n\n## scout\nrepair: worker\napprove: true\n")
	f.Fuzz(func(t *testing.T, text string) {
		c, problems := ParseMarkdown("a.chain.md", text, known)
		for _, p := range problems {
			if p.Line < 1 || p.Line > strings.Count(text, "\n")+1 && !strings.ContainsAny(text, "\r\u0085\u2028\u2029") {
				t.Fatalf("%v has no line of the file", p)
			}
		}
		if problems.Err() == nil && utf8.ValidString(text) {
			survivesJSON(t, c)
		}
	})
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"chain": [{"expand": {"paths": ["*.go", "!x/*"], "by": "folder", "sample": 2, "items": ["a", "b/c", "."]}, "onFailure": "skip",
		"parallel": {"agent": "worker", "task": "{path} {dir}", "verify": ["t {path}", {"command": "u", "cwd": "d", "timeoutMs": 5}]}}]}`)
	f.Add(`{"chain": [{"expand": {"items": [{"n": 1, "f": ["a"]}, {"n": "b", "f": []}], "key": "/n", "disjoint": "/f", "item": "i"},
		"collect": {"as": "all"}, "pick": "judge", "parallel": {"sh": "echo {i.n}"}}]}`)
	f.Add(`{"name": "n", "chain": [{"agent": "scout", "as": "s", "outputSchema": {"type": "object"}}, // a comment
		{"loop": [{"expand": {"from": {"output": "s", "path": "/l"}, "maxItems": 3}, "parallel": {"agent": "worker"}},
		{"parallel": [{"agent": "scout", "count": 2}], "as": "g", "when": {"output": "s", "empty": false}}], "until": {"output": "g", "equals": null}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		c, problems := ParseJSON("a.chain.json", text)
		checked := Check(c, getAgent, t.TempDir())
		if problems.Err() != nil || checked.Err() != nil || !utf8.ValidString(text) {
			return
		}
		survivesJSON(t, c)
		if saved, problems := ParseJSON("a.chain.json", string(c.JSON())); problems.Err() != nil || len(saved.Entries) != len(c.Entries) {
			t.Fatalf("it was saved as %s: %v", c.JSON(), problems)
		}
		for _, fanOut := range c.FanOuts() {
			items, err := fanOut.Items("")
			if err != nil || len(items) != len(fanOut.List) {
				t.Fatalf("a list of %d that passed its check gives %d items: %v", len(fanOut.List), len(items), err)
			}
			for _, item := range items {
				if fanOut.Paths != nil && !filepath.IsLocal(item.Path) {
					t.Fatalf("the item %q is outside the repository", item.Path)
				}
			}
		}
	})
}

func FuzzEach(f *testing.F) {
	f.Add("*.go", "folder", "stop", `worker[thinking=low,verify="t {dir}"]`, 3, 8)
	f.Fuzz(func(t *testing.T, glob, by, onFailure, agent string, sample, concurrency int) {
		x, err := Each{Globs: []string{glob}, By: by, OnFailure: onFailure, Agent: agent, Sample: sample, Concurrency: concurrency}.Expression("task")
		if err == nil && utf8.ValidString(glob) && utf8.ValidString(agent) {
			survivesJSON(t, x.Chain)
		}
	})
}

// A fetched commit can claim any id.
func FuzzPosition(f *testing.F) {
	f.Add("1.r2.1.3-worker", "2.m0.u1-user")
	f.Add("2.1.c1-scout", "2.s1")
	c, problems := ParseJSON("", `{"chain": [{"loop": [{"expand": {"items": [1, 2, 3]}, "parallel": {"sh": "true"}, "as": "a"}], "until": {"output": "a", "empty": true}},
		{"parallel": [{"agent": "worker"}, {"agent": "scout"}]}, {"agent": "scout", "repair": "worker"}]}`)
	if len(problems) > 0 {
		f.Fatal(problems)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		a, b := StepID(first), StepID(second)
		if a.Compare(b) != -b.Compare(a) || a.Compare(b) == 0 && a != b {
			t.Fatalf("%q and %q have no order", a, b)
		}
		if _, known := c.At(a.Position()); c.EntryAt(a.Position()) != nil && !known {
			t.Fatalf("the chain both has and lacks %q", a)
		}
	})
}

func FuzzTemplate(f *testing.F) {
	f.Add("echo {task} \"$(cat <<'E'\n$x {task}\nE\n)\" '{task}' ${x:-{task}} # {task}", "a'b\n")
	f.Add("cat <<-E; echo $'{task}' `a {task}`\n\t{task}\n\tE", "$(x)")
	f.Fuzz(func(t *testing.T, template, value string) {
		if got := Expand(template, values(map[string]string{"task": value})); got != strings.ReplaceAll(template, "{task}", value) {
			t.Fatalf("got %q", got)
		}
		// Whatever the template, the value changes only the assignment before it.
		script, err := ExpandShell(template, values(map[string]string{"task": strings.ToValidUTF8(value, "") + "x"}))
		plain, plainErr := ExpandShell(template, values(map[string]string{"task": "x"}))
		if (err == nil) != (plainErr == nil) {
			t.Fatalf("%v, but with a plain value %v", err, plainErr)
		}
		body, assigned := strings.CutPrefix(plain, "__baton_0=$'x'; ")
		if !assigned || plain == template {
			return
		}
		prologue, ok := strings.CutSuffix(script, body)
		file, err := syntax.NewParser().Parse(strings.NewReader(prologue), "")
		if !ok || err != nil || len(file.Stmts) != 1 || len(file.Stmts[0].Cmd.(*syntax.CallExpr).Args) != 0 {
			t.Fatalf("the value is more than one assignment in %q: %v", script, err)
		}
	})
}
