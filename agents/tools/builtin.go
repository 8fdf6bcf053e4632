package tools

import "slices"

func (w *Workspace) builtin() []Tool {
	return []Tool{
		ReadOnly(New("read", "Read a text file, up to 2000 lines from line offset.",
			`{"type":"object","properties":{"path":{"type":"string"},"offset":{"type":"integer"},"limit":{"type":"integer"}},"required":["path"]}`, w.read)),
		repeatable(New("write", "Create or overwrite a file, and its folders.",
			`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},"required":["path","content"]}`, w.write)),
		New("edit", "Replace text in a file. Each oldText must match the original exactly once; no overlaps.",
			`{"type":"object","properties":{"path":{"type":"string"},"edits":{"type":"array","items":{"type":"object","properties":{"oldText":{"type":"string"},"newText":{"type":"string"}},"required":["oldText","newText"]}}},"required":["path","edits"]}`, w.edit),
		New("bash", "Run a command in the working folder. timeout: seconds, default 600.",
			`{"type":"object","properties":{"command":{"type":"string"},"timeout":{"type":"number"}},"required":["command"]}`, w.bash),
		ReadOnly(New("grep", "Search file contents by regex. Respects .gitignore.",
			`{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"},"glob":{"type":"string"},"ignoreCase":{"type":"boolean"},"literal":{"type":"boolean"},"context":{"type":"integer"},"limit":{"type":"integer"}},"required":["pattern"]}`, w.grep)),
		ReadOnly(New("find", "Find files by glob. Respects .gitignore.",
			`{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"},"limit":{"type":"integer"}},"required":["pattern"]}`, w.find)),
		ReadOnly(New("ls", "List a folder.",
			`{"type":"object","properties":{"path":{"type":"string"},"limit":{"type":"integer"}}}`, w.ls)),
		ReadOnly(New("web_search", "Search the web.",
			`{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`, w.webSearch)),
		ReadOnly(New("fetch_content", "Read a public web page as text.",
			`{"type":"object","properties":{"url":{"type":"string"},"offset":{"type":"integer"}},"required":["url"]}`, w.fetch)),
	}
}

// Provides reports whether Tools knows the name.
func Provides(name string) bool {
	return len(Open(Config{}).Tools([]string{name})) > 0
}

// Tools returns those of the named tools that this package provides. Their
// order is fixed, which lets providers cache the start of a request.
func (w *Workspace) Tools(names []string) []Tool {
	var tools []Tool
	for _, tool := range w.builtin() {
		if slices.Contains(names, tool.Name) {
			tools = append(tools, w.Masked(tool))
		}
	}
	return tools
}
