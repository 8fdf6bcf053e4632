package gitops

import "context"

// IgnoredPaths lists the untracked paths that the ignore rules cover. A folder's
// name ends in a slash. One that a rule names is not entered; one that merely
// holds nothing but ignored paths is listed together with them.
func (x *Index) IgnoredPaths(ctx context.Context) ([]string, error) {
	out, err := x.git(ctx, call{args: []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"}})
	return splitZ(out), err
}
