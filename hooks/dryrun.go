package hooks

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gitbaton/agents/source"
)

// InDryRun reports whether this process runs under `git push --dry-run`, which
// calls the pre-push hook like any push and does not tell it.
func InDryRun(ctx context.Context) bool {
	// Shells and hook managers stand between git and us.
	const mostAncestors = 12
	pid := strconv.Itoa(os.Getppid())
	for range mostAncestors {
		parent, args := process(ctx, pid)
		if len(args) == 0 {
			return false
		}
		if at := slices.Index(args, "push"); at > 0 && filepath.Base(args[0]) == "git" {
			return slices.ContainsFunc(args[at:], dryRunFlag().MatchString)
		}
		pid = parent
	}
	return false
}

var dryRunFlag = source.Pattern(`^(--dr[-yrun]*|-[46dfquv]*n[46dfquv]*)$`)

// process returns a process's parent and its arguments, or nothing if it cannot
// be seen. A small Linux system may lack ps, and macOS has no /proc.
func process(ctx context.Context, pid string) (parent string, args []string) {
	_, status, found := strings.Cut(readScript("/proc/"+pid+"/status"), "\nPPid:\t")
	if found {
		parent, _, _ = strings.Cut(status, "\n")
		return parent, strings.Split(readScript("/proc/"+pid+"/cmdline"), "\x00")
	}
	out, _ := exec.CommandContext(ctx, "ps", "-ww", "-o", "ppid=", "-o", "args=", "-p", pid).Output()
	if words := strings.Fields(string(out)); len(words) > 0 {
		return words[0], words[1:]
	}
	return "", nil
}
