package network

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"

	"gitbaton/gitops/trace"
)

// onlyRemote marks the context of a dial that must not end at this machine.
type onlyRemote struct{}

// guard keeps a name that only "*" allows from leading to this machine.
func (g *Gateway) guard(ctx context.Context, target Rule, proxy *url.URL) context.Context {
	covering := slices.DeleteFunc(slices.Clone(g.config.Rules), func(rule Rule) bool { return !rule.covers(target.Host) })
	unnamed := len(covering) > 0 && !slices.ContainsFunc(covering, func(rule Rule) bool { return rule.Host != "*" })
	return context.WithValue(ctx, onlyRemote{}, unnamed && proxy == nil)
}

func dialDirect(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 30 * time.Second}
	if guarded, _ := ctx.Value(onlyRemote{}).(bool); guarded {
		dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
			if target, err := netip.ParseAddrPort(resolved); err != nil || isLocal(target.Addr()) {
				return errors.New("that is this machine")
			}
			return nil
		}
	}
	return dialer.DialContext(ctx, network, address)
}

// dial connects to a target, through the user's own proxy if they have one.
func (g *Gateway) dial(target Rule) (net.Conn, error) {
	address := target.String()
	trace.Printf("sandbox", "connect to %s", address)
	proxy, err := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: address}})
	if err != nil {
		return nil, err
	}
	if proxy == nil {
		return dialDirect(g.guard(g.ctx, target, nil), "tcp", address)
	}
	conn, err := dialDirect(g.ctx, "tcp", hostPort(proxy))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(g.ctx, func() { conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, given := proxy.User.Password(); given {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	}
	_ = request.Write(conn) // a failure shows in the response

	// Reading by the byte leaves in the connection what the server says first.
	response, err := http.ReadResponse(bufio.NewReader(byteReader{conn}), request) //nolint:bodyclose // its body is the tunnel
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("your proxy answers %s", response.Status)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

type byteReader struct{ io.Reader }

func (r byteReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }
