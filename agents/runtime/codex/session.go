package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models"
	"gitbaton/agents/runtime/program"
)

type object = program.Object

// session is one Codex process, with one thread.
type session struct {
	setup   program.Setup
	process *program.Process
	lastID  int

	thread, model, effort string
	onPlan                bool
	// inTurn is set while it waits for the results of calls.
	inTurn bool
}

func (s *session) OnPlan() bool { return s.onPlan }

func (s *session) Close() { s.process.Close() }

// open starts the thread. Linked means that Codex has a home of links.
func (s *session) open(ctx context.Context, known catalogue, linked bool) error {
	hello := object{"clientInfo": object{"name": "git-baton", "version": "1"}, "capabilities": object{"experimentalApi": true}}
	if _, err := s.call(ctx, "initialize", hello); err != nil {
		return err
	}
	s.process.Send(object{"method": "initialized"})
	if err := s.checkLogin(ctx, linked); err != nil {
		return err
	}
	config, err := s.call(ctx, "config/read", object{"cwd": root})
	if err != nil {
		return err
	}
	tools := []object{}
	for _, tool := range s.setup.Tools {
		tools = append(tools, object{"type": "function", "name": tool.Name, "description": tool.Description, "inputSchema": tool.Schema})
	}
	// With no environment, it has no files and no shell to give the model.
	params := object{
		"baseInstructions": s.setup.System, "developerInstructions": "", "dynamicTools": tools, "config": turnedOff(config.Get("config")),
		"environments": []object{}, "sandbox": "read-only", "approvalPolicy": "never", "ephemeral": true, "experimentalRawEvents": true,
	}
	if id := s.setup.Choice.ID; id != models.OwnDefault {
		params["model"] = id
	}
	started, err := s.call(ctx, "thread/start", params)
	if err != nil {
		return err
	}
	if file := started.Get("instructionSources.0").Str; file != "" {
		return s.setup.Failed("Codex would add " + file + " to the agent's prompt; move that file")
	}
	s.thread, s.model = started.Get("thread.id").Str, started.Get("model").Str
	s.effort = known.effort(s.model, s.setup.Choice.Thinking)
	return nil
}

// turnedOff returns the settings that undo the user's MCP servers, and their
// features, many of which bring tools. Settings are merged, so each has to be named.
func turnedOff(config gjson.Result) object {
	servers := object{}
	settings := object{"mcp_servers": servers}
	for name := range config.Get("mcp_servers").Map() {
		servers[name] = object{"enabled": false}
	}
	for name, value := range config.Get("features").Map() {
		connects := strings.Contains(name, "proxy") || strings.Contains(name, "auth")
		if !connects && (value.Bool() || value.Get("enabled").Bool()) {
			settings["features."+name] = false // a whole table would undo those on the command line
		}
	}
	return settings
}

func (s *session) checkLogin(ctx context.Context, linked bool) error {
	login, err := s.call(ctx, "getAuthStatus", object{"includeToken": false})
	if err != nil {
		return err
	}
	kind, needed := login.Get("authMethod").Str, login.Get("requiresOpenaiAuth").Bool()
	s.onPlan = needed && kind == "chatgpt"
	switch {
	case kind != "" || !needed:
		return nil
	case linked:
		return s.setup.Failed("Codex is not logged in; run `codex login`. " +
			`While its home has an AGENTS.md, a login in the keyring cannot be used: set cli_auth_credentials_store = "file"`)
	}
	return s.setup.Failed("Codex is not logged in; run `codex login`")
}

func (s *session) request(method string, params object) {
	s.lastID++
	s.process.Send(object{"id": s.lastID, "method": method, "params": params})
}

// call makes a request and waits for its result.
func (s *session) call(ctx context.Context, method string, params object) (gjson.Result, error) {
	s.request(method, params)
	for {
		frame, err := s.next(ctx)
		if err != nil || frame.Get("id").Int() == int64(s.lastID) {
			return frame.Get("result"), err
		}
	}
}

// next returns the next notification or result.
func (s *session) next(ctx context.Context) (gjson.Result, error) {
	for {
		frame, err := s.process.Next(ctx)
		method := frame.Get("method").Str
		switch {
		case err != nil:
			return frame, err
		case frame.Get("error").Exists():
			return frame, s.setup.Failed("Codex refused a request: " + frame.Get("error.message").Str)
		case method == "mcpServer/startupStatus/updated":
			return frame, s.setup.Failed(fmt.Sprintf("Codex insists on the MCP server %s, whose tools are not the agent's", frame.Get("params.name").Str))
		case method == "" || !frame.Get("id").Exists():
			return frame, nil
		}
		s.serve(frame)
	}
}

// serve answers a call of one of our tools, and refuses any other request.
func (s *session) serve(frame gjson.Result) {
	id := json.RawMessage(frame.Get("id").Raw)
	if frame.Get("method").Str != "item/tool/call" {
		const methodNotFound = -32601
		s.process.Send(object{"id": id, "error": object{"code": methodNotFound, "message": "git-baton does not offer this"}})
		return
	}
	s.process.Asked(frame.Get("params.callId").Str, func(result models.Message) {
		content := []object{{"type": "inputText", "text": result.Text()}}
		for _, image := range result.Images() {
			content = append(content, object{"type": "inputImage", "imageUrl": image.DataURL()})
		}
		s.process.Send(object{"id": id, "result": object{"success": !result.IsError, "contentItems": content}})
	})
}

// Continue passes the messages on, and reads the reply. They go in as history
// and not as input, in which Codex would take "$name" for a skill to load.
func (s *session) Continue(ctx context.Context, messages []models.Message, onText func(string)) (program.Reply, error) {
	history := slices.DeleteFunc(slices.Clone(messages), func(m models.Message) bool { return s.inTurn && m.Role == models.ToolResult })
	if len(history) > 0 {
		if _, err := s.call(ctx, "thread/inject_items", object{"threadId": s.thread, "items": items(history)}); err != nil {
			return program.Reply{}, err
		}
	}
	r := reader{session: s, onText: onText, started: s.inTurn}
	if s.inTurn {
		s.process.Give(messages)
	} else {
		params := object{"threadId": s.thread, "input": []object{}, "summary": "auto"} // summaries show that it still thinks
		if s.effort != "" {
			params["effort"] = s.effort
		}
		s.request("turn/start", params)
	}
	r.reply.Model = s.model
	err := r.read(ctx)
	s.inTurn = len(r.reply.Calls()) > 0
	return r.reply, err
}

// items returns messages in the form of the Responses protocol.
func items(messages []models.Message) (all []object) {
	for _, m := range messages {
		content := []object{{"type": "input_text", "text": m.Text()}}
		for _, image := range m.Images() {
			content = append(content, object{"type": "input_image", "image_url": image.DataURL()})
		}
		if m.Role == models.Assistant {
			content[0]["type"] = "output_text"
		}
		if m.Role == models.ToolResult {
			all = append(all, object{"type": "function_call_output", "call_id": m.CallID, "output": content})
		} else if m.Text() != "" {
			all = append(all, object{"type": "message", "role": m.Role, "content": content})
		}
		for _, call := range m.Calls() {
			all = append(all, object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Args})
		}
	}
	return all
}
