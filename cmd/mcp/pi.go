package mcp

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"gitbaton/agents/settings"
)

//go:embed pi.js
var piExtension string

// InstallPi puts the extension where Pi loads it for every project, and
// returns its path and whether it had to be written. It replaces an earlier
// version, known by its first line, and no other file.
func InstallPi(places settings.Places) (path string, wrote bool, err error) {
	path = places.InPi("extensions", "git-baton.js").Abs
	mark, _, _ := strings.Cut(piExtension, "\n")
	switch old, err := os.ReadFile(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return path, false, err
	case string(old) == piExtension:
		return path, false, nil
	case !strings.HasPrefix(string(old), mark):
		return path, false, fmt.Errorf("%s was not written by git-baton; move it away, and run this again", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return path, false, fmt.Errorf("make the folder for Pi's extensions: %w", err)
	}
	return path, true, renameio.WriteFile(path, []byte(piExtension), 0o644)
}
