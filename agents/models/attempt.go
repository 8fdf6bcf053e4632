package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"golang.org/x/net/http/httpproxy"
)

// attempt is one try at a request. Its methods in each protocol's file turn the
// conversation into that protocol's body.
type attempt struct {
	endpoint *endpoint
	request  Request
	level    Thinking
	client   *http.Client
	header   http.Header
	// progressed restarts the wait for a stall.
	progressed func()
	// begun, if set, is called once the reply has begun, and again as it grows.
	begun func()
}

// protocol is what differs between the wire protocols.
type protocol struct {
	// ask returns a reply only if the provider said that it was whole. With an
	// error it still returns the usage that was reported.
	ask func(context.Context, *attempt) (Message, error)
	// keyHeader carries the key. If it is empty, the key is a bearer token.
	keyHeader string
	headers   map[string]string
}

var protocols = map[API]protocol{
	OpenAICompletions: {ask: askCompletions, headers: map[string]string{"Accept": "application/json"}},
	OpenAIResponses:   {ask: askResponses, headers: map[string]string{"Accept": "application/json"}},
	AnthropicMessages: {ask: askAnthropic, keyHeader: "X-Api-Key", headers: map[string]string{"Accept": "application/json", "Anthropic-Version": "2023-06-01"}},
	GoogleGenerative:  {ask: askGoogle, keyHeader: "X-Goog-Api-Key"},
}

// run makes the attempt, and gives it up once the reply has not grown for idle.
func (a *attempt) run(ctx context.Context, keys *keyring, idle time.Duration) (Message, *failure) {
	if err := a.setHeaders(ctx, keys); err != nil {
		return Message{}, &failure{remedy: fallBack, message: err.Error()}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a.progressed = func() {}
	if idle > 0 {
		stalled := &failure{message: fmt.Sprintf("stalled: nothing arrived for %s, keep-alives aside", idle)}
		timer := time.AfterFunc(idle, func() { cancel(stalled) })
		defer timer.Stop()
		a.progressed = func() { timer.Reset(idle) }
	}

	reply, err := protocols[a.endpoint.entry.API].ask(ctx, a)
	switch u := &reply.Usage; {
	case u.Cost > 0: // The provider's own figure.
	case u.InputTotal()+u.Output == 0:
		u.Unpriced = err == nil
	case a.endpoint.entry.Cost == nil:
		u.Unpriced = true
	default:
		u.Cost = costOf(*u, a.endpoint.entry.Cost)
	}
	if err == nil {
		err = reply.normalize()
	}
	if err == nil {
		return reply, nil
	}
	// A stall comes first, since it is the cause of the read error that follows it.
	if f, ok := errors.AsType[*failure](errors.Join(context.Cause(ctx), err)); ok {
		return reply, f
	}
	return reply, &failure{remedy: tryAgain, message: err.Error()}
}

// setHeaders resolves the key and the user's headers, which replace our own.
func (a *attempt) setHeaders(ctx context.Context, keys *keyring) error {
	key, err := keys.value(ctx, a.endpoint.key)
	if err != nil {
		return fmt.Errorf("no key: %w", err)
	}
	p := protocols[a.endpoint.entry.API]
	a.header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"git-baton"}}
	for name, value := range p.headers {
		a.header.Set(name, value)
	}
	if a.endpoint.bearer {
		p.keyHeader = ""
	}
	if key != "" && p.keyHeader != "" {
		a.header.Set(p.keyHeader, key)
	}
	if key != "" && (p.keyHeader == "" || a.endpoint.authHeader) {
		a.header.Set("Authorization", "Bearer "+key)
	}
	if strings.HasPrefix(a.endpoint.model.Provider, "opencode") {
		a.header.Set("X-Opencode-Session", a.request.CacheKey) // It routes by this, and requires it.
	}
	if a.endpoint.entry.Compat.routesBySession && a.request.CacheKey != "" {
		a.header.Set("X-Session-Id", a.shortCacheKey())
	}
	for name, s := range a.endpoint.entry.Headers {
		value, err := keys.value(ctx, s)
		if err != nil {
			return fmt.Errorf("header %s: %w", name, err)
		}
		a.header.Set(name, value)
	}
	return nil
}

// received is told of each piece of the reply. Only a visible one is progress:
// servers send blank deltas to keep a connection open while nothing is written.
func (a *attempt) received(piece string) {
	if strings.ContainsFunc(piece, func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) }) {
		a.grew()
	}
}

// grew notes that there is more of the reply.
func (a *attempt) grew() {
	a.progressed()
	if a.begun != nil {
		a.begun()
	}
}

// said is told of each piece of the reply's reasoning and text.
func (a *attempt) said(piece string) {
	if piece != "" && a.request.OnText != nil {
		a.request.OnText(piece)
	}
}

func (a *attempt) newBuilder() partBuilder { return partBuilder{received: a.received, said: a.said} }

// newClient returns the client for all of a user's requests. As in Pi, the proxy
// of their settings stands in for HTTP_PROXY and HTTPS_PROXY.
func newClient(proxy string) *http.Client {
	config := httpproxy.FromEnvironment()
	config.HTTPProxy = cmp.Or(config.HTTPProxy, proxy)
	config.HTTPSProxy = cmp.Or(config.HTTPSProxy, proxy)
	proxyFor := config.ProxyFunc()

	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) }
	transport.MaxIdleConnsPerHost = 32 // Parallel steps keep their connections between turns.
	return &http.Client{Transport: transport, CheckRedirect: sameOriginOnly}
}

// sameOriginOnly refuses a redirect to another address. By default net/http would
// follow it with the conversation and with any key that is not in Authorization.
func sameOriginOnly(req *http.Request, via []*http.Request) error {
	from, to := via[0].URL, req.URL
	if to.Scheme != from.Scheme || to.Host != from.Host {
		return &failure{remedy: fallBack, message: "redirected to " + to.Scheme + "://" + to.Host + ", where the key is not sent; if you trust it, make it the baseUrl"}
	}
	if len(via) >= 10 {
		return errors.New("stopped after 10 redirects")
	}
	return nil
}
