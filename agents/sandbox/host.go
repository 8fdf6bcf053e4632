// Package sandbox decides what a step's commands may reach: it turns the
// user's toolchains and settings into one policy, and runs commands under it.
package sandbox

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"gitbaton/agents/sandbox/confine"
	"gitbaton/agents/sandbox/network"
	"gitbaton/agents/sandbox/toolchain"
	"gitbaton/gitops/trace"
)

// Config is what holds for every step of a run. Its paths are absolute.
type Config struct {
	// Read, Write, Variables and Network are the user's widening.
	Read, Write []string
	Variables   []string
	Network     []network.Rule
	// File is where the user writes that.
	File string

	// Env is this process's environment, and Hidden names its known keys.
	Env    toolchain.Env
	Hidden []string
	// Checkout is the user's. It is closed, as are the folders in Closed, and
	// no setting makes them writable.
	Checkout string
	Closed   []string
	// System returns the back end, as [Detect] does.
	System func() (confine.System, error)
	// Caches is where toolchains keep their caches if there are no overlays.
	Caches string
	// Sealed keeps commands and file tools from the registries, and from the
	// packages that this machine has downloaded or installed.
	Sealed bool
}

// protected returns the folders that no setting makes writable.
func (c Config) protected() []string { return append([]string{c.Checkout}, c.Closed...) }

// Host makes the sandboxes of one run. It looks at the machine once, and only
// when it is first asked.
type Host struct {
	config     Config
	toolchains func() *toolchain.Set
	registries func() []network.Rule
	goProxies  func() []string
	sources    func() confine.Policy
}

// NewHost does no I/O.
func NewHost(config Config) *Host {
	h := &Host{config: config}
	h.toolchains = sync.OnceValue(func() *toolchain.Set {
		found := toolchain.Find(config.Env.Without(config.Hidden...), config.Checkout)
		if config.Sealed {
			found.Seal()
		}
		return found
	})
	h.registries = sync.OnceValue(func() []network.Rule {
		rules := rulesFor(h.toolchains().Ask())
		trace.Printf("sandbox", "the toolchains name the registries %v", rules)
		return rules
	})
	h.goProxies = sync.OnceValue(func() []string { return h.toolchains().GoProxies() })
	if config.Sealed {
		h.registries = func() []network.Rule { return nil }
		h.goProxies = func() []string { return nil }
	}
	h.sources = sync.OnceValue(h.sourcePolicy)
	return h
}

// probes holds, by folder, the one probe that a process makes.
var probes sync.Map

// Detect returns the back end that passes the probe in a folder. Its error
// says why no command can run, and the ways out, one of them in the settings.
func Detect(dir, settings string) (confine.System, error) {
	probe, _ := probes.LoadOrStore(dir, sync.OnceValues(func() (confine.System, error) { return confine.DetectCached(dir) }))
	system, err := probe.(func() (confine.System, error))()
	if err != nil {
		return system, fmt.Errorf("commands are refused, since this machine cannot confine them:\n%w\n%s.\n"+
			"Or let commands do all that you can, with off = true under [sandbox] in %s", err, confine.Cure(), settings)
	}
	return system, nil
}

func rulesFor(addresses []string) (rules []network.Rule) {
	for _, address := range addresses {
		if rule, ok := network.RuleFor(address); ok {
			rules = append(rules, rule)
		}
	}
	return rules
}

// Environ returns the variables of a program that runs outside the sandbox:
// all but the known keys.
func (h *Host) Environ() toolchain.Env {
	return h.config.Env.Without(h.config.Hidden...).With(h.granted()...)
}

// granted returns the variables that the user lets in.
func (h *Host) granted() (entries []string) {
	for _, entry := range h.config.Env {
		name, _, _ := strings.Cut(entry, "=")
		if slices.ContainsFunc(h.config.Variables, func(pattern string) bool {
			// A pattern must not sweep a provider's key in.
			matches, _ := path.Match(pattern, name)
			return pattern == name || matches && !slices.Contains(h.config.Hidden, name)
		}) {
			entries = append(entries, entry)
		}
	}
	return entries
}
