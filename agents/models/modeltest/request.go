package modeltest

import (
	"cmp"
	"errors"
	"net/http"
	"path"
	"strings"

	"github.com/tidwall/gjson"
)

// Request is a request as the server understood it, whatever its protocol.
type Request struct {
	// API is Pi's name for the protocol, such as "openai-completions".
	API, Model, System string
	Messages           []Message
	// Tools names the tools offered.
	Tools []string
	// Turn counts the assistant's turns in Messages.
	Turn   int
	Body   []byte
	Header http.Header
}

// Message is one turn. Its Role is "user", "assistant" or "tool".
type Message struct{ Role, Text string }

// list returns the elements under whichever of the protocols' names is present.
// A lone value, which they allow for a list, is a list of one.
func list(in map[string]gjson.Result, names ...string) (all []gjson.Result) {
	for _, name := range names {
		all = append(all, in[name].Array()...)
	}
	return all
}

// textOf joins what pieces say: each is plain text, a block or a message.
func textOf(pieces []gjson.Result) string {
	var texts []string
	for _, piece := range pieces {
		text := piece.Str
		if fields := piece.Map(); len(fields) > 0 && !fields["thought"].Bool() {
			text = fields["text"].Str + textOf(list(fields, "parts"))
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

// parseRequest reads all four protocols alike, since their names do not clash.
func parseRequest(api string, r *http.Request, body []byte) (Request, error) {
	if !gjson.ValidBytes(body) {
		return Request{}, errors.New("the request is not JSON")
	}
	wire := gjson.ParseBytes(body).Map()
	inPath, _, _ := strings.Cut(path.Base(r.URL.Path), ":")
	req := Request{API: api, Model: cmp.Or(wire["model"].Str, inPath), Body: body, Header: r.Header}
	for _, name := range wire["tools"].Get(`[#.name,#.function.name,0.functionDeclarations.#.name].@flatten`).Array() {
		req.Tools = append(req.Tools, name.Str)
	}
	system := list(wire, "system", "instructions", "systemInstruction")
	for _, message := range list(wire, "messages", "input", "contents") {
		if m := message.Map(); m["role"].Str == "system" || m["role"].Str == "developer" {
			system = append(system, list(m, "content")...)
			for _, name := range m["tools"].Get("#.tools.#.name|@flatten").Array() { // where Codex puts them
				req.Tools = append(req.Tools, name.Str)
			}
		} else if m["type"].Str != "configuration_update" {
			req.add(m)
		}
	}
	req.System = textOf(system)
	return req, nil
}

func (r *Request) add(m map[string]gjson.Result) {
	role, kind, content := m["role"].Str, m["type"].Str, list(m, "content", "parts", "output")
	switch {
	case role == "assistant" || role == "model" || kind == "function_call" || kind == "reasoning":
		// The Responses protocol spreads one turn over several items.
		if n := len(r.Messages); r.API == responsesAPI && n > 0 && r.Messages[n-1].Role == "assistant" {
			r.Messages[n-1].Text += textOf(content)
			return
		}
		r.Turn++
		r.Messages = append(r.Messages, Message{"assistant", textOf(content)})
	case role == "tool" || kind == "function_call_output":
		r.Messages = append(r.Messages, Message{"tool", textOf(content)})
	default:
		var said []gjson.Result
		for _, piece := range content {
			if fields := piece.Map(); fields["type"].Str == "tool_result" {
				r.Messages = append(r.Messages, Message{"tool", textOf(list(fields, "content"))})
			} else if result, ok := fields["functionResponse"]; ok {
				r.Messages = append(r.Messages, Message{"tool", textOf(list(result.Get("response").Map(), "output", "error"))})
			} else {
				said = append(said, piece)
			}
		}
		if text := textOf(said); text != "" {
			r.Messages = append(r.Messages, Message{"user", text})
		}
	}
}
