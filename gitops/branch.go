package gitops

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"gitbaton/gitops/disk"
)

// Unfinished names what git is in the middle of in the user's checkout, such
// as "rebase" or "merge", or returns "".
func (r *Repo) Unfinished() string {
	for _, sign := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"}, {"BISECT_START", "bisect"},
	} {
		if disk.Exists(filepath.Join(r.GitDir, sign[0])) {
			return sign[1]
		}
	}
	// With reftable these two are not files.
	for ref, name := range map[Ref]string{"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"} {
		if at, _ := r.ReadRef(ref); !at.IsZero() {
			return name
		}
	}
	return ""
}

// BranchesInUse returns, by branch, the folder of the worktree that has it
// checked out, or that will return to it after a rebase or a bisection.
func (r *Repo) BranchesInUse(ctx context.Context) (map[Ref]string, error) {
	out, err := r.git(ctx, call{args: []string{"worktree", "list", "--porcelain", "-z"}})
	if err != nil {
		return nil, err
	}
	used := map[Ref]string{}
	var dirs []string
	for _, field := range splitZ(out) {
		if dir, ok := strings.CutPrefix(field, "worktree "); ok {
			dirs = append(dirs, dir)
		} else if branch, ok := strings.CutPrefix(field, "branch "); ok {
			used[Ref(branch)] = dirs[len(dirs)-1]
		}
	}
	checkouts := append([]Checkout{{Dir: dirs[0], GitDir: r.CommonDir}}, r.linkedCheckouts()...)
	for _, c := range checkouts {
		for _, name := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"} {
			if text, err := os.ReadFile(filepath.Join(c.GitDir, name)); err == nil {
				used[Branch(Ref(strings.TrimSpace(string(text))).Short())] = c.Dir
			}
		}
	}
	return used, nil
}

// IsBranchName reports whether `git branch` would take name.
func (r *Repo) IsBranchName(ctx context.Context, name string) bool {
	_, err := r.line(ctx, "check-ref-format", string(Branch(name)))
	return err == nil && name != "HEAD" && !strings.HasPrefix(name, "-")
}

// MoveBranch is [Repo.MoveRef] as the user would do it: why goes in the reflog.
// The ref may be a detached HEAD. A zero to deletes it.
func (r *Repo) MoveBranch(ctx context.Context, ref Ref, from, to Hash, why string) error {
	return r.run(ctx, call{args: []string{"update-ref", "-m", why, string(ref), to.String(), from.String()}, asUser: true})
}
