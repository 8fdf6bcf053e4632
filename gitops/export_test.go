package gitops

import (
	"testing"
	"time"
)

// CacheFoldersAfter shortens minFolderAge until the test ends.
func CacheFoldersAfter(t *testing.T, age time.Duration) {
	usual := minFolderAge
	minFolderAge = age
	t.Cleanup(func() { minFolderAge = usual })
}
