// Package must has the steps of a test's set-up, which end the test if they fail.
package must

import (
	"os"
	"path/filepath"
	"testing"
)

// Succeed ends the test if there is an error.
func Succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Write makes a file and its folders, and returns its path. The file may be run.
func Write(t testing.TB, path, text string) string {
	t.Helper()
	Succeed(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Succeed(t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

// Read returns a file's text.
func Read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Succeed(t, err)
	return string(data)
}
