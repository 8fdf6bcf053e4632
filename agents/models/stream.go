package models

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"
)

const (
	maxReplySize = 256 << 20
	maxEventSize = 32 << 20
	maxErrorSize = 64 << 10
)

// stream posts a request and passes each event of the reply to handle, as JSON.
// Every request to a model, in every protocol, goes through it.
//
// It returns nil at the stream's end or once handle reports the last event.
// Whether the reply is whole is for the protocol to say.
func (a *attempt) stream(ctx context.Context, address *url.URL, request any, fields []field, handle func(string) (last bool)) error {
	res, err := a.post(ctx, address, request, fields)
	if err != nil {
		return err
	}
	defer res.Body.Close()

	reply := &tailReader{reader: http.MaxBytesReader(nil, res.Body, maxReplySize)}
	// The added blank line ends a last event that the server left open.
	events := io.MultiReader(reply, strings.NewReader("\n\n"))
	for event, err := range sse.Read(events, &sse.ReadConfig{MaxEventSize: maxEventSize}) {
		switch {
		case err != nil:
			return connectionError(err)
		case event.Type == "error" || isError(event.Data):
			return streamFailure(event.Data)
		case strings.HasPrefix(event.Data, "[DONE]"):
			return nil
		case event.Type == "ping" || strings.TrimSpace(event.Data) == "":
		case !gjson.Valid(event.Data):
			return errors.New("the stream ended before the reply did, or is malformed: an event is not JSON")
		case handle(event.Data):
			return nil
		}
	}
	// Gateways answer 200 with an error in plain JSON, and Gemini ends a stream
	// that it has begun in the same way. Neither is an event.
	if text := reply.lastParagraph(); isError(text) {
		return streamFailure(text)
	}
	return nil
}

func connectionError(err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &failure{remedy: fallBack, message: "the reply passed the limit of 256 MiB"}
	}
	if errors.Is(err, bufio.ErrTooLong) {
		return errors.New("an event of the reply passed the limit of 32 MiB")
	}
	return fmt.Errorf("%w: %w", errConnection, err)
}

// decodeEvent fills what it can of a struct. A field of an unexpected type stays
// empty, since events that we do not read reuse the names of those that we do.
func decodeEvent[T any](data string) (event T) {
	_ = json.Unmarshal([]byte(data), &event) // stream has checked the syntax.
	return event
}

// tailReader remembers at least the last maxErrorSize bytes that it has read.
type tailReader struct {
	reader io.Reader
	tail   []byte
}

func (t *tailReader) Read(p []byte) (int, error) {
	n, err := t.reader.Read(p)
	t.tail = append(t.tail[max(0, len(t.tail)-maxErrorSize):], p[:n]...)
	return n, err
}

// lastParagraph returns what follows the last blank line.
func (t *tailReader) lastParagraph() string {
	text := strings.TrimSpace(strings.ReplaceAll(string(t.tail), "\r", ""))
	return text[strings.LastIndex(text, "\n\n")+1:]
}
