package hooks

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/google/renameio/v2"

	"gitbaton/agents/settings"
	"gitbaton/gitops"
	"gitbaton/hooks/store"
)

// findProgram is the shell lines that set $git_baton. An editor's PATH often
// lacks the program, so they go on to where it was last seen, and then to where
// installers put it. They name nothing of this machine, and so can be committed.
const findProgram = `git_baton=git-baton
command -v git-baton >/dev/null || for git_baton in \
	"$(git rev-parse --git-common-dir)/baton/gate/git-baton" \
	"${XDG_STATE_HOME:-${HOME-}/.local/state}/git-baton/git-baton" \
	"${HOME-}/go/bin/git-baton" "${HOME-}/.local/bin/git-baton" "${HOME-}/bin/git-baton" \
	/opt/homebrew/bin/git-baton /usr/local/bin/git-baton ""; do
	[ ! -x "$git_baton" ] || break
done
`

// programLinks are the links that findProgram tries. The user's serves the clones
// that get their hook from a tracked file or a shared folder.
func programLinks(repo *gitops.Repo) []string {
	return []string{filepath.Join(store.Dir(repo), "git-baton"), filepath.Join(settings.FindPlaces("").State, "git-baton")}
}

// program returns the path of this program. The one on PATH is preferred, since
// it may be a link that outlasts an upgrade.
func program() (string, error) {
	own, err := os.Executable()
	if err != nil {
		return "", err
	}
	if named, err := exec.LookPath("git-baton"); err == nil {
		a, errA := os.Stat(own)
		b, errB := os.Stat(named)
		if errA == nil && errB == nil && os.SameFile(a, b) {
			return named, nil
		}
	}
	return filepath.EvalSymlinks(own) // it may have been started through one of our links
}

// RecordProgram tells the hooks where this program is.
func RecordProgram(repo *gitops.Repo) error {
	path, err := program()
	if err != nil {
		return err
	}
	links := programLinks(repo)
	_ = link(path, links[1]) // the home may be read-only
	return link(path, links[0])
}

func link(target, name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil || target == name {
		return err
	}
	return renameio.Symlink(target, name)
}

// FollowProgram records the program anew if it is no longer where it was.
func FollowProgram(repo *gitops.Repo) {
	if _, err := os.Stat(programLinks(repo)[0]); err != nil {
		_ = RecordProgram(repo) // the hook says so if it finds none
	}
}
