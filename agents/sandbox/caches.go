package sandbox

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gitbaton/agents/sandbox/confine"
	"gitbaton/gitops/disk"
)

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
