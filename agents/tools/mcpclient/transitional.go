// Package mcpclient is TRANSITIONAL.
package mcpclient

import (
	"context"

	"gitbaton/agents/tools"
)

// Servers is TRANSITIONAL.
type Servers = tools.MCP

// Load is TRANSITIONAL.
var Load = tools.LoadMCP

// Connect is TRANSITIONAL.
func Connect(ctx context.Context, w *tools.Workspace, s *Servers, refs []string) ([]tools.Tool, []string, error) {
	return w.MCPTools(ctx, s, refs)
}
