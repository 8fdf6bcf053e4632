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
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"gitbaton/gitops/trace"
)

// Config says what a gateway lets through, and how commands get to it.
type Config struct {
	Rules []Rule
	// MoreRules is asked about a host that Rules do not name. It may be slow.
	MoreRules func() []Rule
	// Modules returns the Go module proxies, which the gateway fetches from
	// itself, since they redirect to storage that anyone can write to.
	Modules func() []string
	// Listen binds a socket on the commands' loopback.
	Listen func(network, address string) (*os.File, error)
	// Isolated says that their loopback is not this machine's. The gateway then
	// forwards ports and answers name lookups.
	Isolated bool
}

// Gateway serves the commands of one step.
type Gateway struct {
	// Address is the HTTP proxy's.
	Address netip.AddrPort

	config    Config
	ctx       context.Context
	stop      context.CancelFunc
	transport *http.Transport
	serving   sync.WaitGroup
	aliases   map[string]netip.Addr // the name server's

	mu      sync.Mutex
	refused []Rule
}

// Open starts a gateway.
func Open(config Config) (*Gateway, error) {
	g := &Gateway{config: config, aliases: map[string]netip.Addr{}}
	g.ctx, g.stop = context.WithCancel(context.Background())
	g.transport = &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dialDirect, DisableCompression: true}
	var err error
	if config.Isolated {
		for _, port := range Ports(config.Rules, Loopback) {
			target := Rule{Loopback, port}
			err = errors.Join(err, g.forward(netip.AddrFrom4([4]byte{127, 0, 0, 1}), target))
			_ = g.forward(netip.IPv6Loopback(), target) // IPv6 may be off
		}
		err = errors.Join(err, g.serveNames())
	}
	if err := errors.Join(err, g.serveProxy()); err != nil {
		g.Close()
		return nil, fmt.Errorf("open the sandbox's network: %w", err)
	}
	return g, nil
}

// Close ends every connection.
func (g *Gateway) Close() {
	g.stop()
	g.serving.Wait()
	g.transport.CloseIdleConnections()
}

// Refused returns, as the rules that would allow it, what was refused since the last call.
func (g *Gateway) Refused() (refused []Rule) {
	g.mu.Lock()
	defer g.mu.Unlock()
	refused, g.refused = g.refused, nil
	return refused
}

func (g *Gateway) refuse(target Rule) {
	const most = 20
	if target.Host != Loopback && slices.Contains(Rule{}.ports(), target.Port) {
		target.Port = 0
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.refused) < most && !slices.Contains(g.refused, target) {
		g.refused = append(g.refused, target)
	}
}

// ports returns what is open on a host.
func (g *Gateway) ports(host string) []uint16 {
	if ports := Ports(g.config.Rules, host); len(ports) > 0 || host == Loopback {
		return ports
	}
	return Ports(g.config.MoreRules(), host)
}

// listen returns a listener that lasts until the gateway is closed.
func (g *Gateway) listen(address string) (net.Listener, error) {
	socket, err := g.config.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	listener, err := net.FileListener(socket)
	if err == nil {
		context.AfterFunc(g.ctx, func() { listener.Close() })
	}
	return listener, err
}

// forward passes what comes in at the target's port of an address on to the target.
func (g *Gateway) forward(from netip.Addr, target Rule) error {
	listener, err := g.listen(netip.AddrPortFrom(from, target.Port).String())
	if err != nil {
		return err
	}
	g.serving.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			g.serving.Go(func() {
				defer client.Close()
				if server, err := g.dial(target); err == nil {
					g.join(client, client, server)
				}
			})
		}
	})
	return nil
}

// join copies both ways until both have ended, and closes the server's side.
func (g *Gateway) join(client net.Conn, fromClient io.Reader, server net.Conn) {
	defer server.Close()
	defer context.AfterFunc(g.ctx, func() { client.Close(); server.Close() })()
	pass := func(to net.Conn, from io.Reader) {
		_, _ = io.Copy(to, from) // either end sees a failure as the other's close
		_ = to.(*net.TCPConn).CloseWrite()
	}
	var sending sync.WaitGroup
	sending.Go(func() { pass(server, fromClient) })
	pass(client, server)
	sending.Wait()
}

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
