package network

import (
	"fmt"
	"testing"
)

func TestRules(t *testing.T) {
	for _, c := range []struct{ rule, host, ports string }{
		{"Example.COM.", "example.com", "[80 443]"},
		{"example.com", "www.example.com", "[]"},
		{"*.example.com:8443", "a.b.example.com", "[8443]"},
		{"*.example.com", "example.com", "[]"},
		{"*.example.com", "badexample.com", "[]"},
		{"*", "anything.example", "[80 443]"},
		{"*:5432", Loopback, "[]"},
		{" 127.0.0.1:5432 ", Loopback, "[5432]"},
		{"[::1]:6379", Loopback, "[6379]"},
	} {
		rule, err := ParseRule(c.rule)
		if got := fmt.Sprint(Ports([]Rule{rule}, c.host)); err != nil || got != c.ports {
			t.Errorf("%q opens %s on %s, not %s: %v", c.rule, got, c.host, c.ports, err)
		}
	}
	for _, text := range []string{"", "localhost", "https://example.com", "example.com:0", "example.com:http", "a*.example.com", "a b", "example.com/x"} {
		if rule, err := ParseRule(text); err == nil {
			t.Errorf("%q was read as %v", text, rule)
		}
	}
}

func FuzzRule(f *testing.F) {
	f.Add("*.example.com:443")
	f.Add("[2001:db8::1]:1")
	f.Fuzz(func(t *testing.T, text string) {
		rule, err := ParseRule(text)
		if again, againErr := ParseRule(rule.String()); err == nil && (againErr != nil || again != rule) {
			t.Errorf("%q gives %v, which gives %v: %v", text, rule, again, againErr)
		}
	})
}
