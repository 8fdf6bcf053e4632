package models

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"
)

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
