// Package network is a sandbox's only way to other servers: a proxy, a name
// server and forwarded ports, all of which keep to one list of rules.
package network

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"gitbaton/agents/source"
)

// Loopback is the name that rules have for every address of this machine's loopback.
const Loopback = "localhost"

// Rule opens a host, or with "*." all hosts below a domain, or with "*" all
// but this machine. Port 0 stands for those of HTTP and HTTPS.
type Rule struct {
	Host string
	Port uint16
}

var (
	hostPattern = source.Pattern(`^(\*|(\*\.)?[\w-]+(\.[\w-]+)*)$`)
	errNoHost   = errors.New(`give a host, with or without a port, as in "localhost:5432" or "*.example.com"`)
)

// ParseRule reads HOST or HOST:PORT.
func ParseRule(text string) (Rule, error) {
	text = strings.TrimSpace(text)
	host, port, err := net.SplitHostPort(text)
	rule := Rule{Host: canonical(host)}
	if err != nil {
		rule.Host = canonical(strings.Trim(text, "[]"))
	} else if number, err := strconv.ParseUint(port, 10, 16); err == nil && number > 0 {
		rule.Port = uint16(number)
	} else {
		return rule, errNoHost
	}
	if address, err := netip.ParseAddr(rule.Host); (err != nil || address.Zone() != "") && !hostPattern().MatchString(rule.Host) {
		return rule, errNoHost
	}
	if rule.Host == Loopback && rule.Port == 0 {
		return rule, errors.New(`give the port too, as in "localhost:5432"`)
	}
	return rule, nil
}

// RuleFor returns the rule that opens the server of an HTTP or HTTPS address.
func RuleFor(address string) (Rule, bool) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return Rule{}, false
	}
	rule, err := ParseRule(hostPort(u))
	return rule, err == nil && !strings.Contains(rule.Host, "*")
}

func hostPort(u *url.URL) string {
	if u.Port() != "" {
		return u.Host
	}
	if u.Scheme == "https" {
		return net.JoinHostPort(u.Hostname(), "443")
	}
	return net.JoinHostPort(u.Hostname(), "80")
}

// canonical gives each host one spelling.
func canonical(host string) string {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if address, err := netip.ParseAddr(host); err == nil && isLocal(address) {
		return Loopback
	}
	return host
}

func isLocal(address netip.Addr) bool {
	return address.Unmap().IsLoopback() || address.Unmap().IsUnspecified()
}

// String is the rule as it is written.
func (r Rule) String() string {
	if r.Port == 0 {
		return r.Host
	}
	return net.JoinHostPort(r.Host, strconv.Itoa(int(r.Port)))
}

func (r Rule) covers(host string) bool {
	if r.Host == "*" {
		return host != Loopback
	}
	return r.Host == host || strings.HasPrefix(r.Host, "*.") && strings.HasSuffix(host, r.Host[1:])
}

func (r Rule) ports() []uint16 {
	if r.Port == 0 {
		return []uint16{80, 443}
	}
	return []uint16{r.Port}
}

// Ports returns the ports that rules open on a host.
func Ports(rules []Rule, host string) (ports []uint16) {
	for _, rule := range rules {
		if rule.covers(host) {
			ports = append(ports, rule.ports()...)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}
