// Package sourcetest gives tests files to read: their own, and sets of recorded
// streams and users' definitions. Others wrote those, so they are kept outside
// the project, in streams/ and corpus/ of the folder that BATON_TEST_DATA names.
package sourcetest

import (
	"os"
	"path/filepath"
	"testing"
)

// root is read before any TestMain can clear the environment.
var root = os.Getenv("BATON_TEST_DATA")

// Glob returns the paths in the folder that match a pattern. It skips the test if
// no folder is named, and fails it if the named one has no match.
func Glob(t testing.TB, pattern string) []string {
	t.Helper()
	if root == "" {
		t.Skip("BATON_TEST_DATA does not name the folder of real streams and definitions")
	}
	paths, _ := filepath.Glob(filepath.Join(root, pattern)) // A bad pattern matches nothing.
	if !filepath.IsAbs(root) || len(paths) == 0 {
		t.Fatalf("BATON_TEST_DATA must be the absolute path of a folder with %s, not %q", pattern, root)
	}
	return paths
}
