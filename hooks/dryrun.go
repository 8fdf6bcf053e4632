package hooks

import (
	"context"
	"gitbaton/agents/source"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// InDryRun reports whether this process runs under `git push --dry-run`, which
// calls the pre-push hook like any push and does not tell it.
func InDryRun(ctx context.Context) bool {
	const mostManagers = 8
	pid := strconv.Itoa(os.Getppid())
	for range mostManagers {
		out, err := exec.CommandContext(ctx, "ps", "-ww", "-o", "ppid=", "-o", "args=", "-p", pid).Output()
		words := strings.Fields(string(out))
		if err != nil || len(words) < 2 {
			return false
		}
		if at := slices.Index(words, "push"); at > 0 && filepath.Base(words[1]) == "git" {
			return slices.ContainsFunc(words[at:], dryRunFlag().MatchString)
		}
		pid = words[0]
	}
	return false
}

var dryRunFlag = source.Pattern(`^(--dr[-yrun]*|-[46dfquv]*n[46dfquv]*)$`)
