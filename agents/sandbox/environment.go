package sandbox

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/sandbox/network"
	"gitbaton/agents/sandbox/toolchain"
)

// environment returns the commands' variables, given their proxy.
func (l *layout) environment(proxy netip.AddrPort) toolchain.Env {
	env := toolchain.Env(l.provided.Env).With("GOPROXY=" + l.goProxy(proxy))
	for _, name := range []string{"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"} {
		env = env.With(name + "=http://" + proxy.String())
	}
	const own = "localhost,127.0.0.1,::1,0.0.0.0"
	env = env.With("no_proxy="+own, "NO_PROXY="+own)
	for _, cache := range l.toolchains.Caches {
		for _, name := range cache.Variables {
			env = env.Without(strings.ToUpper(name)).With(name + "=" + cmp.Or(l.moved[cache.Path], cache.Path))
		}
	}
	for name, home := range l.toolchains.Homes {
		if moved, ok := l.moved[home]; ok {
			env = env.With(name + "=" + moved)
		}
	}
	if l.isolated {
		return env
	}
	return l.redirected(env, proxy)
}

// redirected tells programs what namespaces would have made true without telling.
func (l *layout) redirected(env toolchain.Env, proxy netip.AddrPort) toolchain.Env {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if _, copied := l.toolchains.Settings[value]; copied && !l.policy.Access(value).Open() {
			env = env.With(name + "=" + l.policy.StandIn(value))
		}
	}
	for _, name := range homeVariables {
		if value := env.Get(name); filepath.IsAbs(value) {
			env = env.With(name + "=" + l.policy.StandIn(value))
		}
	}
	env = env.With("GOPATH=" + l.policy.StandIn(filepath.Join(l.home, "go")))
	// Java reads neither HOME, TMPDIR nor the proxy's variables.
	java := fmt.Sprintf(`%s "-Duser.home=%s" "-Djava.io.tmpdir=%s" -XX:-UsePerfData -Daether.connector.http.useSystemProperties=true`,
		env.Get("JAVA_TOOL_OPTIONS"), env.Get("HOME"), l.policy.Root)
	for _, scheme := range []string{"http", "https"} {
		java += fmt.Sprintf(" -D%[1]s.proxyHost=%[2]s -D%[1]s.proxyPort=%[3]d", scheme, proxy.Addr(), proxy.Port())
	}
	address := "http://" + proxy.String()
	return env.With("JAVA_TOOL_OPTIONS="+strings.TrimSpace(java), "NODE_USE_ENV_PROXY=1", "YARN_HTTP_PROXY="+address, "YARN_HTTPS_PROXY="+address)
}

// goProxy returns the user's list with the gateway in place of their proxies.
func (l *layout) goProxy(proxy netip.AddrPort) string {
	gateway := "http://" + proxy.String() + network.ModulesPath
	var list []string
	if downloads := l.toolchains.GoDownloads; downloads != "" && !l.isolated && len(l.moved) > 0 {
		list = append(list, (&url.URL{Scheme: "file", Path: downloads}).String())
	}
	users := cmp.Or(l.toolchains.GoProxy(), gateway+",direct")
	for entry := range strings.FieldsFuncSeq(users, func(r rune) bool { return r == ',' || r == '|' }) {
		if strings.HasPrefix(entry, "http") {
			entry = gateway
		}
		list = append(list, entry)
	}
	return strings.Join(slices.Compact(list), ",")
}
