package mcpclient

import (
	"bufio"
	"bytes"
	"io"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"
)

// messageReader passes on only those lines of a server's output that are
// messages. Many servers also print a banner or a log there, against the protocol.
type messageReader struct {
	output  io.Closer
	lines   *bufio.Reader
	pending []byte
}

func onlyMessages(output io.ReadCloser) io.ReadCloser {
	return &messageReader{output: output, lines: bufio.NewReader(output)}
}

func (r *messageReader) Read(p []byte) (int, error) {
	for len(r.pending) == 0 {
		line, err := r.lines.ReadBytes('\n')
		r.pending = messageIn(line)
		if err != nil && len(r.pending) == 0 {
			return 0, err
		}
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

func (r *messageReader) Close() error { return r.output.Close() }

// messageIn returns the message or the batch that a line ends with, or nil. It
// need not start the line, since a banner may lack its line end.
func messageIn(line []byte) []byte {
	for _, start := range []int{0, bytes.IndexByte(line, '{')} {
		text := line[max(start, 0):]
		values := gjson.ParseBytes(text).Array() // a lone value is a list of one
		if gjson.ValidBytes(text) && len(values) > 0 && !slices.ContainsFunc(values, isLog) {
			return text
		}
	}
	return nil
}

// isLog reports whether a value is neither a request nor a response. A log in JSON
// may name the protocol and an id, and the client would close the connection on it.
func isLog(value gjson.Result) bool {
	_, err := jsonrpc.DecodeMessage([]byte(value.Raw))
	has := func(key string) bool { return value.Get(key).Exists() }
	return err != nil || !has("method") && !has("result") && !has("error")
}
