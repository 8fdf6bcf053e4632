package tools

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"gitbaton/agents/tools/repair"
)

// builtin returns the tools. Their descriptions go with every request, so what
// a result can say when it matters is left to the result.
func (w *Workspace) builtin() []Tool {
	write := w.onFiles(New("write", "Create a file and its folders, replace one that you have read (any, with overwrite), or append to one.",
		`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"},"append":{"type":"boolean"},"overwrite":{"type":"boolean"}},"required":["path","content"]}`, w.write))
	write.Repeatable = true
	write.OnlyOnce = func(args json.RawMessage) bool { return gjson.GetBytes(args, "append").Bool() }
	return []Tool{
		ReadOnly(w.onFiles(New("read", "Read up to 2000 numbered lines, or an image; dependencies' source too. Several at once: paths, as [\"a.go:10-40,90-99\",\"b.go\"].",
			`{"type":"object","properties":{"path":{"type":"string"},"offset":{"type":"integer"},"limit":{"type":"integer"},"paths":{"type":"array","items":{"type":"string"}}}}`, w.read))),
		write,
		w.onFiles(New("edit", "Replace text in a file, all edits or none. Each oldText must match the original once, unless replaceAll. Leave out line numbers.",
			`{"type":"object","properties":{"path":{"type":"string"},"edits":{"type":"array","items":{"type":"object","properties":{"oldText":{"type":"string"},"newText":{"type":"string"},"replaceAll":{"type":"boolean"}},"required":["oldText","newText"]}}},"required":["path","edits"]}`, w.edit)),
		New("bash", "Run a command in the working folder, even if a call before it failed. timeout: seconds, default 600.",
			`{"type":"object","properties":{"command":{"type":"string"},"timeout":{"type":"number"}},"required":["command"]}`, w.bash),
		ReadOnly(w.onFiles(New("grep", "Search file contents by regex. Respects .gitignore.",
			`{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"},"glob":{"type":"string"},"ignoreCase":{"type":"boolean"},"literal":{"type":"boolean"},"context":{"type":"integer"},"limit":{"type":"integer"}},"required":["pattern"]}`, w.grep))),
		ReadOnly(w.onFiles(New("find", "Find files by glob. Respects .gitignore.",
			`{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"},"limit":{"type":"integer"}},"required":["pattern"]}`, w.find))),
		ReadOnly(w.onFiles(New("ls", "List a folder.",
			`{"type":"object","properties":{"path":{"type":"string"},"limit":{"type":"integer"}}}`, w.ls))),
		ReadOnly(New("web_search", "Search the web.",
			`{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`, w.webSearch)),
		ReadOnly(New("fetch_content", "Read a public web page as text.",
			`{"type":"object","properties":{"url":{"type":"string"},"offset":{"type":"integer"}},"required":["url"]}`, w.fetch)),
	}
}

// Provides reports whether Tools knows the name.
func Provides(name string) bool {
	return slices.ContainsFunc(catalogue(), func(tool Tool) bool { return tool.Name == name })
}

// catalogue holds the tools of no workspace, for their names.
var catalogue = sync.OnceValue(func() []Tool { return Open(Config{}).builtin() })

// Tools returns those of the named tools that this package provides. Their
// order is fixed, which lets providers cache the start of a request.
func (w *Workspace) Tools(names []string) []Tool {
	var tools []Tool
	for _, tool := range w.builtin() {
		if slices.Contains(names, tool.Name) {
			tools = append(tools, w.Masked(w.instructed(repairing(tool))))
		}
	}
	return tools
}

// repairing has a tool take the near misses of its arguments that have one meaning.
func repairing(tool Tool) Tool {
	call := tool.Call
	tool.Repair = func(args json.RawMessage) json.RawMessage { return repair.Arguments(tool.Name, tool.Schema, args) }
	tool.Call = func(ctx context.Context, args json.RawMessage) (string, error) { return call(ctx, tool.Repair(args)) }
	return tool
}
