package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	protected := append([]string{c.Checkout}, c.Closed...)
	l.add(confine.Closed, protected...)
	l.add(confine.Closed, l.toolchains.Credentials...)
	l.add(confine.Granted, slices.Concat(c.Read, step.Read, []string{step.Programs})...)
	l.add(confine.Write, step.Write...)
	for _, path := range c.Write {
		if !disk.Within(disk.Resolve(path), disk.ResolveAll(protected)...) {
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

// replaceCaches gives commands caches of the repository's own, where the
// user's cannot be overlaid. The user's stay readable, to start these from.
func (l *layout) replaceCaches() error {
	store := l.config.Caches
	if err := os.MkdirAll(store, 0o700); err != nil {
		return err
	}
	// Earlier commands have written here, so no link is followed out of it.
	root, err := os.OpenRoot(store)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, cache := range l.caches {
		if _, err := os.Stat(filepath.Join(l.config.Checkout, cache.SeedFor)); err == nil && cache.SeedFor != "" && !l.isolated {
			if err := seed(root, cache.Path); err != nil {
				return err
			}
		}
		if err := root.MkdirAll("."+cache.Path, 0o700); err != nil {
			return err
		}
		own := filepath.Join(store, cache.Path)
		if !l.isolated {
			l.moved[cache.Path] = own
			l.add(confine.Read, cache.Path)
		} else if disk.Resolve(own) == filepath.Join(disk.Resolve(store), cache.Path) {
			l.policy.Rules = append(l.policy.Rules, confine.Rule{Path: cache.Path, Access: confine.Write, Source: own})
		}
	}
	if l.isolated {
		return nil
	}
	l.add(confine.Write, store)
	// Cargo builds every crate anew when its home moves, so that must not be the step's.
	for _, home := range l.toolchains.Homes {
		l.moved[home] = filepath.Join(store, home)
	}
	return nil
}

// isRewritten reports the files that tools write again in place: Cargo's index,
// and Maven's metadata and snapshots.
func isRewritten(name string) bool {
	return strings.Contains(name, "/.cache/") || strings.Contains(name, "maven-metadata") || strings.Contains(name, "-SNAPSHOT")
}

// seed fills an empty cache from the user's. Most large files are packages,
// which never change, so a link to each will do.
func seed(store *os.Root, cache string) error {
	const small = 32 << 10
	if entries, _ := fs.ReadDir(store.FS(), cache[1:]); len(entries) > 0 {
		return nil
	}
	draft := "seed-" + rand.Text()
	defer store.RemoveAll(draft) //nolint:errcheck // it is gone unless another step was quicker
	from := disk.Resolve(cache)
	err := filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // the toolchain downloads what is missing
		}
		rel, _ := disk.Below(from, path)
		to := filepath.Join(draft, rel)
		if entry.IsDir() && rel == "src" { // Cargo unpacks what it needs of these again
			return fs.SkipDir
		} else if entry.IsDir() {
			return store.Mkdir(to, 0o700)
		}
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() || info.Size() > small && !isRewritten(rel) {
			return store.Symlink(path, to)
		}
		data, _ := os.ReadFile(path) // an empty file is fetched again too
		return store.WriteFile(to, data, info.Mode().Perm()|0o600)
	})
	if err != nil {
		return err
	}
	_ = store.Remove("." + cache) // only if it is empty
	err = errors.Join(store.MkdirAll(filepath.Dir("."+cache), 0o700), store.Rename(draft, "."+cache))
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) { // another step was quicker, or the user has no such cache
		return nil
	}
	return err
}
