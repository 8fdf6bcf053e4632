package models

import (
	"strings"
	"testing"
)

func TestAnswer(t *testing.T) {
	for text, want := range map[string]string{
		"<think>\nhm\n</think>\n\nYes.":                     "Yes.",
		"\n<think> hm </think> Yes.":                        "Yes.",
		"<think>a</think>\n<think>b</think>Yes.":            "Yes.",
		"<think>\nhm, and then":                             "",
		"hm\n</think>\n\nYes.":                              "Yes.",
		"hm.</think>Yes.":                                   "Yes.",
		"hm. </think> Yes.":                                 "Yes.",
		"One.\n<think>\nhm\n</think>\nTwo.":                 "One.\nTwo.",
		"Yes.\n<think>\nor not":                             "Yes.\n",
		"<think>it strips `</think>` there</think>Yes.":     "Yes.",
		"<think>it strips </think> there\n</think>\nYes.":   "Yes.",
		"<think>it has \"</think>\", so Yes.":               "",
		"<think>\n```go\nx\n</think>\n```json\n{}\n```":     "```json\n{}\n```",
		"<think>\n```\n</think>\n```\nhm\n</think>\nYes.":   "Yes.",
		"<think>hm</think>It drops `<think>` and the rest.": "It drops `<think>` and the rest.",
		"<thinking>hm</thinking>Yes.":                       "Yes.",
		"[THINK]hm[/THINK]Yes.":                             "Yes.",
		"<reasoning>hm</reasoning>Yes.":                     "Yes.",
		"<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>Yes.": "Yes.",
	} {
		if got := say(text).Answer(); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// quotations speak of markup, and are answers as they stand.
var quotations = []string{
	"It strips `<think>` and `</think>`.",
	"It strips <think> and </think> from replies, and <think>...</think> too.",
	"It looks for </think>\nand then stops.",
	"It looks for '</think>' first.",
	"Tags:\n<think> opens reasoning.",
	"The fixture:\n```\n<think>\nhm\n</think>\n```\nThat is all.",
	"The fixture:\n\n    <think>\n    hm\n    </think>\n",
	"> hm\n> </think>\n\nsays the log.",
	"Plan:\n<reasoning>\nIt is quicker.\n</reasoning>",
	`{"title": "x</think>y", "detail": "<tool_call>{\"name\":\"read\"}</tool_call>"}`,
	"The <tool_call> tag, <function=read> and [TOOL_CALLS] are parsed in a.go.",
	"Calls go between <tool_call></tool_call> tags, or after `<tool_call>{`.",
	"Qwen writes:\n```xml\n<tool_call>\n<function=read>\n</function>\n</tool_call>\n```",
	"A call looks so:\n```json\n{\"name\": \"read\", \"arguments\": {}}\n```",
	`{"name": "Ada", "arguments": 2}`,
	`{"name": "read", "size": 2}`,
	"```go\nfunc read(path string) {}\n```",
	"The entry point is\nread(path)",
	"<summary>\n<p>Done.</p>\n</summary>",
}

func TestQuotedMarkupIsAnAnswer(t *testing.T) {
	for _, text := range quotations {
		if m := say(text); m.Answer() != text || m.LostCall([]string{"read"}) {
			t.Errorf("%q: the answer is %q, a lost call: %v", text, m.Answer(), m.LostCall([]string{"read"}))
		}
	}
}

func TestLostCall(t *testing.T) {
	const object = `{"name": "read", "arguments": {"path": "a"}}`
	for _, call := range []string{
		"<tool_call>\n" + object + "\n</tool_call>",
		"<tool_call>\n<function=read>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>",
		"<tool_call>read<arg_key>path</arg_key><arg_value>a</arg_value></tool_call>",
		"<tool_call>read\n<arg_key>path</arg_key>",
		"<tool_call>",
		"<parameter=path>\na\n</parameter>\n</function>",
		`<function=read>{"path": "a"}</function>`,
		"<function_calls>\n<invoke name=\"read\">\n<parameter name=\"path\">a</parameter>",
		`<invoke name="read"><parameter name="path">a</parameter></invoke>`,
		"<minimax:tool_call>\n<invoke name=\"read\">",
		"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>{}",
		"<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"read\">",
		"<|tool_calls_section_begin|> <|tool_call_begin|> functions.read:0",
		`<|tool_call>call:read{path:<|"|>a<|"|>}<tool_call|>`,
		"[TOOL_CALLS] [" + object + "]",
		`[TOOL_CALLS]read[ARGS]{"path": "a"}`,
		"[TOOL_REQUEST]\n" + object,
		"<|python_tag|>" + object,
		`<|channel|>commentary to=functions.read <|constrain|>json<|message|>{}`,
		"functools[" + object + "]",
		"```tool_code\nprint(default_api.read(path=\"a\"))\n```",
		"Action: read\nAction Input: {}",
		`[read(path="a")]`,
		`read{"path": "a"}`,
		`functions.read({"path": "a"})`,
		"<read>\n<path>a</path>\n</read>",
		object,
		"[" + object + "]",
		`{"type": "function", "name": "read", "parameters": {}}`,
		`{"tool_calls": [{"function": ` + object + `}]}`,
	} {
		for _, text := range []string{call, "Let me look.\n\n" + call + "\n", "<think>hm</think>" + call} {
			if !say(text).LostCall([]string{"read"}) {
				t.Errorf("%q is taken for an answer", text)
			}
		}
	}
	for _, text := range []string{"```json\n" + object + "\n```", "```xml\n<tool_call>" + object + "</tool_call>\n```", "I will look. <tool_call>" + object} {
		if !say(text).LostCall([]string{"read"}) {
			t.Errorf("%q is taken for an answer", text)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	for _, text := range quotations {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if hidden := hideQuotations(text); len(hidden) != len(text) {
			t.Errorf("%q has become %q", text, hidden)
		}
		m := say(text)
		m.LostCall([]string{"read"})
		if len(m.Answer()) > len(text) || !strings.HasSuffix(text, m.Statement()) {
			t.Errorf("%q gives the answer %q and the statement %q", text, m.Answer(), m.Statement())
		}
	})
}
