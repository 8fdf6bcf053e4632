package tools

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxToolName is the longest name that every provider accepts.
const maxToolName = 64

// MCPTools connects to the servers that refs name, each "mcp:server" or
// "mcp:server/tool", and returns their tools as mcp__server__tool. Missing
// lists the references that nothing provides. The servers end with the workspace.
func (w *Workspace) MCPTools(ctx context.Context, m *MCP, refs []string) (tools []Tool, missing []string, err error) {
	offers := map[string][]mcpTool{}
	for _, ref := range refs {
		name, wanted := splitRef(ref)
		name = m.spelling(name)
		server, known := m.servers[name]
		if _, connected := offers[name]; known && server.enabled() && !connected {
			if offers[name], err = w.offers(ctx, name, server); err != nil {
				err = fmt.Errorf("MCP server %q: %w", name, err)
				return nil, nil, maskedError{w.config.Mask(err.Error()), err}
			}
		}
		found := false
		for _, offer := range offers[name] {
			if wanted != "" && !strings.EqualFold(wanted, offer.remote) {
				continue
			}
			found = true
			if !slices.ContainsFunc(tools, func(t Tool) bool { return t.Name == offer.Name }) {
				tools = append(tools, w.masked(offer.Tool))
			}
		}
		if !found {
			missing = append(missing, ref)
		}
	}
	return tools, missing, nil
}

// mcpTool is a tool with the name that its server knows it by.
type mcpTool struct {
	Tool
	remote string
}

func (w *Workspace) offers(ctx context.Context, name string, server mcpServer) ([]mcpTool, error) {
	if server.broken != nil {
		return nil, server.broken
	}
	session, err := w.connect(ctx, server)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, server.timeout())
	defer cancel()
	var offers []mcpTool
	taken := map[string]bool{}
	for remote, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		if server.hides(name, remote.Name) {
			continue
		}
		schema, err := json.Marshal(remote.InputSchema)
		if err != nil {
			return nil, err
		}
		tool := New(mcpName(name, remote.Name, taken), remote.Description, string(schema),
			func(ctx context.Context, args map[string]json.RawMessage) (string, error) {
				result, err := session.call(ctx, &mcp.CallToolParams{Name: remote.Name, Arguments: args})
				if err != nil {
					return "", err
				}
				text := clip(w.config.Mask(resultText(result)), maxResult)
				text = session.complaints.explained(text)
				if result.IsError {
					return "", errors.New(text)
				}
				return text, nil
			})
		tool.Ref = "mcp:" + name + "/" + remote.Name
		if remote.Annotations != nil && remote.Annotations.ReadOnlyHint {
			tool = reading(tool)
		}
		offers = append(offers, mcpTool{tool, remote.Name})
	}
	return offers, nil
}

// mcpName names a tool as Pi does. A name that is too long or taken ends in a hash.
func mcpName(server, tool string, taken map[string]bool) string {
	full := "mcp__" + server + "__" + tool
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, full)
	if len(name) > maxToolName || taken[name] {
		sum := sha256.Sum256([]byte(full))
		name = fmt.Sprintf("%.*s_%x", maxToolName-9, name, sum[:4])
	}
	taken[name] = true
	return name
}

func resultText(result *mcp.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		text := "[left out: not text]"
		switch c := content.(type) {
		case *mcp.TextContent:
			text = c.Text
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
