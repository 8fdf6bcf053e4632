package confine

import (
	"context"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"syscall"

	"gitbaton/agents/sandbox/proctree"
)

// Backend is a way to hold commands to a policy.
type Backend string

// The back ends. Off confines nothing.
const (
	Namespaces Backend = "namespaces"
	Landlock   Backend = "landlock"
	Seatbelt   Backend = "seatbelt"
	Off        Backend = "off"
)

// Name is what a person knows the back end as.
func (b Backend) Name() string {
	return map[Backend]string{Namespaces: "a sandbox of user namespaces", Landlock: "a sandbox of Landlock and seccomp", Seatbelt: "a sandbox of Seatbelt"}[b]
}

// Command is a program to run in a box.
type Command struct {
	// Args starts with the program's path.
	Args, Env []string
	Dir       string
	// Files become its descriptors, from 0 on. There are at least three.
	Files []*os.File `json:"-"`
	// Terminal makes the first of them its controlling terminal.
	Terminal bool
}

// Wait waits for a command, and returns how it ended.
type Wait func() (syscall.WaitStatus, error)

// Box runs the commands of one step. All of them and their descendants end
// with it, and when this process dies.
type Box interface {
	// Start starts a command in a session of its own, which is killed when ctx ends.
	Start(ctx context.Context, command Command) (Wait, error)
	// Listen returns a socket that commands can reach at a loopback address.
	Listen(network, address string) (*os.File, error)
	// Refused returns the addresses that commands were kept from since the last call.
	Refused() []netip.AddrPort
	// View returns the path at which this process sees what commands see at path.
	View(path string) string
	// KillAll kills whatever commands left running. More may be started.
	KillAll()
	// Close returns once every command has ended and all mounts are gone.
	Close()
}

// New makes a box. It calls layOut for the policy, which must be resolved, while
// the box's first process starts. The back end Off has no policy.
func New(backend Backend, layOut func() (Policy, error)) (Box, error) {
	switch backend {
	case Off:
		return newChildren(func(args []string, _ []uint16) []string { return args })
	case Seatbelt:
		policy, err := layOut()
		if err != nil {
			return nil, err
		}
		return newSeatbelt(policy)
	}
	return newLinux(backend, layOut)
}

// children is a box whose commands are children of this process.
type children struct {
	tree *proctree.Tree
	// wrap gives the arguments that confine a command, which may use the ports.
	wrap  func(args []string, ports []uint16) []string
	ports []uint16
}

func newChildren(wrap func([]string, []uint16) []string) (Box, error) {
	tree, err := proctree.New()
	if err != nil {
		return nil, err
	}
	return &children{tree: tree, wrap: wrap}, nil
}

func (c *children) Start(ctx context.Context, command Command) (Wait, error) {
	args := c.wrap(command.Args, c.ports)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = command.Dir, command.Env, command.Files[3:]
	cmd.Stdin, cmd.Stdout, cmd.Stderr = command.Files[0], command.Files[1], command.Files[2]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setctty: command.Terminal}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := c.tree.Start(cmd); err != nil {
		return nil, err
	}
	return func() (syscall.WaitStatus, error) {
		if err := c.tree.Wait(cmd); cmd.ProcessState == nil {
			return 0, err
		}
		return cmd.ProcessState.Sys().(syscall.WaitStatus), nil
	}, nil
}

func (c *children) Listen(network, address string) (*os.File, error) {
	socket, port, err := listen(network, address)
	c.ports = append(c.ports, port)
	return socket, err
}

func (*children) Refused() []netip.AddrPort { return nil }
func (*children) View(path string) string   { return path }
func (c *children) KillAll()                { c.tree.Kill() }

func (c *children) Close() { c.tree.Close() }

// listen binds a socket for "tcp" or "udp".
func listen(network, address string) (socket *os.File, port uint16, err error) {
	if network == "udp" {
		conn, err := net.ListenPacket(network, address)
		if err != nil {
			return nil, 0, err
		}
		defer conn.Close()
		socket, err = conn.(*net.UDPConn).File()
		return socket, conn.LocalAddr().(*net.UDPAddr).AddrPort().Port(), err
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return nil, 0, err
	}
	defer listener.Close()
	socket, err = listener.(*net.TCPListener).File()
	return socket, listener.Addr().(*net.TCPAddr).AddrPort().Port(), err
}
