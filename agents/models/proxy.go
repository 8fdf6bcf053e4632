package models

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"gitbaton/agents/source"
)

// newTransport returns the transport for the user whose settings are at path. As
// in Pi, their httpProxy stands in for HTTP_PROXY and HTTPS_PROXY.
func newTransport(path string) (*http.Transport, error) {
	var settings struct{ HTTPProxy string }
	doc, err := readFile(path, &settings)
	if err != nil {
		return nil, err
	}
	proxy := strings.TrimSpace(settings.HTTPProxy)
	// The library would ignore an address that it cannot read, and connect directly.
	if address, err := url.Parse(proxy); proxy != "" && (err != nil || address.Host == "") {
		return nil, source.Problem{Pos: doc.Pos("/httpProxy"), Message: "httpProxy must be a URL, such as http://proxy:8080"}
	}
	config := httpproxy.FromEnvironment()
	config.HTTPProxy, config.HTTPSProxy = cmp.Or(config.HTTPProxy, proxy), cmp.Or(config.HTTPSProxy, proxy)
	proxyFor := config.ProxyFunc()

	base := http.DefaultTransport.(*http.Transport).Clone()
	base.Proxy = func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) }
	base.MaxIdleConnsPerHost = 32 // Parallel steps keep their connections between turns.
	return base, nil
}
