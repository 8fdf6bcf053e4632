package models

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"github.com/tmaxmax/go-sse"

	"gitbaton/gitops/trace"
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
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return untrusted(refused)
	}
	if errors.Is(err, bufio.ErrTooLong) {
		return errors.New("an event of the reply passed the limit of 32 MiB")
	}
	return fmt.Errorf("%w: %w", errConnection, err)
}

// untrusted is a certificate that was refused, as it would be on every retry.
func untrusted(err *tls.CertificateVerificationError) error {
	f := &failure{remedy: fallBack, message: "the server's certificate is not trusted: " + err.Err.Error()}
	_, wrongName := errors.AsType[x509.HostnameError](err)
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case wrongName:
		f.advice = "; check the provider's baseUrl"
	case isInvalid && invalid.Reason == x509.Expired:
		f.advice = "; check this machine's clock, or have the certificate renewed"
	default:
		f.advice = "; if you trust its authority, add that to the system's certificates, or on Linux name a PEM file that has it in SSL_CERT_FILE"
	}
	return f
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

// field is a value at a path in a body, for the names that a server or the user chooses.
type field struct {
	path  string
	value any
}

// compactJSON leaves <, > and & as they are, where json.Marshal spends six bytes on each.
func compactJSON(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

// post sends a protocol's struct, with the fields set over its JSON in order. It
// returns a response only if that can hold a stream.
func (a *attempt) post(ctx context.Context, address *url.URL, request any, fields []field) (*http.Response, error) {
	body, err := compactJSON(request)
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	for _, f := range fields {
		value, err := compactJSON(f.value)
		if err == nil {
			body, err = sjson.SetRawBytes(body, f.path, value)
		}
		if err != nil {
			return nil, fmt.Errorf("set %q in the request: %w", f.path, err)
		}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("build the request: %w", err)
	}
	req.Header = a.header
	started := time.Now()
	trace.Printf("model", "POST %s, %d bytes", address, len(body))
	res, err := a.client.Do(req)
	if err != nil {
		return nil, connectionError(errors.Unwrap(err)) // The outer error quotes the address, which may hold a secret.
	}
	a.progressed()
	trace.Printf("model", "%s from %s after %s", res.Status, address.Host, trace.Since(started))
	switch {
	case res.StatusCode/100 != 2:
		text, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorSize)) // The status stands even if its body is cut.
		err = httpFailure(res.StatusCode, res.Header, string(text))
	case strings.HasPrefix(res.Header.Get("Content-Type"), "text/html"):
		err = &failure{remedy: fallBack, message: "the answer is a web page; check the provider's baseUrl"}
	default:
		return res, nil
	}
	res.Body.Close()
	return nil, err
}
