package network

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
)

// ModulesPath is where the proxy serves Go modules.
const ModulesPath = "/modules"

func (g *Gateway) serveProxy() error {
	listener, err := g.listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	g.Address = listener.Addr().(*net.TCPAddr).AddrPort()
	server := &http.Server{Handler: http.HandlerFunc(g.proxy), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	g.serving.Go(func() {
		_ = server.Serve(listener) // until the listener is closed
		server.Close()
	})
	return nil
}

func (g *Gateway) proxy(w http.ResponseWriter, r *http.Request) {
	if r.URL.Host == "" {
		g.serveModules(w, r)
		return
	}
	target, err := ParseRule(hostPort(r.URL))
	switch {
	case err != nil || strings.Contains(target.Host, "*"):
		http.Error(w, "not a host", http.StatusBadRequest)
	case !slices.Contains(g.ports(target.Host), target.Port):
		g.refuse(target)
		http.Error(w, fmt.Sprintf("git-baton's sandbox does not allow %s", target), http.StatusForbidden)
	case r.Method == http.MethodConnect:
		g.tunnel(w, target)
	default:
		upstream, _ := http.ProxyFromEnvironment(r) // the transport reports a bad one
		forwarder := httputil.ReverseProxy{
			Rewrite:   func(out *httputil.ProxyRequest) { out.Out.URL.Host = target.String() },
			Transport: g.transport, FlushInterval: -1, ErrorHandler: failed, ErrorLog: log.New(io.Discard, "", 0),
		}
		forwarder.ServeHTTP(w, r.WithContext(g.guard(r.Context(), target, upstream)))
	}
}

func failed(w http.ResponseWriter, _ *http.Request, err error) {
	// The address may hold the user's name for a private registry.
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	http.Error(w, err.Error(), http.StatusBadGateway)
}

func (g *Gateway) tunnel(w http.ResponseWriter, target Rule) {
	server, err := g.dial(target)
	if err != nil {
		failed(w, nil, err)
		return
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		server.Close()
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n") // a client that has gone ends the copying
	g.join(client, buffered.Reader, server)
}

// serveModules answers from the first of the user's module proxies that has the file.
func (g *Gateway) serveModules(w http.ResponseWriter, r *http.Request) {
	file, asked := strings.CutPrefix(path.Clean(r.URL.Path), ModulesPath+"/")
	if !asked || r.Method != http.MethodGet {
		http.NotFound(w, r)
		return
	}
	proxies := g.config.Modules()
	for i, proxy := range proxies {
		if g.fetchModule(w, r, proxy, file, i == len(proxies)-1) {
			return
		}
	}
	http.NotFound(w, r)
}

// fetchModule answers if the proxy has the file, or is the last to ask.
func (g *Gateway) fetchModule(w http.ResponseWriter, r *http.Request, proxy, file string, last bool) (answered bool) {
	address := strings.TrimSuffix(proxy, "/") + (&url.URL{Path: "/" + file}).EscapedPath()
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, address, nil)
	if err != nil {
		failed(w, r, err)
		return true
	}
	response, err := (&http.Client{Transport: g.transport}).Do(request)
	if err != nil {
		failed(w, r, err)
		return true
	}
	defer response.Body.Close()
	if !last && (response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusGone) {
		return false
	}
	w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	w.WriteHeader(response.StatusCode)
	if _, err := io.Copy(w, response.Body); err != nil {
		panic(http.ErrAbortHandler) // so that half a file is not taken for the whole
	}
	return true
}
