package network

import (
	"context"
	"net"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// NameServer is where an isolated gateway answers lookups. Programs that use
// no proxy, such as a database's client, get through by way of it: an allowed
// name gives a loopback address whose ports are forwarded. No lookup leaves
// the machine for any other name.
const NameServer = "127.77.0.1"

func (g *Gateway) serveNames() error {
	socket, err := g.config.Listen("udp", NameServer+":53")
	if err != nil {
		return err
	}
	defer socket.Close()
	conn, err := net.FilePacketConn(socket)
	if err != nil {
		return err
	}
	context.AfterFunc(g.ctx, func() { conn.Close() })
	g.serving.Go(func() {
		packet := make([]byte, 1500)
		for {
			n, from, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			if answer, err := g.answer(packet[:n]); err == nil {
				_, _ = conn.WriteTo(answer, from) // the client asks again
			}
		}
	})
	return nil
}

func (g *Gateway) answer(query []byte) ([]byte, error) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil {
		return nil, err
	}
	question, err := parser.Question()
	if err != nil {
		return nil, err
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: header.ID, Response: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	if question.Type != dnsmessage.TypeA {
		return reply.Pack()
	}
	if address, ok := g.alias(question.Name.String()); ok {
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 60},
			Body:   &dnsmessage.AResource{A: address.As4()},
		}}
	} else {
		reply.RCode = dnsmessage.RCodeNameError
	}
	return reply.Pack()
}

// alias returns the loopback address that stands for an allowed host.
func (g *Gateway) alias(name string) (netip.Addr, bool) {
	const most = 250
	target, err := ParseRule(name)
	if address, known := g.aliases[target.Host]; known || err != nil || strings.Contains(name, "*") {
		return address, known
	}
	ports := g.ports(target.Host)
	if len(ports) == 0 || len(g.aliases) == most {
		g.refuse(target)
		return netip.Addr{}, false
	}
	address := netip.AddrFrom4([4]byte{127, 77, 1, byte(len(g.aliases) + 1)})
	g.aliases[target.Host] = address
	for _, port := range ports {
		_ = g.forward(address, Rule{target.Host, port}) // a server of the step's may have the port on every address
	}
	return address, true
}
