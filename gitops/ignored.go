package gitops

import (
	"context"
	"strings"
)

// IgnoredPaths lists the untracked paths that the ignore rules cover. A folder's
// name ends in a slash. One that a rule names is not entered; one that merely
// holds nothing but ignored paths is listed together with them.
func (x *Index) IgnoredPaths(ctx context.Context) ([]string, error) {
	out, err := x.git(ctx, call{args: []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"}})
	return splitZ(out), err
}

// UntrackedFolders lists the outermost folders that are not ignored and in which
// nothing is tracked, without a final slash.
func (x *Index) UntrackedFolders(ctx context.Context) ([]string, error) {
	out, err := x.git(ctx, call{args: []string{"ls-files", "-z", "--others", "--exclude-standard", "--directory"}})
	var folders []string
	for _, name := range splitZ(out) {
		if folder, ok := strings.CutSuffix(name, "/"); ok {
			folders = append(folders, folder)
		}
	}
	return folders, err
}
