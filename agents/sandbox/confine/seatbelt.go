package confine

import (
	_ "embed"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

//go:embed seatbelt.sb
var seatbeltBase string

// newSeatbelt makes a box in which each command starts through sandbox-exec.
// Seatbelt cannot tell a step's servers from others, so the ports that are
// served before the step starts are closed.
func newSeatbelt(policy Policy) (Box, error) {
	listing, err := exec.Command("/usr/sbin/netstat", "-an", "-p", "tcp").Output()
	if err != nil {
		return nil, fmt.Errorf("list the ports in use: %w", err)
	}
	served := servedPorts(string(listing))
	return newChildren(func(args []string, own []uint16) []string {
		open := slices.Concat(policy.Ports, own)
		closed := slices.DeleteFunc(slices.Clone(served), func(port uint16) bool { return slices.Contains(open, port) })
		return slices.Concat([]string{"/usr/bin/sandbox-exec"}, seatbeltOptions(policy, closed), []string{"--"}, args)
	})
}

// servedPorts reads the output of macOS's netstat.
func servedPorts(listing string) (ports []uint16) {
	for _, match := range regexp.MustCompile(`(?m)\.(\d+) +\*\.\* +LISTEN`).FindAllStringSubmatch(listing, -1) {
		port, _ := strconv.ParseUint(match[1], 10, 16) // netstat prints no larger one
		ports = append(ports, uint16(port))
	}
	return ports
}

// seatbeltOptions returns sandbox-exec's options for a resolved policy. In a
// profile the last rule that matches holds, but only among those that name an
// operation alike. Paths go in as parameters, so that no name can be read as a rule.
func seatbeltOptions(policy Policy, closedPorts []uint16) (options []string) {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	for i, rule := range policy.Rules {
		options = append(options, fmt.Sprintf("-DP%d=%s", i, rule.Path))
		form := "(deny file-read-data file-read-xattr file-write* %[1]s)\n"
		switch {
		case rule.Access == Write && strings.HasPrefix(rule.Path, "/dev/"):
			form = "(allow file-read-data file-read-xattr file-write-data file-ioctl %[1]s)\n"
		case rule.Access == Write:
			form = "(allow file-read-data file-read-xattr file-write* file-map-executable %[1]s)\n" +
				"(allow network-bind network-inbound (local unix-socket %[1]s))\n(allow network-outbound (remote unix-socket %[1]s))\n"
		case rule.Access.Open():
			form = "(allow file-read-data file-read-xattr file-map-executable %[1]s)\n(deny file-write* %[1]s)\n"
		}
		fmt.Fprintf(&profile, form, fmt.Sprintf(`(subpath (param "P%d"))`, i))
	}
	for _, port := range closedPorts {
		fmt.Fprintf(&profile, "(deny network-outbound (remote ip \"localhost:%d\"))\n", port)
	}
	return append(options, "-p", profile.String())
}
