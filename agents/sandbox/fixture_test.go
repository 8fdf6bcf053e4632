package sandbox_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"gitbaton/agents/sandbox"
	"gitbaton/agents/sandbox/confine"
	"gitbaton/agents/sandbox/network"
	"gitbaton/agents/sandbox/sandboxtest"
	"gitbaton/gitops/disk"
)

// machine is a user's home, with a checkout in it, under one back end.
type machine struct {
	t      *testing.T
	system confine.System
	home   string
	config sandbox.Config
}

var probed sync.Map // of a back end to its probe

// eachBackend runs a test under every back end that this machine has.
func eachBackend(t *testing.T, test func(*testing.T, *machine)) {
	backends := []confine.Backend{confine.Namespaces, confine.Landlock}
	if runtime.GOOS == "darwin" {
		backends = []confine.Backend{confine.Seatbelt}
	}
	for _, backend := range backends {
		t.Run(string(backend), func(t *testing.T) {
			t.Parallel()
			system := confine.System{Backend: backend, Overlays: backend == confine.Namespaces}
			probe, _ := probed.LoadOrStore(backend, sync.OnceValue(func() error { return confine.Probe(backend, system.Overlays, os.TempDir()) }))
			if err := probe.(func() error)(); err != nil && os.Getenv("BATON_TEST_ALL_SANDBOXES") != "" {
				t.Fatal(err)
			} else if err != nil {
				t.Skip(err)
			}
			m := &machine{t: t, system: system, home: disk.Resolve(t.TempDir())}
			m.config = sandbox.Config{
				Env: []string{"HOME=" + m.home, "PATH=/usr/bin:/bin"}, Checkout: m.path("checkout"), File: "baton.toml",
				System: func() (confine.System, error) { return system, nil },
			}
			m.write("checkout/a.txt", "mine\n")
			test(t, m)
		})
	}
}

func (m *machine) path(name string) string { return filepath.Join(m.home, name) }

func (m *machine) write(name, text string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(m.path(name)), 0o755), os.WriteFile(m.path(name), []byte(text), 0o755)); err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) setenv(entries ...string) { m.config.Env = m.config.Env.With(entries...) }

func (m *machine) allow(rules ...string) {
	for _, text := range rules {
		rule, err := network.ParseRule(text)
		if err != nil {
			m.t.Fatal(err)
		}
		m.config.Network = append(m.config.Network, rule)
	}
}

// step is an open sandbox. Its commands have the real home in $USERS, and
// this test program, as a client and a server, in $SELF.
type step struct {
	*sandbox.Sandbox
	t    *testing.T
	work string
}

func (m *machine) step(adjust ...func(*sandbox.Step)) step {
	return m.stepOf(sandboxtest.Host(m.t, m.config), adjust...)
}

func (m *machine) stepOf(host *sandbox.Host, adjust ...func(*sandbox.Step)) step {
	temp, err := sandbox.NewTemp()
	if err != nil {
		m.t.Fatal(err)
	}
	self, _ := os.Executable()
	work := filepath.Join(temp.Dir, "work")
	spec := sandbox.Step{Temp: temp.Dir, Read: []string{self}, Write: []string{work}, Env: []string{"USERS=" + m.home, "SELF=" + self, "LC_ALL=C"}}
	for _, f := range adjust {
		f(&spec)
	}
	_ = os.Mkdir(work, 0o700) // Open fails without it
	box, err := host.Open(m.t.Context(), spec)
	if err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() {
		box.Close()
		if err := temp.Remove(); err != nil {
			m.t.Error(err)
		}
	})
	return step{box, m.t, work}
}

// run returns a script's output, and then the sandbox's refusals.
func (s step) run(script string) (output string, ok bool) {
	s.t.Helper()
	out, err := os.CreateTemp(s.work, ".output")
	if err != nil {
		s.t.Fatal(err)
	}
	defer out.Close()
	wait, err := s.Commands.Start(s.t.Context(), confine.Command{Args: []string{"/bin/bash", "-ec", script}, Env: s.Env, Dir: s.work, Files: []*os.File{out, out, out}})
	if err != nil {
		s.t.Fatal(err)
	}
	status, err := wait()
	text, readErr := os.ReadFile(out.Name())
	if err := errors.Join(err, readErr); err != nil {
		s.t.Fatal(err)
	}
	return string(text) + strings.Join(s.Refusals(string(text)), "\n"), status == 0
}

// can fails the test unless the script succeeds, and prints each of the texts.
func (s step) can(script string, texts ...string) { s.t.Helper(); s.expect(true, script, texts) }

func (s step) cannot(script string, texts ...string) { s.t.Helper(); s.expect(false, script, texts) }

func (s step) expect(success bool, script string, texts []string) {
	s.t.Helper()
	output, ok := s.run(script)
	for _, text := range texts {
		if !strings.Contains(output, text) {
			s.t.Errorf("%s: no %q in:\n%s", script, text, output)
		}
	}
	if ok != success {
		s.t.Errorf("%s: success is %v:\n%s", script, ok, output)
	}
}

// serve starts a server outside the sandbox, and returns its port.
func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port)
}

func says(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

// TestMain lets commands call this program as `$SELF dial|listen NETWORK ADDRESS`.
// A server prints its address, and greets each client.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "dial" && os.Args[1] != "listen" {
		os.Exit(m.Run())
	}
	if err := talk(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		_, _ = os.Stderr.WriteString(err.Error() + "\n")
		os.Exit(1)
	}
}

func talk(role, network, address string) error {
	if role == "dial" {
		conn, err := net.Dial(network, address)
		if err == nil {
			_, err = io.WriteString(conn, "hello")
		}
		return err
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return err
	}
	_, _ = os.Stdout.WriteString(listener.Addr().String() + "\n")
	for err == nil {
		_, err = listener.Accept()
	}
	return err
}
