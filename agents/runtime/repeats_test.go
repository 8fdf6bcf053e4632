package runtime

import (
	"fmt"
	"strings"
	"testing"

	"gitbaton/agents/models"
)

// did is a call and its result, which failed if it starts with "!".
type did struct{ tool, args, result string }

func command(text, result string) did {
	return did{"bash", fmt.Sprintf(`{"command":%q}`, text), result}
}

func TestRepeats(t *testing.T) {
	const never = 0
	f, long := fmt.Sprintf, strings.Repeat("line\n", 100)
	for name, c := range map[string]struct {
		turn      func(i int) []did
		stoppedAt int
	}{
		"the same call": {func(int) []did { return []did{{"read", `{"path":"a"}`, "A"}} }, 12},
		"the same calls at once": {func(int) []did {
			return []did{{"ls", `{}`, "a"}, {"ls", `{}`, "a"}, {"ls", `{}`, "a"}, command("true", "")}
		}, 12},
		"a cycle":                              {func(i int) []did { return []did{{"read", f(`{"path":"%d"}`, i%3), "A"}} }, 18},
		"an edit and its undoing":              {func(i int) []did { return []did{{"edit", f(`{"path":"a","newText":"%d"}`, i%2), "ok"}} }, 15},
		"a failing edit":                       {func(i int) []did { return []did{{"edit", f(`{"path":"a","oldText":"%d"}`, i), "!not found"}} }, 12},
		"a varied limit":                       {func(i int) []did { return []did{{"read", f(`{"limit":%d,"path":"a"}`, 100+i), "A"}} }, 12},
		"a varied path":                        {func(i int) []did { return []did{{"read", f(`{"path":"%sa"}`, strings.Repeat("./", i)), "A"}} }, 12},
		"varied spacing":                       {func(i int) []did { return []did{command(f("cat %s a # try %d", strings.Repeat(" ", i), i), "A")} }, 12},
		"varied timings":                       {func(i int) []did { return []did{command("go test", f("!10:00:%02d FAIL pkg 0.%ds", i%60, i))} }, 12},
		"a varied spill":                       {func(i int) []did { return []did{command("yes", f("read all of it in /x/baton-output-A%d", i))} }, 12},
		"varied commands with one long output": {func(i int) []did { return []did{command(f("head -n %d a", 900+i), long)} }, 41},
		"an endless poll":                      {func(int) []did { return []did{command("sleep 30; ci status", "pending")} }, 41},

		"a poll that ends":       {func(i int) []did { return []did{command("sleep 30; ci status", f("stage %d", i/30))} }, never},
		"a poll that changes":    {func(i int) []did { return []did{command("cat progress", f("%d%%", i))} }, never},
		"files that are alike":   {func(i int) []did { return []did{{"read", f(`{"path":"%d"}`, i), long}} }, never},
		"paging":                 {func(i int) []did { return []did{{"read", f(`{"path":"a","offset":%d}`, i), f("line %d", i)}} }, never},
		"searches that miss":     {func(i int) []did { return []did{{"grep", f(`{"pattern":"%d"}`, i), "No matches"}} }, never},
		"calls by number":        {func(i int) []did { return []did{{"close", f(`{"id":%d}`, i), "ok"}} }, never},
		"an edit in the command": {func(i int) []did { return []did{command(f("sed -i %dd a; go test", i), "!FAIL")} }, never},
		"reading again":          {func(i int) []did { return []did{{"read", f(`{"path":"%d"}`, i%40), "A"}} }, never},
		"a test with each edit": {func(i int) []did {
			return []did{command("go test", "!FAIL"), {"write", f(`{"content":"%d"}`, i), "ok"}}
		}, never},
		"a test after each edit": {func(i int) []did {
			return [][]did{{{"write", f(`{"content":"%d"}`, i), "ok"}}, {command("go test", "!FAIL")}}[i%2]
		}, never},
	} {
		t.Run(name, func(t *testing.T) {
			r := repeats{seen: map[action]bool{}}
			stoppedAt, told := never, false
			for i := 0; i < 100 && stoppedAt == never; i++ {
				play(&r, c.turn(i))
				if left, repeating := r.streak.turnsLeft(); repeating && left <= 0 {
					stoppedAt = i + 1
				} else if repeating {
					told = true
				}
			}
			if stoppedAt != c.stoppedAt || stoppedAt != never && !told {
				t.Errorf("stopped at turn %d, want %d; told: %v", stoppedAt, c.stoppedAt, told)
			}
		})
	}
}

func play(r *repeats, turn []did) {
	message := models.Message{Role: models.Assistant}
	for i, d := range turn {
		call := models.Call{ID: fmt.Sprint(i), Name: d.tool, Args: d.args}
		message.Parts = append(message.Parts, models.Part{Kind: models.ToolCall, Call: &call})
	}
	r.observe(message)
	for i, call := range message.Calls() {
		text, failed := strings.CutPrefix(turn[i].result, "!")
		r.observe(*toolResult(call, text, failed))
	}
}
