package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gitbaton/agents/sandbox/confine"
	"gitbaton/agents/sandbox/toolchain"
	"gitbaton/gitops/disk"
)

// layout works out one step's policy, and makes the folders that it names.
//
// Commands get a private home that holds the toolchains and clean copies of
// their settings. Namespaces show it at the real one's path. Elsewhere it has
// a path of its own, links lead to what is open, and variables lead to it.
type layout struct {
	config     Config
	toolchains *toolchain.Set
	// isolated says that commands have their own mounts and their own network.
	isolated bool
	home     string
	policy   confine.Policy
	provided Provided
	caches   []toolchain.Cache
	// moved maps the user's caches to those that stand in for them.
	moved map[string]string
}

func (h *Host) layOut(ctx context.Context, system confine.System, step Step) (*layout, error) {
	root, err := os.MkdirTemp(step.Temp, "root-")
	if err != nil {
		return nil, err
	}
	l := &layout{
		config: h.config, toolchains: h.toolchains(), isolated: system.Backend == confine.Namespaces,
		home: h.config.Env.Get("HOME"), policy: confine.Policy{Root: root}, moved: map[string]string{},
	}
	l.addRules(step)
	policy := l.policy.Resolved()
	l.caches = slices.DeleteFunc(slices.Clone(l.toolchains.Caches), func(cache toolchain.Cache) bool {
		// The user may have opened the real one, or a folder in which it cannot be made.
		_, missing := os.Stat(cache.Path)
		access := policy.Access(disk.Resolve(cache.Path))
		return access == confine.Write || access.Open() && missing != nil
	})
	needs := Needs{Overlays: system.Overlays && step.Provide != nil && !step.Guest, Moved: l.moved, Env: l.toolchains.Env.With(h.granted()...)}
	if needs.Overlays {
		for _, cache := range l.caches {
			needs.Caches = append(needs.Caches, cache.Path)
		}
	} else if err := l.replaceCaches(); err != nil {
		return nil, fmt.Errorf("make the sandbox's caches in %s: %w", h.config.Caches, err)
	}
	provided, err := step.provide(ctx, needs)
	if err != nil {
		return nil, err
	}
	l.provided = provided
	l.add(confine.Write, provided.Writable...)
	for _, overlay := range provided.Overlays {
		overlay.Target = disk.Resolve(overlay.Target)
		l.policy.Overlays = append(l.policy.Overlays, overlay)
	}
	if err := l.fillHome(policy, step); err != nil {
		return nil, fmt.Errorf("make the sandbox's home: %w", err)
	}
	return l, nil
}

func (l *layout) add(access confine.Access, paths ...string) {
	for _, path := range paths {
		if filepath.IsAbs(path) {
			l.policy.Rules = append(l.policy.Rules, confine.Rule{Path: filepath.Clean(path), Access: access})
		}
	}
}

func (l *layout) addRules(step Step) {
	c := l.config
	l.policy.Rules = slices.Clone(confine.SystemRules())
	l.add(confine.Read, l.toolchains.Read...)
	l.add(confine.Private, l.privateFolders()...)
	l.add(confine.Private, l.toolchains.Private...)
	l.add(confine.Closed, c.protected()...)
	l.add(confine.Closed, l.toolchains.Credentials...)
	l.add(confine.Granted, slices.Concat(c.Read, step.Read, []string{step.Programs})...)
	l.add(confine.Write, step.Write...)
	for _, path := range c.Write {
		if !disk.Within(disk.Resolve(path), disk.ResolveAll(c.protected())...) {
			l.add(confine.Write, path)
		}
	}
	// To open the whole home is seldom meant to hand over these.
	for _, name := range []string{".ssh", ".gnupg", ".aws", ".azure", ".kube", ".config/gcloud", ".config/gh", ".git-credentials", ".claude", ".codex"} {
		if path := filepath.Join(l.home, name); disk.Within(filepath.Dir(path), slices.Concat(c.Read, c.Write, step.Read)...) {
			l.add(confine.Closed, path)
		}
	}
	if l.isolated {
		l.add(confine.Private, "/tmp") // on disk, since builds put a lot there
	} else {
		l.add(confine.Write, l.policy.Root)
	}
}
