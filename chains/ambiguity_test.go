package chains

import (
	"errors"
	"strings"
	"testing"
)

const (
	verdictSchema = `{"type": "object", "required": ["findings"], "properties": {"findings": {"type": "array", "items": {
		"type": "object", "required": ["severity", "path", "title"],
		"properties": {"severity": {"enum": ["critical", "high", "low"]}, "path": {}, "title": {}, "detail": {}}}}}}`
	noFindings = `{"findings": []}`
	finding    = `{"severity": "high", "path": "db.go", "title": "Injection"}`
	oneFinding = `{"findings": [` + finding + `]}`
)

func fenced(text string) string { return "\n```json\n" + text + "\n```\n" }

func TestSecondAnswerBesideTheFirst(t *testing.T) {
	data := &Data{Schema: []byte(verdictSchema)}
	for _, other := range []string{
		oneFinding, fenced(oneFinding), finding, oneFinding[:20], `{"path": "db.go", "title": "Inj`,
		`{"FINDINGS": [1]}`, `{"findings": [` + finding + `], "findings": []}`, `{findings: [1]}`, `{'findings': [1]}`,
		`"{\"findings\": [1]}"`, "findings:\n- severity: high", "<severity>high</severity>", "**Severity:** High",
		"- **High**: injection", "1. [HIGH] injection", "db.go:1: high: injection", "| critical | db.go |",
		"I found a critical injection in db.go.", "There is one high-severity fault.", "High: none of the input is escaped",
	} {
		_, inside := data.Parse(other + fenced(noFindings))
		_, beside := data.Parse(noFindings, other)
		if !errors.Is(inside, ErrAmbiguous) || !errors.Is(beside, ErrAmbiguous) {
			t.Errorf("%s: in the answer %v, beside it %v", other, inside, beside)
		}
	}
}

func TestSecondAnswerInsideTheFirst(t *testing.T) {
	for _, answer := range []string{
		`{"findings": [` + finding + `], "findings": []}`,
		`{"findings": [` + finding + `], "Findings": []}`,
		`{"findings": [` + finding + `], "finding\u017f": []}`,
		`{"findings": [{"severity": "high", "path": "a", "title": "b", "SEVERITY": "low"}]}`,
		`{"findings": [], "issues": [` + finding + `]}`,
		`{"findings": [], "severity": "high"}`,
	} {
		if _, err := (&Data{Schema: []byte(verdictSchema)}).Parse(answer); !errors.Is(err, ErrAmbiguous) {
			t.Errorf("%s: got %v", answer, err)
		}
	}
}

func TestHarmlessTextBesideAnAnswer(t *testing.T) {
	data := &Data{Schema: []byte(verdictSchema)}
	for _, text := range []string{
		"My findings:", "No critical or high issues.", "Critical: none\nHigh: 0", "This is a low-risk change, at a high level.",
		"It is a low risk. Confidence: **high**", `The config {"path": "/tmp", "debug": true} and a[0] are fine.`,
		"```go\nm := map[string]int{}\n```", "{[{[",
	} {
		for _, answer := range []string{noFindings, oneFinding} {
			if _, err := data.Parse(text+fenced(answer)+fenced(answer), text, answer); err != nil {
				t.Errorf("%s beside %s: %v", text, answer, err)
			}
		}
	}
	for answer, text := range map[string]string{
		oneFinding: "Severity: high, as " + finding + ` says: {"findings": [{"title": "Injection", "path": "db.go", "severity": "high"}]}`,
		`{"findings": [], "summary": "Fine", "read": {"Makefile": 1, "makefile": 2}}`:                                          "",
		`{"findings": [{"severity": "low", "path": "a", "title": "b", "detail": "{\"findings\": []}", "confidence": "high"}]}`: "",
	} {
		if _, err := data.Parse(answer, text); err != nil {
			t.Errorf("%s: %v", answer, err)
		}
	}
}

func TestSecondAnswerWithNoSchema(t *testing.T) {
	for _, test := range []struct{ path, answer, other string }{
		{"/ok", `{"ok": true}`, `No: {"ok": false}`},
		{"", `[]`, "Or rather:\n[1, 2]"},
		{"", `true`, `false`},
	} {
		if _, err := (&Data{paths: []string{test.path}}).Parse(test.answer, test.other); !errors.Is(err, ErrAmbiguous) {
			t.Errorf("%s beside %s: got %v", test.other, test.answer, err)
		}
	}
}

func FuzzNoTextHidesAFinding(f *testing.F) {
	f.Add("<think>", "</think>")
	f.Add(`{"a": "`, `"`)
	f.Add(strings.Repeat("[", 50_000), "```")
	f.Fuzz(func(t *testing.T, before, after string) {
		value, err := (&Data{Schema: []byte(verdictSchema)}).Parse(before + oneFinding + after + fenced(noFindings))
		if err == nil && !strings.Contains(string(value), "Injection") {
			t.Errorf("%q and %q gave %s", before, after, value)
		}
	})
}
