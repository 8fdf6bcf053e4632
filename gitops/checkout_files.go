package gitops

import (
	"context"
	"path/filepath"
)

// Read makes the index hold tree and touches no file. It fails if a file that
// differs in tree no longer matches its entry.
func (x *Index) Read(ctx context.Context, tree Hash) error {
	_, err := x.git(ctx, call{args: []string{"read-tree", "-m", tree.String()}})
	return err
}

// Export writes some of the index's files below dir, as checking them out would
// write them in the checkout: with its filters and line ends.
func (x *Index) Export(ctx context.Context, dir string, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := x.git(ctx, call{args: []string{"checkout-index", "--prefix=" + dir + string(filepath.Separator), "-z", "--stdin"}, stdin: joinZ(paths)})
	return err
}
