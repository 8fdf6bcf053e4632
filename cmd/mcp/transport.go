package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// longestLine bounds one message.
const longestLine = 16 << 20

// newTransport is the SDK's stdio transport behind a filter. The SDK ends the
// session at the first line that is not a message, and every run with it.
func newTransport(in io.Reader, out io.Writer) sdk.Transport {
	writer := &lineWriter{out: out}
	return &sdk.IOTransport{Reader: io.NopCloser(&lineFilter{in: bufio.NewReader(in), out: writer}), Writer: writer, MaxLineLength: -1}
}

// lineFilter passes on the lines that are messages, and answers the others itself.
type lineFilter struct {
	in     *bufio.Reader
	out    io.Writer
	passed bytes.Buffer
}

func (f *lineFilter) Read(p []byte) (int, error) {
	for f.passed.Len() == 0 {
		line, err := f.line()
		if err != nil {
			return 0, err
		}
		if err := f.check(line); err != nil {
			return 0, err
		}
	}
	return f.passed.Read(p)
}

// line returns the next line, or of one that is too long just enough to tell.
func (f *lineFilter) line() (line []byte, err error) {
	for more := true; more && err == nil; {
		var part []byte
		part, more, err = f.in.ReadLine()
		if len(line) <= longestLine {
			line = append(line, part...)
		}
	}
	// A last line that has no end and just fills the buffer comes with EOF.
	if len(line) > 0 && errors.Is(err, io.EOF) {
		return line, nil
	}
	return line, err
}

func (f *lineFilter) check(line []byte) error {
	if len(line) > longestLine {
		return f.refuse(line, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the message is longer than the limit of %d MiB", longestLine>>20))
	}
	line = bytes.TrimSpace(line)
	if len(line) == 0 {
		return nil
	}
	if !json.Valid(line) {
		return f.refuse(line, jsonrpc.CodeParseError, "the line is not valid JSON")
	}
	if _, err := jsonrpc.DecodeMessage(line); err != nil {
		return f.refuse(line, jsonrpc.CodeInvalidRequest, "the line is not one JSON-RPC 2.0 message: "+err.Error())
	}
	f.passed.Write(append(line, '\n'))
	return nil
}

// refuse answers under the line's id, if that much can be read, so that the
// client does not wait for ever.
func (f *lineFilter) refuse(line []byte, code int64, why string) error {
	response := struct {
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Error   jsonrpc.Error   `json:"error"`
	}{Version: "2.0", Error: jsonrpc.Error{Code: code, Message: why}}
	if id := gjson.GetBytes(line, "id"); (id.Type == gjson.Number || id.Type == gjson.String) && json.Valid([]byte(id.Raw)) {
		response.ID = json.RawMessage(id.Raw)
	}
	return json.NewEncoder(f.out).Encode(response)
}

// lineWriter keeps the lineFilter's lines and the SDK's from mixing.
type lineWriter struct {
	mu  sync.Mutex
	out io.Writer
}

func (w *lineWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.out.Write(line)
}

func (*lineWriter) Close() error { return nil }
