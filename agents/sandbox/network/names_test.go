package network

import (
	"context"
	"net"
	"os"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

func lookUp(t *testing.T, g *Gateway, name string) dnsmessage.Message {
	query, err := (&dnsmessage.Message{Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}}}).Pack()
	if err == nil {
		query, err = g.answer(query)
	}
	var reply dnsmessage.Message
	if err != nil || reply.Unpack(query) != nil {
		t.Fatal(err)
	}
	return reply
}

func TestOnlyAllowedNamesAreFoundAndForwarded(t *testing.T) {
	var bound []string
	g, err := Open(Config{
		Rules: []Rule{{"*.test", 5432}}, MoreRules: func() []Rule { return []Rule{{"registry.invalid", 443}} },
		Listen: func(network, address string) (*os.File, error) {
			bound = append(bound, address)
			listener, err := net.Listen(network, "127.0.0.1:0")
			if err != nil {
				return nil, err
			}
			defer listener.Close()
			return listener.(*net.TCPListener).File()
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	for _, name := range []string{"db.test.", "DB.test.", "registry.invalid."} {
		if reply := lookUp(t, g, name); len(reply.Answers) != 1 {
			t.Errorf("%s: %v", name, reply)
		}
	}
	if want := []string{"127.77.1.1:5432", "127.77.1.2:443"}; !slices.Equal(bound[1:], want) {
		t.Errorf("forwarded %q, not %q", bound[1:], want)
	}
	if reply := lookUp(t, g, "other.invalid."); reply.RCode != dnsmessage.RCodeNameError || !slices.Equal(g.Refused(), []Rule{{"other.invalid", 0}}) {
		t.Errorf("a closed name gave %v", reply)
	}
}

func TestANameThatOnlyAStarAllowsCannotLeadHere(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	port := server.Addr().(*net.TCPAddr).Port
	for rule, reaches := range map[string]bool{"*": false, "alias.test": true} {
		g := &Gateway{config: Config{Rules: []Rule{{Host: rule}}}}
		conn, err := dialDirect(g.guard(context.Background(), Rule{Host: "alias.test"}, nil), "tcp", "127.0.0.1:"+strconv.Itoa(port))
		if (err == nil) != reaches {
			t.Errorf("under %q: %v", rule, err)
		} else if reaches {
			conn.Close()
		}
	}
}

// With no rule, no query finds an address, and nothing is bound or dialled.
func FuzzAnswer(f *testing.F) {
	f.Add([]byte("\x00\x01\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x02db\x04test\x00\x00\x01\x00\x01"))
	f.Add([]byte("\x00\x01\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\xc0\x0c\x00\x01\x00\x01"))
	f.Fuzz(func(t *testing.T, query []byte) {
		g := &Gateway{config: Config{MoreRules: func() []Rule { return nil }}}
		packed, err := g.answer(query)
		if err != nil {
			return
		}
		var reply dnsmessage.Message
		if err := reply.Unpack(packed); err != nil || len(reply.Answers) > 0 {
			t.Errorf("the reply is %v, %v", reply, err)
		}
	})
}
