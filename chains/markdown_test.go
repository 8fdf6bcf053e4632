package chains

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gitbaton/agents"
	"gitbaton/agents/source"
)

func known(name string) bool { return slices.Contains([]string{"scout", "worker", "审查"}, name) }

func getAgent(name string) (*agents.Agent, error) {
	if !known(name) {
		return nil, fmt.Errorf("unknown agent %q", name)
	}
	return &agents.Agent{Name: name}, nil
}

func TestMarkdown(t *testing.T) {
	for _, tt := range []struct{ text, want, warning string }{
		{"## Two words\nnotes\n## scout\n\noutput: a.md\nNote: x\n## The rest\n## 审查 ##", `[{'agent':'scout','task':'Note: x\n## The rest','output':'a.md'},{'agent':'审查','task':'{previous}'}]`, ""},
		{"## scout\nOutput: a list of risks", `[{'agent':'scout','task':'Output: a list of risks'}]`, ""},
		{"## scout\nOutput: risks.md\nReads: a.md, b.md\ngo", `[{'agent':'scout','task':'go','reads':['a.md','b.md'],'output':'risks.md'}]`, ""},
		{"## scout\nApprove: Yes\n\nprogress: no\ngo", `[{'agent':'scout','task':'go','progress':false,'approve':true}]`, ""},
		{"## scout\n- **approve:** true", `[{'agent':'scout','task':'- **approve:** true'}]`, `2: this line is read as the start of the task; as an option it would be "approve:", right under the heading or the other options`},
		{"## scout\nOn failure: skip", `[{'agent':'scout','task':'On failure: skip'}]`, `2: this line is read as the start of the task; as an option it would be "onFailure:", right under the heading or the other options`},
		{"## scout\n- Output: a list of risks", `[{'agent':'scout','task':'- Output: a list of risks'}]`, ""},
		{"## scout\ncount: 2\nas: x\nonFailure: skip\ngo", `[{'parallel':[{'agent':'scout','task':'go','count':2}],'as':'x','onFailure':'skip'}]`, ""},
		{"## scout\noutptu: a.md\nas: \"x\" # why\n\ngo", `[{'agent':'scout','task':'go','as':'x'}]`, `2: unknown key "outptu" is ignored; did you mean "output"?`},
		{"## scout\nfix: the login bug\nhttps://example.com", `[{'agent':'scout','task':'fix: the login bug\nhttps://example.com'}]`, ""},
		{"## scout\nas: x\n\noutput: a.md\n\nPhase: two", `[{'agent':'scout','task':'Phase: two','as':'x','output':'a.md'}]`, ""},
		{"## scout\nreads:\n  - a.md\n  - b.md\nskills: [x, y]\nverify: [ -f a ]\nverify: make # all\ngo", `[{'agent':'scout','task':'go','reads':['a.md','b.md'],'skills':['x','y'],'verify':['[ -f a ]','make # all']}]`, ""},
		{"## scout\n~~~~\n## worker\n~~~\n~~~~", `[{'agent':'scout','task':'~~~~\n## worker\n~~~\n~~~~'}]`, ""},
		{"## scout\nparallel: g\nfailFast: true\n## worker\nparallel: g\n## sh\nRun:\n```sh\necho {outputs.g} {task}\n```", `[{'parallel':[{'agent':'scout','task':'{task}'},{'agent':'worker','task':'{task}'}],'as':'g','failFast':true},{'sh':'echo {outputs.g} {task}'}]`, ""},
		{"## scout\nwhen: {\"output\": \"x\", \"equals\": null}\ngo", `[{'agent':'scout','task':'go','when':{'output':'x','equals':null}}]`, ""},
	} {
		c, problems := ParseMarkdown("", tt.text, known)
		if got := brief(c); got != tt.want || problems.Error() != tt.warning || problems.Err() != nil {
			t.Errorf("%q:\n got %s %v\nwant %s %s", tt.text, got, problems, tt.want, tt.warning)
		}
	}
}

func wantProblems(t *testing.T, file, text string, want ...string) {
	t.Helper()
	c, problems := parseFile(file, text, known)
	problems = append(problems, Check(c, getAgent, t.TempDir())...)
	for _, w := range want {
		if !slices.ContainsFunc(problems, func(p source.Problem) bool { return strings.HasPrefix(p.Error(), file+":"+w) }) {
			t.Errorf("no problem starts %q", w)
		}
	}
	if t.Failed() || len(problems) != len(want) {
		t.Errorf("got:\n%.3000v", problems)
	}
}

func TestMarkdownErrorsComeAtOnce(t *testing.T) {
	wantProblems(t, "a.chain.md", "---\nnamme: a\n---\n## scuot\ncount: many\nas: x\nas: y\n## worker (fix)\n## worker\nas: x\n{outputs.y}\n```\n## scout\n",
		`2: unknown key "namme"`, `4: unknown agent "scuot"`, "5: count must be", "7: as is given twice", "8: this heading starts",
		`9: the output name "x" is already used`, "9: {outputs.y} reads the unknown output", "12: this code fence is never closed")
	wantProblems(t, "a.chain.md", "notes", "1: the chain has no step")
	wantProblems(t, "a.chain.md", strings.Repeat("## scout\n", 5000), "501: more than the limit of 500")
}

func TestJSONErrorsComeAtOnce(t *testing.T) {
	wantProblems(t, "a.chain.json", `{"chain": [ // comments are fine
		{"agent": "scout", "tsak": "x", "reads": "../x"},
		{"agent": "scout", "task": "{outputs.late}", "outputSchema": {"$ref": "file:///nowhere.json"}},
		{"expand": {"from": {"output": "late", "path": "items"}}, "parallel": {"agent": "scout"}},
		{"loop": [{"agent": "worker", "task": "{outputs.late}"}, {"agent": "scout", "as": "late"}],
		 "until": {"output": "other", "empty": true}, "maxRounds": 21},
		{"sh": "echo '{task}", "outputSchema": "none.json"},
		"scout",
	]}`, `2: unknown key "tsak" is ignored; did you mean "task"?`, `2: reads "../x"`, `3: {outputs.late} reads the output "late" before`, "3: outputSchema is not a valid",
		"4: path must be a JSON pointer", `4: expand needs "maxItems"`, `4: "expand" reads the output "late" before`, `5: "until" tests`, "6: maxRounds is over the limit of 20",
		"7: the command is not valid bash", "7: outputSchema: there is no file", "8: chain must list objects")
	wantProblems(t, "a.chain.json", "{\n\"chain\": [}", "2: not valid JSON")
}
