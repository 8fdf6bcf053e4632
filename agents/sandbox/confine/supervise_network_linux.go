package confine

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// addDescriptor is the kernel's struct seccomp_notif_addfd.
type addDescriptor struct {
	ID                           uint64
	Flags, Source, New, NewFlags uint32
}

// socket makes a command's internet socket for it, tied to the loopback
// device. Only a privileged process can untie one.
func (s *supervisor) socket(listener int, c call) error {
	family, kind, protocol := int(int32(c.Args[0])), int(int32(c.Args[1])), int(int32(c.Args[2]))
	if family == unix.AF_UNIX || family == unix.AF_NETLINK {
		return errProceed
	}
	plain := kind &^ (unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK)
	switch {
	case family != unix.AF_INET && family != unix.AF_INET6:
		return unix.EAFNOSUPPORT
	case plain != unix.SOCK_STREAM && plain != unix.SOCK_DGRAM, !slices.Contains([]int{0, unix.IPPROTO_TCP, unix.IPPROTO_UDP}, protocol):
		return unix.EPROTONOSUPPORT
	}
	socket, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	if err := unix.BindToDevice(socket, "lo"); err != nil {
		return err
	}
	s.own(socket)
	add := addDescriptor{ID: c.ID, Flags: unix.SECCOMP_ADDFD_FLAG_SEND, Source: uint32(socket), NewFlags: uint32(kind & unix.SOCK_CLOEXEC)}
	if err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &add); err != nil {
		return err
	}
	return errAnswered
}

// own notes that commands may connect to a socket.
func (s *supervisor) own(socket int) {
	var stat unix.Stat_t
	if unix.Fstat(socket, &stat) == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sockets[stat.Ino] = true
	}
}

// send judges the address of each message that a call sends.
func (s *supervisor) send(c call, count uint64) error {
	const size = uint64(unsafe.Sizeof(unix.Msghdr{})) + 8 // of struct mmsghdr
	const mostMessages = 1024                             // the kernel sends no more
	for i := range min(count, mostMessages) {
		// A header starts with the address's place and length.
		header, err := c.read(c.Args[1]+i*size, 12)
		if err != nil || len(header) < 12 {
			return unix.EFAULT
		}
		err = s.reach(c, binary.NativeEndian.Uint64(header), uint64(binary.NativeEndian.Uint32(header[8:])))
		if !errors.Is(err, errProceed) {
			return err
		}
	}
	return errProceed
}

// reach judges the socket address that a call gives.
func (s *supervisor) reach(c call, at, length uint64) error {
	if at == 0 || uint32(length) < 2 {
		return errProceed
	}
	raw := make([]byte, unix.SizeofSockaddrAny)
	given, err := c.read(at, int(min(uint32(length), unix.SizeofSockaddrAny)))
	copy(raw, given)
	allowed := err == nil
	switch port := binary.BigEndian.Uint16(raw[2:]); binary.NativeEndian.Uint16(raw) {
	case unix.AF_INET:
		allowed = s.allows(netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port))
	case unix.AF_INET6:
		allowed = s.allows(netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])).Unmap(), port))
	case unix.AF_UNIX:
		path, _, _ := bytes.Cut(raw[2:], []byte{0})
		allowed = s.backend == Namespaces || s.allowsSocket(c, string(path))
	}
	// A namespace refuses by itself, and this only learns what to tell.
	if allowed || s.backend == Namespaces {
		return errProceed
	}
	return unix.EACCES
}

// allowsSocket judges a Unix socket. Behind one there is often a way out:
// Docker, systemd, tmux, an SSH agent.
func (s *supervisor) allowsSocket(c call, path string) bool {
	if path == "" { // an abstract one, which Landlock lets through only to the step's own
		return landlockABI() >= scopeABI
	}
	file, err := os.OpenFile(c.locate(unix.AT_FDCWD, path), unix.O_PATH, 0)
	if err != nil {
		return errors.Is(err, os.ErrNotExist)
	}
	defer file.Close()
	return s.policy.Access(pathOf(file)) == Write
}

// allows reports whether an address is the step's own or open to it, and
// keeps the others for takeRefused.
func (s *supervisor) allows(address netip.AddrPort) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if address.Addr().IsUnspecified() {
		address = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port())
	}
	if address.Addr().IsLoopback() && s.opens(address.Port()) {
		// A command may have been waiting for its own server to start.
		s.refused = slices.DeleteFunc(s.refused, func(earlier netip.AddrPort) bool {
			return earlier.Addr().IsLoopback() && earlier.Port() == address.Port()
		})
		return true
	}
	// Name lookup connects to port 0 to sort addresses, and sends nothing.
	const mostRefusals = 100
	if address.Port() != 0 && len(s.refused) < mostRefusals && !slices.Contains(s.refused, address) {
		s.refused = append(s.refused, address)
	}
	return false
}

func (s *supervisor) opens(port uint16) bool {
	if slices.Contains(s.policy.Ports, port) || s.served[port] {
		return true
	}
	servers := socketsAt(port)
	if s.backend == Namespaces {
		s.served[port] = len(servers) > 0
		return s.served[port]
	}
	return !slices.ContainsFunc(servers, func(inode uint64) bool { return !s.sockets[inode] })
}

func (s *supervisor) takeRefused() (refused []netip.AddrPort) {
	s.mu.Lock()
	defer s.mu.Unlock()
	refused, s.refused = s.refused, nil
	return refused
}

// socketsAt returns the inodes of the sockets that serve a port in this
// process's network.
func socketsAt(port uint16) (inodes []uint64) {
	const local, state, inode, listening = 1, 3, 9, "0A"
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		text, _ := os.ReadFile("/proc/self/net/" + table) // IPv6 may be off
		for line := range strings.Lines(string(text)) {
			fields := strings.Fields(line)
			if len(fields) <= inode || table[0] == 't' && fields[state] != listening {
				continue
			}
			_, hex, _ := strings.Cut(fields[local], ":")
			if bound, err := strconv.ParseUint(hex, 16, 16); err == nil && uint16(bound) == port {
				number, _ := strconv.ParseUint(fields[inode], 10, 64)
				inodes = append(inodes, number)
			}
		}
	}
	return inodes
}
