package confine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// backends lists what to try on this system, the best first.
func backends() []Backend { return []Backend{Namespaces, Landlock} }

// request is one thing asked of a box's init. Exactly one field is set.
type request struct {
	SetUp   *setUp    `json:",omitempty"`
	Start   *Command  `json:",omitempty"`
	Listen  *endpoint `json:",omitempty"`
	Refused bool      `json:",omitempty"`
	KillAll bool      `json:",omitempty"`
}

type endpoint struct{ Network, Address string }

type setUp struct {
	Backend Backend
	Policy  Policy
}

// reply answers a request. Start gets a second one, when the command ends.
type reply struct {
	Error   string             `json:",omitempty"`
	Status  syscall.WaitStatus `json:",omitempty"`
	Refused []netip.AddrPort   `json:",omitempty"`
}

// linuxBox is this process's end of a box. The other is its init: a second
// process of this program, since one with threads cannot enter a user namespace.
type linuxBox struct {
	backend Backend
	init    *exec.Cmd
	control *net.UnixConn
}

func newLinux(backend Backend, layOut func() (Policy, error)) (Box, error) {
	control, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	b := &linuxBox{backend: backend, control: control}
	b.init = &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{initName}, Env: []string{"GOMAXPROCS=2"}, Dir: "/", ExtraFiles: []*os.File{theirs},
		// In its own session it outlives Ctrl-C, which is ours to act on.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if backend == Namespaces {
		unshare(b.init.SysProcAttr)
	}
	if err := b.init.Start(); err != nil {
		control.Close()
		return nil, fmt.Errorf("start a process: %w", errors.Unwrap(err))
	}
	theirs.Close()
	policy, err := layOut()
	if err == nil {
		_, err = b.ask(request{SetUp: &setUp{backend, policy}})
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// unshare asks for new namespaces in which the user is still themselves.
func unshare(attr *syscall.SysProcAttr) {
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	attr.UidMappings = sameIDs(os.Geteuid(), "uid_map", unix.CAP_SETUID)
	attr.GidMappings = sameIDs(os.Getegid(), "gid_map", unix.CAP_SETGID)
	// Init needs these to mount and to listen. Its commands go without.
	attr.AmbientCaps = []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_PTRACE,
		unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN,
	}
}

// sameIDs maps our own id to itself or, for root, every id: its builds use
// and unpack files of other owners.
func sameIDs(own int, file string, needs int) (ids []syscall.SysProcIDMap) {
	held, _ := capabilities() // none, if they cannot be read
	text, err := os.ReadFile("/proc/self/" + file)
	if err != nil || held.Effective&(1<<needs) == 0 {
		return []syscall.SysProcIDMap{{ContainerID: own, HostID: own, Size: 1}}
	}
	for fields := range slices.Chunk(strings.Fields(string(text)), 3) {
		first, _ := strconv.Atoi(fields[0])
		size, _ := strconv.Atoi(fields[2])
		ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
	}
	return ids
}

var errBoxEnded = errors.New("the sandbox's first process has ended")

// send gives init a request on a connection of its own, along with files.
func (b *linuxBox) send(r request, files ...*os.File) (*net.UnixConn, error) {
	conn, theirs, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	err = sendFiles(b.control, append([]*os.File{theirs}, files...)...)
	theirs.Close()
	if err != nil || json.NewEncoder(conn).Encode(r) != nil {
		conn.Close()
		return nil, errBoxEnded
	}
	return conn, nil
}

func receive(replies *json.Decoder) (answer reply, err error) {
	if replies.Decode(&answer) != nil {
		return answer, errBoxEnded
	}
	if answer.Error != "" {
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

func (b *linuxBox) ask(r request, files ...*os.File) (reply, error) {
	conn, err := b.send(r, files...)
	if err != nil {
		return reply{}, err
	}
	defer conn.Close()
	return receive(json.NewDecoder(conn))
}

func (b *linuxBox) Start(ctx context.Context, command Command) (Wait, error) {
	conn, err := b.send(request{Start: &command}, command.Files...)
	if err != nil {
		return nil, err
	}
	replies := json.NewDecoder(conn)
	if _, err := receive(replies); err != nil {
		conn.Close()
		return nil, err
	}
	// To init, the end of the request is the order to kill.
	stop := context.AfterFunc(ctx, func() { _ = conn.CloseWrite() })
	return func() (syscall.WaitStatus, error) {
		defer conn.Close()
		defer stop()
		ended, err := receive(replies)
		return ended.Status, err
	}, nil
}

func (b *linuxBox) Listen(network, address string) (*os.File, error) {
	conn, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	_, err = b.ask(request{Listen: &endpoint{network, address}}, theirs)
	theirs.Close()
	if err != nil {
		return nil, err
	}
	files, err := receiveFiles(conn)
	if err != nil {
		return nil, err
	}
	return files[0], nil
}

func (b *linuxBox) Refused() []netip.AddrPort {
	answer, _ := b.ask(request{Refused: true}) // a box that has ended refuses nothing more
	return slices.DeleteFunc(answer.Refused, func(address netip.AddrPort) bool {
		// With no server outside either, nothing was kept from the command.
		return address.Addr().IsLoopback() && len(socketsAt(address.Port())) == 0
	})
}

func (b *linuxBox) View(path string) string {
	if b.backend != Namespaces {
		return path
	}
	return filepath.Join("/proc", strconv.Itoa(b.init.Process.Pid), "root", path)
}

func (b *linuxBox) KillAll() {
	_, _ = b.ask(request{KillAll: true}) // fails only if init has ended, and them with it
}

func (b *linuxBox) Close() {
	b.control.Close()
	_ = b.init.Wait()
}

func socketPair(kind int) (ours *net.UnixConn, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("make a socket: %w", err)
	}
	theirs = os.NewFile(uintptr(pair[1]), "socket")
	if ours, err = connOf(os.NewFile(uintptr(pair[0]), "socket")); err != nil {
		theirs.Close()
	}
	return ours, theirs, err
}

// connOf turns a file into a connection, and closes it.
func connOf(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

func sendFiles(conn *net.UnixConn, files ...*os.File) error {
	descriptors := make([]int, len(files))
	for i, file := range files {
		descriptors[i] = int(file.Fd())
	}
	_, _, err := conn.WriteMsgUnix([]byte{0}, unix.UnixRights(descriptors...), nil)
	return err
}

func receiveFiles(conn *net.UnixConn) ([]*os.File, error) {
	control := make([]byte, 256)
	_, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) == 0 {
		return nil, errors.Join(errBoxEnded, err)
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	files := make([]*os.File, len(descriptors))
	for i, descriptor := range descriptors {
		files[i] = os.NewFile(uintptr(descriptor), "received")
	}
	return files, err
}

// Cure says how to get the best back end.
func Cure() string {
	if setting, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"); strings.TrimSpace(string(setting)) == "1" {
		return "Allow user namespaces with an AppArmor profile for git-baton that says `userns,`, or with `sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
	}
	return "Allow user namespaces, on Linux 5.12 or newer: `sysctl user.max_user_namespaces=15000`, or for a container " +
		"`--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`"
}
