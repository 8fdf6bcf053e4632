package gitops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"gitbaton/gitops/disk"
)

// layout is where a checkout's parts are.
type layout struct{ dir, gitDir, commonDir string }

// findLayout finds the checkout that holds dir.
func findLayout(ctx context.Context, dir string) (layout, error) {
	if found, plain := plainLayout(dir); plain {
		return found, nil
	}
	facts, err := discover(ctx, dir, "--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-object-format")
	if failed, ok := errors.AsType[*Error](err); ok &&
		(strings.Contains(failed.Stderr, "not a git repository") || strings.Contains(failed.Stderr, "must be run in a work tree")) {
		return layout{}, ErrNoRepository
	}
	if err != nil {
		return layout{}, err
	}
	if format := facts[3]; format != "sha1" {
		return layout{}, fmt.Errorf("this repository names its objects with %s; git-baton works only with SHA-1 repositories", format)
	}
	return layout{facts[0], facts[1], facts[2]}, nil
}

// plainLayout spares a process for the checkout that `git clone` makes. Whatever is
// unusual, or would make git refuse, is left to git (setup_git_directory_gently).
func plainLayout(dir string) (found layout, plain bool) {
	steersGit := func(name string) bool {
		_, set := os.LookupEnv(name)
		return set
	}
	// On macOS git also mends the case and the accents of a path.
	if _, err := findGit(); err != nil || runtime.GOOS != "linux" || slices.ContainsFunc([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_CEILING_DIRECTORIES"}, steersGit) {
		return found, false
	}
	dir, err := physicalPath(dir)
	if err != nil {
		return found, false
	}
	start, ours := ownFolder(dir)
	// A folder with a HEAD may be a repository itself.
	for ours && !disk.Exists(filepath.Join(dir, "HEAD")) {
		if gitDir := filepath.Join(dir, ".git"); disk.Exists(gitDir) {
			return layout{dir, gitDir, gitDir}, isPlainGitDir(gitDir)
		}
		above := filepath.Dir(dir)
		folder, own := ownFolder(above)
		dir, ours = above, own && above != dir && folder.Dev == start.Dev
	}
	return found, false
}

// physicalPath resolves dir as chdir does, which follows a link before a ".." after it.
func physicalPath(dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		here, err := syscall.Getwd()
		if err != nil || dir == "" {
			return here, err
		}
		dir = here + "/" + dir
	}
	return filepath.EvalSymlinks(dir)
}

// ownFolder reports whether path is a folder of this user's, as safe.directory asks, and no link.
func ownFolder(path string) (stat syscall.Stat_t, own bool) {
	err := syscall.Lstat(path, &stat)
	return stat, err == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFDIR && int(stat.Uid) == os.Geteuid()
}

func isPlainGitDir(gitDir string) bool {
	in := func(name string) string { return filepath.Join(gitDir, name) }
	if _, own := ownFolder(gitDir); !own || !disk.IsDir(in("objects")) || !disk.IsDir(in("refs")) || disk.Exists(in("commondir")) {
		return false
	}
	if head := readOptional(in("HEAD")); !strings.HasPrefix(head, "ref: refs/") && ParseHash(strings.TrimSpace(head)).IsZero() {
		return false
	}
	// Git takes the format and the place of the files from this file alone, and follows no include for them.
	config := strings.ToLower(readOptional(in("config")))
	onlyAs := func(key, value string) bool {
		return strings.Count(config, key) == 1 && strings.Contains(config, "\t"+key+" = "+value+"\n")
	}
	return onlyAs("repositoryformatversion", "0") && onlyAs("bare", "false") && !strings.Contains(config, "worktree") && !strings.Contains(config, "extensions")
}

// discover asks rev-parse where things are. It alone honours GIT_DIR and
// GIT_WORK_TREE, as `git --git-dir=... baton` and hooks expect.
func discover(ctx context.Context, dir string, questions ...string) ([]string, error) {
	ask := call{args: append([]string{"rev-parse", "--path-format=absolute"}, questions...)}
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE"} {
		if value := os.Getenv(name); value != "" {
			ask.env = append(ask.env, name+"="+value)
		}
	}
	out, err := (&Checkout{Dir: dir}).git(ctx, ask)
	if err != nil {
		return nil, err
	}
	text := strings.TrimSuffix(string(out), "\n")
	if len(questions) == 1 {
		return []string{text}, nil
	}
	if lines := strings.Split(text, "\n"); len(lines) == len(questions) {
		return lines, nil
	}
	// A path holds a newline, and rev-parse has no -z.
	var answers []string
	for _, question := range questions {
		answer, err := discover(ctx, dir, question)
		if err != nil {
			return nil, err
		}
		answers = append(answers, answer...)
	}
	return answers, nil
}
