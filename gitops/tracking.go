package gitops

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"slices"
	"strings"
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

// Tracking reads them.
func (r *Repo) Tracking(ctx context.Context) (Tracking, error) {
	refs, refsErr := r.Refs(ctx, trackingPrefix)
	settings, err := r.settings()
	return Tracking{Remotes: remotesOf(settings), refs: refs}, cmp.Or(refsErr, err)
}

// remotesOf reads the remotes as git's remote.c does.
func remotesOf(settings []setting) (remotes []RemoteConfig) {
	type key struct{ name, variable string }
	var names []string
	values := map[key][]string{}
	for _, s := range settings {
		name, variable := subsection(s.key, "remote")
		at := key{name, variable}
		values[at] = append(values[at], s.value)
		if s.value == "" && variable != "fetch" { // an empty address drops those before it
			values[at] = nil
		}
		if variable == "url" || variable == "pushurl" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		addresses := values[key{name, "url"}]
		remote := RemoteConfig{Name: name, Refspecs: values[key{name, "fetch"}]}
		remote.FetchAddress = cmp.Or(rewritten(settings, "insteadof", addresses, true)...)
		remote.PushAddresses = rewritten(settings, "insteadof", values[key{name, "pushurl"}], true)
		if len(remote.PushAddresses) == 0 {
			remote.PushAddresses = rewritten(settings, "pushinsteadof", addresses, false)
		}
		if len(remote.PushAddresses) == 0 {
			remote.PushAddresses = rewritten(settings, "insteadof", addresses, true)
		}
		remotes = append(remotes, remote)
	}
	return remotes
}

// rewritten applies to each address the longest url.BASE.RULE that it starts with.
// One that no rule fits is left out, unless all are to be kept.
func rewritten(settings []setting, rule string, addresses []string, keepAll bool) (all []string) {
	for _, address := range addresses {
		best, longest := address, -1
		for _, s := range settings {
			base, variable := subsection(s.key, "url")
			if rest, fits := strings.CutPrefix(address, s.value); variable == rule && fits && len(s.value) > longest {
				best, longest = base+rest, len(s.value)
			}
		}
		if keepAll || longest >= 0 {
			all = append(all, best)
		}
	}
	return all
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
