package claude

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models"
	"gitbaton/agents/runtime/program"
	transcript "gitbaton/agents/session"
)

type object = program.Object

// session is one Claude Code process.
type session struct {
	setup   program.Setup
	process *program.Process
	onPlan  bool
	// inTurn is set while it waits for the results of calls.
	inTurn bool
}

func (s *session) OnPlan() bool { return s.onPlan }

func (s *session) Close() { s.process.Close() }

func (s *session) initialize(ctx context.Context) error {
	s.process.Send(object{"type": "control_request", "request_id": "start", "request": object{
		"subtype": "initialize", "systemPrompt": []string{s.setup.System}, "sdkMcpServers": []string{server},
	}})
	frame, err := s.await(ctx, "control_response")
	if err != nil {
		return err
	}
	response := frame.Get("response")
	if response.Get("subtype").Str != "success" {
		return s.setup.Failed("Claude Code did not start: " + response.Get("error").Str)
	}
	account := response.Get("response.account")
	keyed := !slices.Contains([]string{"", "none"}, account.Get("apiKeySource").Str)
	s.onPlan = !keyed && (account.Get("subscriptionType").Str != "" || account.Get("tokenSource").Str == "CLAUDE_CODE_OAUTH_TOKEN")
	return nil
}

// next returns the next frame that is not a request to us.
func (s *session) next(ctx context.Context) (gjson.Result, error) {
	for {
		frame, err := s.process.Next(ctx)
		if err != nil || frame.Get("type").Str != "control_request" {
			return frame, err
		}
		s.serve(frame)
	}
}

func (s *session) await(ctx context.Context, kind string) (gjson.Result, error) {
	for {
		frame, err := s.next(ctx)
		if err != nil || frame.Get("type").Str == kind {
			return frame, err
		}
	}
}

// Continue passes the messages on, and reads the reply.
func (s *session) Continue(ctx context.Context, messages []models.Message, onText func(string)) (program.Reply, error) {
	send := s.replay
	if s.inTurn {
		send = s.answerCalls
	}
	if err := send(ctx, messages); err != nil {
		return program.Reply{}, err
	}
	r := reader{session: s, onText: onText}
	err := r.read(ctx)
	s.inTurn = len(r.reply.Calls()) > 0
	return r.reply, err
}

// answerCalls queues what the user side says before it gives the results, so that both join the next request.
func (s *session) answerCalls(ctx context.Context, messages []models.Message) error {
	said := slices.DeleteFunc(slices.Clone(messages), func(m models.Message) bool { return m.Role != models.User })
	if len(said) > 0 {
		id := s.say(said, true)
		for queued := false; !queued; {
			frame, err := s.await(ctx, "command_lifecycle")
			if err != nil {
				return err
			}
			queued = frame.Get("command_uuid").Str == id
		}
	}
	s.process.Give(messages)
	return nil
}

// replay adds earlier turns as they were, and then the one that is to be answered.
func (s *session) replay(ctx context.Context, messages []models.Message) error {
	for {
		at := slices.IndexFunc(messages, func(m models.Message) bool { return m.Role == models.Assistant })
		if at < 0 {
			s.say(messages, true)
			return nil
		}
		if at > 0 {
			s.say(messages[:at], false)
			if _, err := s.await(ctx, "result"); err != nil {
				return err
			}
		}
		s.process.Send(object{"type": "assistant", "uuid": transcript.NewID(), "message": object{
			"id": transcript.NewID(), "type": "message", "role": "assistant", "model": messages[at].Model, "content": content(messages[at]),
		}})
		messages = messages[at+1:]
	}
}

// say sends messages as one turn of the user's, and returns its id.
func (s *session) say(messages []models.Message, answer bool) string {
	var blocks []object
	for _, m := range messages {
		if m.Role == models.ToolResult {
			blocks = append(blocks, object{"type": "tool_result", "tool_use_id": m.CallID, "is_error": m.IsError, "content": content(m)})
		} else {
			blocks = append(blocks, content(m)...)
		}
	}
	id := transcript.NewID()
	// client_composed keeps text as text: "@path" would read a file outside the sandbox, and "/name" run a command.
	s.process.Send(object{"type": "user", "uuid": id, "client_composed": true, "shouldQuery": answer, "message": object{"role": "user", "content": blocks}})
	return id
}

func content(m models.Message) (blocks []object) {
	for _, part := range m.Parts {
		switch part.Kind {
		case models.Text:
			blocks = append(blocks, object{"type": "text", "text": part.Text})
		case models.ToolCall:
			blocks = append(blocks, object{"type": "tool_use", "id": part.Call.ID, "name": part.Call.Name, "input": json.RawMessage(part.Call.Args)})
		case models.Picture:
			blocks = append(blocks, object{"type": "image", "source": object{"type": "base64", "media_type": part.Image.MediaType, "data": part.Image.Data}})
		case models.Reasoning: // it stays with the process that it was signed for
		}
	}
	return blocks
}

// failure returns the error that a frame of Claude Code's own making stands for.
func (s *session) failure(frame gjson.Result, text string) error {
	limit := frame.Get("api_error_params.rate_limit_info")
	switch {
	case frame.Get("api_error").Str == "usage_limit_reached", limit.Get("status").Str == "rejected":
		reached := &models.PlanLimitError{Program: s.setup.Program.Title, Said: text}
		if at := limit.Get("resetsAt").Int(); at > 0 {
			reached.Resets = time.Unix(at, 0)
		}
		return reached
	case frame.Get("error").Str == "authentication_failed":
		text += "; run `claude auth login`"
	}
	return s.setup.Failed(text)
}
