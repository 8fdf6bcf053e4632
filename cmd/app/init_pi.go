package app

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

// InitPi puts the extension where Pi loads it for every project. It replaces an
// earlier version, known by its first line, and no other file.
func (a *App) InitPi() (InitResult, error) {
	path := settings.FindPlaces("").InPi("extensions", "git-baton.js").Abs
	mark, _, _ := strings.Cut(piExtension, "\n")
	switch old, err := os.ReadFile(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return InitResult{}, err
	case string(old) == piExtension:
		return InitResult{Wrote: []string{}, Kept: []string{path}}, nil
	case !strings.HasPrefix(string(old), mark):
		return InitResult{}, fmt.Errorf("%s was not written by git-baton; move it away, and run this again", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return InitResult{}, fmt.Errorf("make the folder for Pi's extensions: %w", err)
	}
	return InitResult{Wrote: []string{path}, Kept: []string{}}, renameio.WriteFile(path, []byte(piExtension), 0o644)
}
