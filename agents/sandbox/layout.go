package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"gitbaton/agents/sandbox/confine"
	"gitbaton/agents/sandbox/network"
	"gitbaton/agents/sandbox/toolchain"
	"gitbaton/agents/secrets"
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
		access := policy.Access(confine.Resolve(cache.Path))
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
		overlay.Target = confine.Resolve(overlay.Target)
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
		if !confine.Within(confine.ResolveAll(protected), confine.Resolve(path)) {
			l.add(confine.Write, path)
		}
	}
	// To open the whole home is seldom meant to hand over these.
	for _, name := range []string{".ssh", ".gnupg", ".aws", ".azure", ".kube", ".config/gcloud", ".config/gh", ".git-credentials", ".claude", ".codex"} {
		if path := filepath.Join(l.home, name); confine.Within(slices.Concat(c.Read, c.Write, step.Read), filepath.Dir(path)) {
			l.add(confine.Closed, path)
		}
	}
	if l.isolated {
		l.add(confine.Private, "/tmp") // on disk, since builds put a lot there
	} else {
		l.add(confine.Write, l.policy.Root)
	}
}

// homeVariables name the folders in which programs keep the user's own files.
var homeVariables = []string{"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"}

// privateFolders returns the home, and the parts of it that were moved out of it.
func (l *layout) privateFolders() []string {
	folders := slices.Collect(maps.Values(l.toolchains.Homes))
	for _, name := range homeVariables {
		folders = append(folders, l.config.Env.Get(name))
	}
	return slices.DeleteFunc(folders, func(path string) bool {
		return !filepath.IsAbs(path) || path == "/" || path != l.home && confine.Within([]string{l.home}, path)
	})
}

// fillHome puts the settings, and the links to what is open, in the private folders.
func (l *layout) fillHome(policy confine.Policy, step Step) error {
	files := maps.Clone(l.toolchains.Settings)
	if step.GitConfig != "" && filepath.IsAbs(l.home) {
		// An earlier command may have put a link to any file in its place.
		dir, err := os.OpenRoot(filepath.Dir(step.GitConfig))
		if err != nil {
			return err
		}
		defer dir.Close()
		if text, err := dir.ReadFile(filepath.Base(step.GitConfig)); err == nil {
			files[filepath.Join(l.home, ".gitconfig")] = string(text)
		}
	}
	if l.isolated {
		files["/etc/resolv.conf"] = "nameserver " + network.NameServer + "\n"
	}
	var errs []error
	for path, text := range files {
		errs = append(errs, l.placeFile(policy, path, text))
	}
	if !l.isolated {
		errs = append(errs, l.linkOpenPaths())
	}
	return errors.Join(errs...)
}

// placeFile gives commands a text in place of one of the user's files.
func (l *layout) placeFile(policy confine.Policy, path, text string) error {
	resolved := confine.Resolve(path)
	access := policy.Access(resolved)
	switch {
	case access == confine.Granted || access == confine.Write:
		return nil // the user lets them have the real one
	case !l.isolated && access.Open():
		// Nothing can be put in its place, so it is there whole or not at all.
		if whole, _ := os.ReadFile(path); secrets.InValue(filepath.Base(path), string(whole)) {
			l.add(confine.Closed, path)
		}
		return nil
	case !l.isolated:
		return l.writeAt(path, text)
	}
	if _, err := os.Lstat(path); access == confine.Private && (err != nil || resolved == path) {
		return writeIn(l.policy.Root, resolved, text)
	}
	copied, err := os.CreateTemp(filepath.Dir(l.policy.Root), "file-")
	if err != nil {
		return err
	}
	l.policy.Rules = append(l.policy.Rules, confine.Rule{Path: path, Access: confine.Granted, Source: copied.Name()})
	_, err = copied.WriteString(text)
	return errors.Join(err, copied.Chmod(0o644), copied.Close())
}

// writeAt writes a file where commands without namespaces look for it.
func (l *layout) writeAt(path, text string) error {
	if confine.Within(slices.Collect(maps.Keys(l.moved)), path) {
		return writeIn(l.config.Caches, path, text)
	}
	return writeIn(l.policy.Root, path, text)
}

// writeIn replaces the file at an absolute path below top. Commands may have
// written there, so no link is followed out of it.
func writeIn(top, path, text string) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	draft := "." + path + "." + rand.Text()
	return cmp.Or(root.MkdirAll(filepath.Dir(draft), 0o700), root.WriteFile(draft, []byte(text), 0o600), root.Rename(draft, "."+path))
}

// linkOpenPaths lets programs that look in their home find what is open in the real one.
func (l *layout) linkOpenPaths() error {
	root, err := os.OpenRoot(l.policy.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	private, links := l.privateFolders(), maps.Clone(l.moved)
	for _, folder := range private {
		if err := root.MkdirAll("."+folder, 0o700); err != nil {
			return err
		}
	}
	for _, rule := range l.policy.Rules {
		if _, taken := links[rule.Path]; !taken && rule.Access.Open() {
			links[rule.Path] = rule.Path
		}
	}
	for _, path := range slices.Sorted(maps.Keys(links)) {
		// Both calls fail below a link, which already leads there.
		if confine.Within(private, path) && root.MkdirAll("."+filepath.Dir(path), 0o700) == nil {
			_ = root.Symlink(links[path], "."+path)
		}
	}
	return nil
}
