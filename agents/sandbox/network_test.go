package sandbox_test

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"gitbaton/agents/sandbox/confine"
)

// startServer has a step serve an address, which it leaves in the file "address".
const startServer = `mkfifo started; ("$SELF" listen "$@" >started 2>&1 &); read -r served <started; echo "$served" >address; rm started`

func needCurl(t *testing.T) {
	if _, err := exec.LookPath("/usr/bin/curl"); err != nil {
		t.Skip(err)
	}
}

func TestAStepReachesItsOwnServersAlone(t *testing.T) {
	eachBackend(t, func(t *testing.T, m *machine) {
		port := serve(t, says("outside"))
		s, other := m.step(), m.step()
		s.can("set -- tcp 127.0.0.1:0; " + startServer)
		s.can(`"$SELF" dial tcp "$(<address)"`)
		s.can("set -- unix own.sock; " + startServer + "; $SELF dial unix own.sock")
		s.cannot("$SELF dial tcp 127.0.0.1:" + port)
		if m.system.Backend == confine.Seatbelt {
			return
		}
		s.cannot("echo >/dev/tcp/127.0.0.1/"+port, `refused a connection to localhost:`+port+`; the user can allow it with sandbox.network = ["localhost:`+port+`"] in baton.toml`)
		s.can("set -- tcp 127.0.0.1:0; " + startServer)
		address, _ := os.ReadFile(s.work + "/address")
		other.cannot("$SELF dial tcp " + string(address))
		if m.system.Backend == confine.Namespaces {
			other.can("set -- tcp " + strings.TrimSpace(string(address)) + "; " + startServer + "; grep 127.0.0.1: address; ! grep use address")
			return
		}
		datagrams, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer datagrams.Close()
		s.cannot("$SELF dial udp " + datagrams.LocalAddr().String())
	})
}

func TestUnixSocketsOutsideAreClosed(t *testing.T) {
	eachBackend(t, func(t *testing.T, m *machine) {
		dir, err := os.MkdirTemp("", "sockets") // short enough for their paths
		if err != nil {
			t.Fatal(err)
		}
		defer os.RemoveAll(dir)
		addresses := []string{dir + "/opened", dir + "/closed"}
		if m.system.Backend != confine.Seatbelt {
			addresses = append(addresses, "@"+dir)
		}
		for _, address := range addresses {
			listener, err := net.Listen("unix", address)
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Close()
		}
		m.config.Write = addresses[:1]
		s := m.step()
		s.can("$SELF dial unix " + addresses[0])
		for _, address := range addresses[1:] {
			s.cannot("$SELF dial unix " + address)
		}
	})
}

func TestRulesAndRegistriesOpenServers(t *testing.T) {
	needCurl(t)
	eachBackend(t, func(t *testing.T, m *machine) {
		allowed, registry, inFile, closed := serve(t, says("allowed ")), serve(t, says("registry ")), serve(t, says("index ")), serve(t, says("closed"))
		m.allow("localhost:" + allowed)
		m.setenv("npm_config_registry=http://127.0.0.1:"+registry, "PATH="+m.path("empty"))
		m.write(".config/pip/pip.conf", "[global]\nindex-url = http://localhost:"+inFile+"/simple\n")
		m.write("checkout/.npmrc", "registry=http://127.0.0.1:"+closed)
		s := m.step()
		const curl = "/usr/bin/curl -sSf "
		s.can(curl+"localhost:"+allowed+" 127.0.0.1:"+registry+" localhost:"+inFile, "allowed registry index")
		s.cannot(curl + "127.0.0.1:" + closed)
		for _, way := range []string{"", "--proxytunnel "} {
			s.can(curl+way+"--noproxy '' localhost:"+allowed, "allowed")
			s.cannot(curl+way+"--noproxy '' localhost:"+closed, `sandbox.network = ["localhost:`+closed+`"]`)
		}
		// The gateway refuses these by name, and looks nothing up.
		s.cannot(curl+"https://closed.invalid", `sandbox.network = ["closed.invalid"]`)
		if m.system.Backend == confine.Namespaces {
			s.cannot("$SELF dial tcp db.invalid:5432", `refused a connection to db.invalid`)
		}
	})
}

func TestGoModulesComeThroughTheGateway(t *testing.T) {
	needCurl(t)
	eachBackend(t, func(t *testing.T, m *machine) {
		storage := serve(t, says("the module"))
		empty := serve(t, http.NotFound)
		proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password == "private" && r.URL.Path == "/example.com/m/@v/v1.zip" {
				http.Redirect(w, r, "http://127.0.0.1:"+storage, http.StatusFound)
			}
		})
		m.setenv("GOPROXY=http://127.0.0.1:" + empty + ",http://me:private@127.0.0.1:" + proxy)
		s := m.step()
		s.can(`curl -sSf "$GOPROXY/example.com/m/@v/v1.zip"`, "the module")
		s.cannot("curl -sSf 127.0.0.1:" + storage)
	})
}
