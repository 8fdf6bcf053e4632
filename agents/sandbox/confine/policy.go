// Package confine runs commands under a policy, with what the system offers:
// namespaces or Landlock on Linux, and Seatbelt on macOS.
package confine

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"gitbaton/gitops/disk"
)

// Access is what commands may do with a path and all that lies below it.
type Access int

// The kinds of access. Of two rules for one path, the later kind holds.
const (
	// Read lets them read and run files.
	Read Access = iota
	// Closed takes a path out of a wider rule.
	Closed
	// Private is Closed, with a folder of the step's own in its place.
	Private
	// Granted is Read that the user asked for, so it outranks Closed.
	Granted
	// Write lets them change files too, and use Unix sockets.
	Write
)

// Rule gives access to an absolute path.
type Rule struct {
	Path   string
	Access Access
	// Source, if set, is shown at Path in place of what is there. Only
	// Namespaces can do that.
	Source string
}

// Overlay shows at Target the Lower folders, topmost first, and sends every
// change to Upper. Work is an empty folder on the file system of Upper.
// With neither, it is read-only. Target has no links in it.
type Overlay struct {
	Target      string
	Lower       []string
	Upper, Work string
}

// Policy is all that commands may reach. What it does not name is closed.
type Policy struct {
	// Root is a new folder that stands in for all that is private.
	Root string
	// Rules go by path, and the longest that matches holds.
	Rules []Rule
	// Overlays need a System that has them.
	Overlays []Overlay
	// Ports are those of this machine's loopback that commands may connect to.
	Ports []uint16
	// Links holds the target of each link that [Policy.Resolved] has followed.
	Links map[string]string
}

// StandIn returns the folder in Root that takes the place of a Private path.
func (p Policy) StandIn(path string) string { return filepath.Join(p.Root, path) }

// Access returns what the rules allow at a path that has no links in it.
func (p Policy) Access(path string) Access {
	holds := Rule{Access: Closed}
	for _, rule := range p.Rules {
		if _, inside := disk.Below(rule.Path, path); inside && byPrecedence(rule, holds) >= 0 {
			holds = rule
		}
	}
	return holds.Access
}

func (a Access) String() string {
	return [...]string{"read", "closed", "private", "granted", "write"}[a]
}

// Open reports whether commands can read what the user has at a path.
func (a Access) Open() bool { return a != Closed && a != Private }

func byPrecedence(a, b Rule) int {
	return cmp.Or(len(a.Path)-len(b.Path), cmp.Compare(a.Path, b.Path), int(a.Access-b.Access))
}

// Resolved returns the policy with links followed, and one rule for each path
// that exists, parents first.
func (p Policy) Resolved() Policy {
	var rules []Rule
	paths := disk.NewResolver()
	maps.Copy(paths.Links, p.Links)
	p.Links = paths.Links
	for _, rule := range p.Rules {
		rule.Path = paths.Resolve(rule.Path)
		if _, err := os.Lstat(cmp.Or(rule.Source, rule.Path)); err == nil || rule.Access == Private {
			rules = append(rules, rule)
		}
	}
	slices.SortStableFunc(rules, func(a, b Rule) int { return byPrecedence(b, a) })
	p.Rules = slices.CompactFunc(rules, func(a, b Rule) bool { return a.Path == b.Path })
	slices.Reverse(p.Rules)
	return p
}

// SystemRules open what every program needs: the system's own software,
// settings and harmless devices.
var SystemRules = sync.OnceValue(func() (rules []Rule) {
	software := "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /nix/store /gnu/store /snap /var/lib/dpkg /run/current-system"
	if runtime.GOOS == "darwin" {
		software = "/usr /bin /sbin /etc /opt /nix/store /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple " +
			"/Library/Developer /Library/Frameworks /Library/Java /Library/Perl /Library/Python /Library/Ruby /Applications/Xcode.app " +
			"/var/db/timezone /var/db/dyld /var/db/xcode_select_link /var/select"
	}
	for path := range strings.FieldsSeq(software) {
		rules = append(rules, Rule{Path: path, Access: Read})
	}
	for name := range strings.FieldsSeq("null zero full random urandom tty dtracehelper") {
		rules = append(rules, Rule{Path: "/dev/" + name, Access: Write})
	}
	// Homebrew keeps its services' databases here.
	rules = append(rules, Rule{Path: "/opt/homebrew/var", Access: Closed}, Rule{Path: "/usr/local/var", Access: Closed})
	if os.Geteuid() == 0 {
		rules = append(rules, rootsSecrets()...)
	}
	return rules
})

// rootsSecrets closes the files near the top of /etc that only root may read.
func rootsSecrets() (rules []Rule) {
	_ = filepath.WalkDir("/etc", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return nil //nolint:nilerr // what cannot be listed cannot be read either
		}
		info, err := entry.Info()
		private := err == nil && info.Mode()&0o004 == 0
		if private {
			rules = append(rules, Rule{Path: path, Access: Closed})
		}
		if entry.IsDir() && (private || strings.Count(path, "/") > 2) {
			return fs.SkipDir
		}
		return nil
	})
	return rules
}
