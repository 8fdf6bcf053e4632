package gitops

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Version returns git's version, and an error if it is too old for us.
func Version(ctx context.Context) (string, error) {
	line, err := (&Checkout{}).line(ctx, "version")
	if err != nil {
		return "", err
	}
	version := strings.TrimPrefix(line, "git version ")
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 39 {
		return version, fmt.Errorf("git %s is too old; git-baton needs 2.39 or newer", version)
	}
	return version, nil
}

// CheckVersion fails if git is too old. It spares the process where this very
// git has passed before.
func (r *Repo) CheckVersion(ctx context.Context) error {
	program, err := findGit()
	if err != nil {
		return err
	}
	info, err := os.Stat(program)
	if err != nil {
		return fmt.Errorf("look at git: %w", err)
	}
	file, now := filepath.Join(r.CommonDir, "baton", "git-checked"), fmt.Sprintln(program, info.Size(), info.ModTime().UnixNano())
	if passed, _ := os.ReadFile(file); string(passed) == now {
		return nil
	}
	if _, err := Version(ctx); err != nil {
		return err
	}
	_ = os.WriteFile(file, []byte(now), 0o666) // before the first run it has no folder, and checking makes none
	return nil
}
