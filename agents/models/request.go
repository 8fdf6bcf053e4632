package models

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"gitbaton/gitops/trace"

	"github.com/tidwall/sjson"
)

// field is a value at a path in a body, for the names that a server or the user chooses.
type field struct {
	path  string
	value any
}

// post sends a protocol's struct, with the fields set over its JSON in order. It
// returns a response only if that can hold a stream.
func (a *attempt) post(ctx context.Context, address *url.URL, request any, fields []field) (*http.Response, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	for _, f := range fields {
		body, err = sjson.SetBytes(body, f.path, f.value)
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
