package gitops

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

const trackingPrefix = "refs/remotes/"

// RemoteConfig is a configured remote. Its addresses have insteadOf applied.
type RemoteConfig struct {
	Name, FetchAddress string
	PushAddresses      []string
	// Refspecs say which of its refs a fetch copies, and where to.
	Refspecs []string
}

// Tracking is the configured remotes, and this clone's copies of their refs.
type Tracking struct {
	Remotes []RemoteConfig
	refs    []Pointer
}

// Tracking reads them, with three gits at once.
func (r *Repo) Tracking(ctx context.Context) (tracking Tracking, err error) {
	var list string
	var settings []byte
	var reading errgroup.Group
	reading.Go(func() (err error) {
		list, err = r.line(ctx, "remote", "--verbose")
		return err
	})
	reading.Go(func() (err error) {
		settings, err = r.git(ctx, call{args: []string{"config", "-z", "--get-regexp", `^remote\..*\.fetch$`}, asUser: true})
		if answeredNo(err) {
			return nil
		}
		return err
	})
	tracking.refs, err = r.Refs(ctx, trackingPrefix)
	err = cmp.Or(reading.Wait(), err)
	tracking.Remotes = parseRemotes(list, settings)
	return tracking, err
}

// parseRemotes reads the output of `git remote --verbose`, and the settings of their refspecs.
func parseRemotes(list string, settings []byte) (remotes []RemoteConfig) {
	refspecs := map[string][]string{}
	for _, entry := range splitZ(settings) {
		key, refspec, _ := strings.Cut(entry, "\n")
		refspecs[key] = append(refspecs[key], refspec)
	}
	// A partial clone's filter follows "(fetch)".
	for _, match := range regexp.MustCompile(`(?m)^(.+?)\t(.*) \((fetch|push)\)( \[.*\])?$`).FindAllStringSubmatch(list, -1) {
		name, address, use := match[1], match[2], match[3]
		if len(remotes) == 0 || remotes[len(remotes)-1].Name != name {
			remotes = append(remotes, RemoteConfig{Name: name, Refspecs: refspecs["remote."+name+".fetch"]})
		}
		remote := &remotes[len(remotes)-1]
		if use == "fetch" {
			remote.FetchAddress = address
		} else {
			remote.PushAddresses = append(remote.PushAddresses, address)
		}
	}
	return remotes
}

// Branches returns the remote-tracking refs that copy branches of the
// repository at an address. A name under refs/remotes does not tell: "origin/x"
// can be a remote of its own, and a refspec can put forks' pull requests there.
func (t Tracking) Branches(address string) []Pointer {
	// The longest prefix that a ref has decides, and foreign wins a tie.
	var ours, foreign []string
	for _, remote := range t.Remotes {
		same := sameRepository(remote.FetchAddress, address)
		for _, refspec := range append([]string{branchPrefix + "*:" + trackingPrefix + remote.Name + "/*"}, remote.Refspecs...) {
			source, target, _ := strings.Cut(strings.TrimPrefix(refspec, "+"), ":")
			prefix, _, _ := strings.Cut(target, "*")
			if same && (strings.HasPrefix(source, branchPrefix) || !strings.HasPrefix(source, "refs/") && !strings.Contains(source, "/")) {
				ours = append(ours, prefix)
			} else {
				foreign = append(foreign, prefix)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(t.refs), func(ref Pointer) bool { return longestPrefix(ours, ref.Ref) <= longestPrefix(foreign, ref.Ref) })
}

func longestPrefix(prefixes []string, ref Ref) (length int) {
	for _, prefix := range prefixes {
		if strings.HasPrefix(string(ref), prefix) {
			length = max(length, len(prefix))
		}
	}
	return length
}

// sameRepository reports whether two addresses differ only in the way there, as
// a host's addresses for HTTPS and SSH do.
func sameRepository(a, b string) bool { return a != "" && b != "" && location(a) == location(b) }

// location returns an address's host and path, or a local path.
func location(address string) string {
	host, dir, remote := strings.Cut(address, ":")
	if parsed, err := url.Parse(address); err == nil && strings.HasPrefix(dir, "//") {
		host, dir = parsed.Hostname(), parsed.Path
	} else if !remote || strings.Contains(host, "/") {
		host, dir = "", address
	}
	if host == "" {
		return path.Clean(dir)
	}
	host = host[strings.LastIndex(host, "@")+1:]
	return "//" + strings.ToLower(host) + "/" + strings.TrimSuffix(strings.Trim(dir, "/"), ".git")
}
