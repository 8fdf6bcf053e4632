// Package mcpclient gives an agent the tools of the MCP servers in Pi's mcp.json files.
package mcpclient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitbaton/agents/source"
	"gitbaton/agents/tools"
)

// maxToolName is the longest name that every provider accepts.
const maxToolName = 64

// Connect connects to the servers that refs name, each "mcp:server" or
// "mcp:server/tool", and returns their tools as mcp__server__tool. Missing
// lists the references that nothing provides. The servers end with the workspace.
func Connect(ctx context.Context, w *tools.Workspace, servers *Servers, refs []string) (found []tools.Tool, missing []string, err error) {
	offered := map[string][]tools.Tool{}
	for _, ref := range refs {
		written, wanted := splitRef(ref)
		name := servers.spelling(written)
		server, known := servers.byName[name]
		if _, connected := offered[name]; known && server.enabled() && !connected {
			if offered[name], err = listTools(ctx, w, name, server); err != nil {
				return nil, nil, w.MaskError(fmt.Errorf("MCP server %q: %w", name, source.InWords(err)))
			}
		}
		provided := false
		full := "mcp:" + name + "/" + wanted
		// Pi writes "_" for "-", but a server may have a tool of each spelling.
		matches := func(tool tools.Tool) bool { return strings.EqualFold(tool.Ref, full) }
		if !slices.ContainsFunc(offered[name], matches) {
			matches = func(tool tools.Tool) bool { return sameName(tool.Ref, full) }
		}
		for _, tool := range offered[name] {
			if wanted != "" && !matches(tool) {
				continue
			}
			provided = true
			if !slices.ContainsFunc(found, func(t tools.Tool) bool { return t.Name == tool.Name }) {
				found = append(found, tool)
			}
		}
		if !provided {
			missing = append(missing, ref)
		}
	}
	return found, missing, nil
}

func listTools(ctx context.Context, w *tools.Workspace, name string, server entry) ([]tools.Tool, error) {
	if server.broken != nil {
		return nil, server.broken
	}
	s, err := openSession(ctx, w, server)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, server.timeout())
	defer cancel()
	var listed []tools.Tool
	taken := map[string]bool{}
	for remote, err := range s.client.Tools(ctx, nil) {
		if err != nil {
			return nil, fmt.Errorf("list its tools: %w", err)
		}
		if server.hides(name, remote.Name) {
			continue
		}
		schema, err := json.Marshal(remote.InputSchema)
		if err != nil {
			return nil, err
		}
		tool := tools.New(toolName(name, remote.Name, taken), remote.Description, string(schema),
			func(ctx context.Context, args map[string]json.RawMessage) (string, error) {
				result, err := s.call(ctx, &mcp.CallToolParams{Name: remote.Name, Arguments: args})
				if err != nil {
					return "", source.InWords(err)
				}
				text := s.process.Explain(w.Fit(resultText(ctx, result)))
				if result.IsError {
					return "", errors.New(text)
				}
				return text, nil
			})
		tool.Ref = "mcp:" + name + "/" + remote.Name
		if remote.Annotations != nil && remote.Annotations.ReadOnlyHint {
			tool = tools.ReadOnly(tool)
		}
		listed = append(listed, w.Masked(tool))
	}
	return listed, nil
}

var notInName = source.Pattern(`[^a-zA-Z0-9]`)

// toolName names a tool as Pi does. A name that is too long or taken ends in a hash.
func toolName(server, tool string, taken map[string]bool) string {
	full := "mcp__" + server + "__" + tool
	name := notInName().ReplaceAllString(full, "_")
	if len(name) > maxToolName || taken[name] {
		sum := sha256.Sum256([]byte(full))
		name = fmt.Sprintf("%.*s_%x", maxToolName-9, name, sum[:4])
	}
	taken[name] = true
	return name
}

func resultText(ctx context.Context, result *mcp.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		text := "[left out: not text]"
		switch c := content.(type) {
		case *mcp.TextContent:
			text = c.Text
		case *mcp.ImageContent:
			var err error
			if text, err = tools.ShowImage(ctx, "an image", bytes.NewReader(c.Data)); err != nil {
				text = "[" + err.Error() + "]"
			}
		case *mcp.ResourceLink:
			text = c.URI
		case *mcp.EmbeddedResource:
			if c.Resource != nil {
				text = cmp.Or(c.Resource.Text, text)
			}
		}
		parts = append(parts, text)
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		data, _ := json.Marshal(result.StructuredContent) // it came as JSON
		return string(data)
	}
	return cmp.Or(strings.Join(parts, "\n"), "(no output)")
}
