package claude

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models"
)

// longestResult is the most that Claude Code lets a tool return before it puts the result in a file.
const longestResult = 500_000

// serve answers a request of Claude Code's. It tunnels MCP through these, and all else is refused.
func (s *session) serve(frame gjson.Result) {
	id, message := frame.Get("request_id").Str, frame.Get("request.message")
	if frame.Get("request.subtype").Str != "mcp_message" {
		s.process.Send(object{"type": "control_response", "response": object{"subtype": "error", "request_id": id, "error": "git-baton does not offer this"}})
		return
	}
	respond := func(result object) {
		response := object{"jsonrpc": "2.0", "id": 0, "result": result}
		if own := message.Get("id"); own.Exists() {
			response["id"] = json.RawMessage(own.Raw)
		}
		s.process.Send(object{"type": "control_response", "response": object{"subtype": "success", "request_id": id, "response": object{"mcp_response": response}}})
	}
	switch message.Get("method").Str {
	case "initialize":
		respond(object{
			"protocolVersion": message.Get("params.protocolVersion").Str,
			"capabilities":    object{"tools": object{}}, "serverInfo": object{"name": server, "version": "1"},
		})
	case "tools/list":
		tools := []object{}
		for _, tool := range s.setup.Tools {
			tools = append(tools, object{
				"name": tool.Name, "description": tool.Description, "inputSchema": tool.Schema,
				"_meta": object{"anthropic/maxResultSizeChars": longestResult},
			})
		}
		respond(object{"tools": tools})
	case "tools/call":
		s.process.Asked(message.Get("params._meta.claudecode/toolUseId").Str, func(result models.Message) { respond(toolResult(result)) })
	default:
		respond(object{})
	}
}

func toolResult(m models.Message) object {
	blocks := []object{{"type": "text", "text": m.Text()}}
	for _, image := range m.Images() {
		blocks = append(blocks, object{"type": "image", "mimeType": image.MediaType, "data": image.Data})
	}
	return object{"content": blocks, "isError": m.IsError}
}
