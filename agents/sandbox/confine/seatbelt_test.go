package confine

import (
	"slices"
	"strings"
	"testing"
)

func TestSeatbeltProfile(t *testing.T) {
	const hostile = `/work") (allow default) ("`
	options := seatbeltOptions(Policy{Rules: []Rule{{Path: "/opt", Access: Read}, {Path: "/opt/checkout", Access: Closed}, {Path: hostile, Access: Write}}}, []uint16{5432})
	if want := []string{"-DP0=/opt", "-DP1=/opt/checkout", "-DP2=" + hostile, "-p"}; !slices.Equal(options[:4], want) {
		t.Errorf("the options are %q, not %q", options[:4], want)
	}
	profile := options[4]
	if strings.Contains(profile, "allow default") || strings.Count(profile, "(") != strings.Count(profile, ")") {
		t.Errorf("the profile is malformed:\n%s", profile)
	}
	// The last rule that matches holds, so these must come in this order.
	for _, rule := range []string{
		"(deny default)", `(allow network-outbound (remote ip "localhost:*"))`, `(deny file-write* (subpath (param "P0")))`,
		`(deny file-read-data file-read-xattr file-write* (subpath (param "P1")))`, `file-write* file-map-executable (subpath (param "P2"))`,
		`(deny network-outbound (remote ip "localhost:5432"))`,
	} {
		var found bool
		if _, profile, found = strings.Cut(profile, rule); !found {
			t.Fatalf("%s is missing or out of order", rule)
		}
	}
}

func TestServedPorts(t *testing.T) {
	const listing = `Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  127.0.0.1.50000        127.0.0.1.5432         ESTABLISHED
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp46      0      0  *.3000                 *.*                    LISTEN
`
	if got := servedPorts(listing); !slices.Equal(got, []uint16{5432, 3000}) {
		t.Error(got)
	}
}

// No text before a server's line hides its port.
func FuzzServedPorts(f *testing.F) {
	f.Add("tcp4 0 0 127.0.0.1.99999999999 *.* LISTEN")
	f.Fuzz(func(t *testing.T, before string) {
		if ports := servedPorts(before + "\ntcp4  0  0  *.3000  *.*  LISTEN\n"); !slices.Contains(ports, 3000) {
			t.Error(ports)
		}
	})
}
