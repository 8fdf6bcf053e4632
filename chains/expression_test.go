package chains

import (
	"strings"
	"testing"
)

// brief gives a chain's entries as JSON with single quotes, to be easy to read.
func brief(c *Chain) string {
	return strings.ReplaceAll(string(encode(entryObjects(c.Entries))), `"`, "'")
}

func TestExpressions(t *testing.T) {
	for _, tt := range []struct {
		form             Form
		text, task, want string
	}{
		{FormChain, `scout "scan" -> planner 'plan' -> worker`, "scan", `[{'agent':'scout','task':'scan'},{'agent':'planner','task':'plan'},{'agent':'worker','task':'{previous}'}]`},
		{FormChain, `scout -- don't scan -> planner -- say "a -> b"  now`, "don't scan", `[{'agent':'scout','task':'don't scan'},{'agent':'planner','task':'say \'a -> b\'  now'}]`},
		{FormChain, `scout planner -- turn a -> b`, "turn a -> b", `[{'agent':'scout','task':'{task}'},{'agent':'planner','task':'{previous}'}]`},
		{FormChain, `scout->planner -- fix it`, "fix it", `[{'agent':'scout','task':'{task}'},{'agent':'planner','task':'{previous}'}]`},
		{FormChain, `scout "map {task}" -> planner "plan" -- login`, "login", `[{'agent':'scout','task':'map {task}'},{'agent':'planner','task':'plan'}]`},
		{FormChain, "/chain scout “a | b” \\\n -> sh 'go test' --bg --fork", "a | b", `[{'agent':'scout','task':'a | b'},{'sh':'go test'}]`},
		{FormChain, `a[as=c, output=false,reads=x.md,y.md,progress,label="x, y]"] "t"`, "t", `[{'agent':'a','task':'t','label':'x, y]','as':'c','reads':['x.md','y.md'],'output':false,'progress':true}]`},
		{FormChain, `a[reads="x.md+y.md",toolBudget={"soft":1,"hard":2},verify=go test ./...,retries=0]`, "", `[{'agent':'a','task':'{task}','reads':['x.md','y.md'],'toolBudget':{'soft':1,'hard':2},'verify':['go test ./...'],'retries':0}]`},
		{FormChain, `a "t" -> (b -- f(x) | c[count=2])[concurrency=2,failFast,worktree,as=g,onConflict=stop]`, "t", `[{'agent':'a','task':'t'},{'parallel':[{'agent':'b','task':'f(x)'},{'agent':'c','task':'{previous}','count':2}],'as':'g','concurrency':2,'failFast':true,'onConflict':'stop'}]`},
		{FormChain, `a[count=3,as=g] "t"`, "t", `[{'parallel':[{'agent':'a','task':'t','count':3}],'as':'g'}]`},
		{FormParallel, `a -> b[model=p/m:high] "x"`, "x", `[{'parallel':[{'agent':'a','task':'{task}'},{'agent':'b','task':'x','model':'p/m:high'}]}]`},
		{FormParallel, `a b -- all`, "all", `[{'parallel':[{'agent':'a','task':'{task}'},{'agent':'b','task':'{task}'}]}]`},
		{FormRun, `scout[model=x] it's a -> b - "c`, `it's a -> b - "c`, `[{'agent':'scout','task':'it's a -> b - \'c','model':'x'}]`},
		{FormRun, `scout [urgent] explain {task}`, "[urgent] explain {task}", `[{'agent':'scout','task':'{task}'}]`},
		{FormRun, `sh "go test"`, "go test", `[{'sh':'go test'}]`},
	} {
		x, err := ParseExpression(tt.form, tt.text)
		if err != nil {
			t.Errorf("%s: %v", tt.text, err)
		} else if got := brief(x.Chain); got != tt.want || x.Task != tt.task || x.Fork != strings.Contains(tt.text, "--fork") || x.Background != x.Fork {
			t.Errorf("%s:\n got %s, task %q\nwant %s, task %q", tt.text, got, x.Task, tt.want, tt.task)
		}
	}
}

func TestExpressionErrors(t *testing.T) {
	for text, want := range map[string]string{
		``:                           "1:1: expected an agent's name",
		`scout "登录" -> planner "x`:   "1:23: this quote is never closed\n  scout \"登录\" -> planner \"x\n                          ^ column 23",
		`scout -> " "`:               "expected an agent's name",
		`scout -> `:                  "1:9: expected an agent's name",
		`scout scan auth - plan`:     `stray "-"`,
		`scout -`:                    `1:7: a stray "-"`,
		`scout -- scan - -- plan`:    `1:15: a stray "-"`,
		`a -> (b | c`:                `1:6: this "(" is never closed`,
		`a -> (b -> c)`:              `1:9: expected "|" or ")"`,
		`a "x" | b`:                  "go in parentheses",
		`a[as=x "t"`:                 `1:2: this "[" is never closed`,
		`a[as] "t"`:                  "as needs a value",
		`a[output=../x]`:             "1:3: \"../x\" must be a file in the run's folder",
		`a "x" b "y"`:                `1:7: expected "->"`,
		"a \\\n -> sh":               "2:5: sh needs a command",
		strings.Repeat("a -> ", 501): "limit of 500",
		strings.Repeat("a ", 501):    "limit of 500",
	} {
		if _, err := ParseExpression(FormChain, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}
