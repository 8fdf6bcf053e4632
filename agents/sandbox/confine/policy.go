// Package confine runs commands under a policy, with what the system offers:
// namespaces or Landlock on Linux, and Seatbelt on macOS.
package confine

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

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
