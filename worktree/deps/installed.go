package deps

import (
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// IsInstalled reports a folder that is plainly a package manager's. While git
// tracks nothing in it, it is a dependency folder even if no rule ignores it.
func IsInstalled(dir string) bool {
	return disk.IsDir(dir) && stack{dir}.isInstalled(filepath.Base(dir))
}

func (s stack) isInstalled(name string) bool {
	return name == "node_modules" || s.isPythonEnvironment() || name == "target" && s.holds("CACHEDIR.TAG")
}

// InstalledIn returns the installed folders at or below untracked ones of root.
func InstalledIn(root string, untracked []string) []string {
	var found []string
	for _, top := range untracked {
		// What cannot be read can be neither provided nor committed.
		_ = filepath.WalkDir(filepath.Join(root, top), func(dir string, item fs.DirEntry, _ error) error {
			switch {
			case item == nil || !item.IsDir():
				return nil
			case IsInstalled(dir):
				found = append(found, strings.TrimPrefix(dir, root+"/"))
				return fs.SkipDir
			case disk.Exists(path.Join(dir, ".git")):
				return fs.SkipDir
			}
			return nil
		})
	}
	return found
}

// uncommitted lists the paths that are never committed: those that git ignores,
// and the installed folders that it does not.
func uncommitted(ctx context.Context, index *gitops.Index) ([]string, error) {
	var ignored, untracked []string
	var walks errgroup.Group // each reads every folder
	walks.Go(func() (err error) {
		ignored, err = index.IgnoredPaths(ctx)
		return err
	})
	walks.Go(func() (err error) {
		untracked, err = index.UntrackedFolders(ctx)
		return err
	})
	err := walks.Wait()
	return append(ignored, InstalledIn(index.Root(), untracked)...), err
}
