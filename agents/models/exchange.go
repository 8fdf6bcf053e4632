package models

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
)

// exchange is one attempt at a request. The SDKs are given no key and no retries:
// their traffic passes through here, where keys are added, silence is timed and
// HTTP errors are read, in the same way for all of them.
type exchange struct {
	*endpoint
	Request
	level Thinking
	base  http.RoundTripper

	header http.Header
	// progressed restarts the wait for a stall.
	progressed func()
	// broken is why the transport failed, which an SDK's error may not keep.
	broken error
}

type exchangeKey struct{}

// replyLimit stops a server that streams without end.
const replyLimit = 256 << 20

func (x *exchange) authorize(ctx context.Context, keys *keyring) error {
	key, err := keys.value(ctx, x.key)
	if err != nil {
		return fmt.Errorf("no key: %w", err)
	}
	x.header = http.Header{}
	if key != "" {
		name := map[API]string{AnthropicMessages: "X-Api-Key", GoogleGenerative: "X-Goog-Api-Key"}[x.API]
		if name != "" {
			x.header.Set(name, key)
		}
		if name == "" || x.authHeader {
			x.header.Set("Authorization", "Bearer "+key)
		}
	}
	if strings.HasPrefix(x.model.Provider, "opencode") {
		x.header.Set("X-Opencode-Session", x.CacheKey) // It routes by this, and requires it.
	}
	for name, s := range x.Headers {
		value, err := keys.value(ctx, s)
		if err != nil {
			return fmt.Errorf("header %s: %w", name, err)
		}
		x.header.Set(name, value)
	}
	return nil
}

// begin returns the attempt's context, which ends when the reply has not grown for idle.
func (x *exchange) begin(ctx context.Context, idle time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, exchangeKey{}, x))
	x.progressed = func() {}
	if idle == 0 {
		return ctx, func() { cancel(nil) }
	}
	timer := time.AfterFunc(idle, func() {
		cancel(&failure{message: fmt.Sprintf("stalled: nothing arrived for %s, keep-alives aside", idle)})
	})
	x.progressed = func() { timer.Reset(idle) }
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// heard takes a piece of the reply. Only a visible one is progress: comments,
// pings and blank deltas keep a connection open while nothing is being written.
func (x *exchange) heard(piece string) {
	if strings.ContainsFunc(piece, func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) }) {
		x.progressed()
	}
}

// explain finds the real cause behind an adapter's error.
func (x *exchange) explain(ctx context.Context, err error) *failure {
	for _, cause := range []error{context.Cause(ctx), x.broken, err} {
		if f, ok := errors.AsType[*failure](cause); ok {
			return f
		}
	}
	if x.broken != nil {
		return &failure{message: "the connection failed: " + x.broken.Error()}
	}
	return &failure{remedy: diagnose(0, err.Error()), message: err.Error()}
}

// newClient returns a client for an SDK, which sends each request by its exchange.
func newClient() *http.Client { return &http.Client{Transport: transport{}} }

type transport struct{}

func (transport) RoundTrip(req *http.Request) (*http.Response, error) {
	x := req.Context().Value(exchangeKey{}).(*exchange)
	res, err := x.send(req)
	x.broken = err
	return res, err
}

func (x *exchange) send(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Del("X-Goog-Api-Key") // The stand-in that Google's SDK insists on.
	for name, values := range x.header {
		req.Header[name] = values
	}
	res, err := x.base.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	x.progressed()
	if to, err := res.Location(); err == nil && res.StatusCode/100 == 3 {
		if to.Scheme == req.URL.Scheme && to.Host == req.URL.Host {
			return res, nil
		}
		res.Body.Close()
		elsewhere := url.URL{Scheme: to.Scheme, Host: to.Host}
		return nil, &failure{remedy: fallBack, message: "redirected to " + elsewhere.String() + ", where the key is not sent; if you trust it, make it the baseUrl"}
	}
	if res.StatusCode/100 != 2 {
		defer res.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(res.Body, 64<<10)) // The status stands even if its body is cut.
		return nil, rejection(res.StatusCode, res.Header, string(body))
	}
	if strings.HasPrefix(res.Header.Get("Content-Type"), "text/html") {
		res.Body.Close()
		return nil, &failure{remedy: fallBack, message: "the answer is a web page; check the provider's baseUrl"}
	}
	res.Body = &watchedBody{ReadCloser: res.Body, exchange: x}
	return res, nil
}

type watchedBody struct {
	io.ReadCloser
	exchange *exchange
	total    int
}

// Read notes a failure and reports the end of the stream, which every adapter
// takes for a cut. Given the error itself, Google's SDK would print it.
func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.total += n; b.total > replyLimit {
		err = &failure{remedy: fallBack, message: "the reply passed the limit of 256 MiB"}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		b.exchange.broken, err = err, io.EOF
	}
	return n, err
}
