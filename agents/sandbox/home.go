package sandbox

import (
	"cmp"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"gitbaton/agents/sandbox/confine"
	"gitbaton/agents/sandbox/network"
	"gitbaton/agents/secrets"
	"gitbaton/gitops/disk"
)

// homeVariables name the folders in which programs keep the user's own files.
var homeVariables = []string{"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"}

// privateFolders returns the home, and the parts of it that were moved out of it.
func (l *layout) privateFolders() []string {
	folders := slices.Collect(maps.Values(l.toolchains.Homes))
	for _, name := range homeVariables {
		folders = append(folders, l.config.Env.Get(name))
	}
	return slices.DeleteFunc(folders, func(path string) bool {
		return !filepath.IsAbs(path) || path == "/" || path != l.home && disk.Within(path, l.home)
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
	resolved := disk.Resolve(path)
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
	if disk.Within(path, slices.Collect(maps.Keys(l.moved))...) {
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
		if disk.Within(path, private...) && root.MkdirAll("."+filepath.Dir(path), 0o700) == nil {
			_ = root.Symlink(links[path], "."+path)
		}
	}
	return nil
}
