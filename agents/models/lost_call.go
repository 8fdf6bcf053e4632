package models

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"gitbaton/agents/source"
)

// LostCall reports whether a reply with no calls was meant to make one: the
// provider says so, or the call is still in the text, in a markup that the server
// did not parse. Such a reply is no answer. Markup that it only quotes is no call.
func (m Message) LostCall(tools []string) bool {
	if m.Stop == StopTools {
		return true
	}
	text := strings.TrimSpace(m.Answer())
	plain := hideQuotations(text)
	if hasCallMarkup(plain) || endsInCall(text, plain, tools) {
		return true
	}
	// Small models put a fence around a call, and say nothing else.
	opening, fenced, _ := strings.Cut(text, "\n")
	marker, _ := source.CutFence(opening)
	fenced, rest, closed := strings.Cut(fenced, "\n"+marker)
	if marker == "" || !closed || rest != "" {
		return false
	}
	fenced = strings.TrimSpace(fenced)
	namesTool := slices.ContainsFunc(tools, func(tool string) bool { return strings.Contains(fenced, tool) })
	return namesTool && hasCallMarkup(fenced) || endsInCall(fenced, hideQuotations(fenced), tools)
}

// hasCallMarkup spares most answers the slow pattern: each of its forms has one of these signs.
func hasCallMarkup(text string) bool {
	lower := strings.ToLower(text)
	signs := []string{"<", "[tool_", "to=functions.", "functools[", "```tool_", "action input:"}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(lower, sign) }) && callMarkup().MatchString(text)
}

// callMarkup matches the markups in which models are trained to call tools. A
// tag counts when a call follows it, and not when a sentence merely names it.
var callMarkup = sync.OnceValue(func() *regexp.Regexp {
	const (
		tag = `(?:[\w.]+[:_])?(?:tool_?calls?|tool_use|tool_code|function_calls?|use_mcp_tool)`
		// Hermes, Qwen, GLM, MiniMax, Seed and others; Mistral and LM Studio.
		wrapper = `<` + tag + `(?: \w+=[^>\n]*)?>|\[TOOL_(?:CALLS?|REQUEST)\]`
		// Qwen3-Coder and Llama; Claude and those that imitate it.
		function = `<function=[\w.-]+>|<(?:[\w.]+:)?(?:invoke|function|tool) name=[^>\n]+>`
		// The special tokens of DeepSeek, Kimi, Llama, Gemma, Command and Granite.
		token  = `<[|｜][^>\n]*(?:tool|DSML|action)[^>\n]*>`
		opener = `(?:` + wrapper + `|` + function + `|` + token + `)`
	)
	return regexp.MustCompile(`(?im)` + strings.Join([]string{
		opener + `(?:\s*(?:[{\[]|<[^/])|\w|\n[\w.-]+\s*[({<])`,
		`^[ \t]*` + opener + `\s*$`,
		`<\|python_tag\|>[^\s.,]`,
		`\bto=functions\.[\w-]+\s*(?:<\||json|\{)`, // gpt-oss
		`^functools\[`,                       // Phi
		"^```(?:tool_code|tool_calls?)\\s*$", // Gemini and Gemma
		`^Action: *[\w-]+\s+Action Input:`,
		// The server took the opening tag, and left the rest.
		`^[ \t]*</(?:` + tag + `|function|(?:[\w.]+:)?invoke)>\s*\z`,
	}, "|"))
})

// namedCall matches a call that has no markup but its tool's name: read(path=...),
// read{...} or <read><path>. The name is its one group that matches.
var namedCall = source.Pattern(`(?m)^\[?(?:(?:Tool call|Calling tool): *)?(?:\w+\.)?([\w-]+) ?(?:\(\s*(?:\w+ ?=|\{)|\{).*[)}\]]\z|^<([\w-]+)(?:>\s*[<{]| \w+=)`)

// endsInCall reports whether text ends with a call of one of the tools, written
// as JSON or as code. Plain is the text with its quotations hidden.
func endsInCall(text, plain string, tools []string) bool {
	for _, match := range namedCall().FindAllStringSubmatch(plain, -1) {
		if slices.Contains(tools, match[1]) || slices.Contains(tools, match[2]) && strings.HasSuffix(plain, ">") {
			return true
		}
	}
	value := finalJSON(text)
	if calls := value.Get("tool_calls"); calls.IsArray() {
		value = calls
	}
	return slices.ContainsFunc(value.Array(), func(call gjson.Result) bool {
		if function := call.Get("function"); function.IsObject() {
			call = function
		}
		name := call.Get("[name,tool,tool_name,function].0").Str
		return slices.Contains(tools, name) && call.Get("[arguments,parameters,args,input].0").Exists()
	})
}

// finalJSON returns the object or list that text ends with, if there is one.
func finalJSON(text string) gjson.Result {
	for start, end := range source.JSONValues(text) {
		if end == len(text) {
			return gjson.Parse(text[start:])
		}
	}
	return gjson.Result{}
}
