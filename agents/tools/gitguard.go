package tools

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gitbaton/gitops"
)

//go:embed gitguard.sh
var gitGuardScript string

// writeGitGuard puts a `git` in dir that refuses what would be lost with the
// step's private git directory, or change the user's common one. Its settings are
// written into it, so that it still works for a test suite that keeps PATH and
// clears the rest.
func writeGitGuard(dir, private, common string) error {
	git, err := gitops.Program()
	if err != nil {
		return fmt.Errorf("find git: %w", err)
	}
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	script := fmt.Sprintf("#!/bin/sh\nguard_git=%s\nguard_private=%s\nguard_common=%s\n%s", quote(git), quote(private), quote(common), gitGuardScript)
	return os.WriteFile(filepath.Join(dir, "git"), []byte(script), 0o700)
}
