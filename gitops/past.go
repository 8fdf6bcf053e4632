package gitops

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// CopyPast makes dir a repository that holds a commit and its ancestors, and no
// other object, ref or setting of r. The branch is checked out at the commit, and
// main is at its first parent.
func (r *Repo) CopyPast(ctx context.Context, dir string, commit Commit, branch string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	create := call{args: []string{"init", "--quiet", "--template=", "--object-format=sha1", "--initial-branch=" + branch}}
	if err := (&Checkout{Dir: dir}).run(ctx, create); err != nil {
		return err
	}
	past := &Checkout{Dir: dir, GitDir: filepath.Join(dir, ".git")}
	// The objects are borrowed for this call alone. With no window, git reuses
	// the deltas whose bases it sends, and looks for no new ones.
	pack := call{
		args:  []string{"pack-objects", "--quiet", "--revs", "--window=0", "--delta-base-offset", filepath.Join(past.GitDir, "objects", "pack", "pack")},
		env:   []string{"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quoteValue(filepath.Join(r.CommonDir, "objects"))},
		stdin: revisions([]Hash{commit.Hash}, nil), config: []string{"pack.compression=1"},
	}
	for _, next := range []call{
		pack,
		{args: []string{"update-ref", string(Branch(branch)), commit.Hash.String()}},
		{args: []string{"update-ref", string(Branch("main")), commit.Parents[0].String()}},
		// There is no server to get large files from, so they stay pointers.
		{args: []string{"config", "filter.lfs.process", ""}},
		{args: []string{"config", "filter.lfs.smudge", ""}},
		{args: []string{"config", "filter.lfs.clean", ""}},
		{args: []string{"config", "filter.lfs.required", "false"}},
		{args: []string{"read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"}},
	} {
		if err := past.run(ctx, next); err != nil {
			return err
		}
	}
	return nil
}

// CheckWhole fails, and says what to fetch, if the clone lacks part of its history.
func (r *Repo) CheckWhole(ctx context.Context) error {
	answer, err := r.line(ctx, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return err
	}
	if shallow, _ := strconv.ParseBool(answer); shallow {
		return errors.New("this is a shallow clone, which lacks the history; get it with `git fetch --unshallow`")
	}
	filters, err := r.line(ctx, "config", "--get-regexp", `^remote\..*\.partialclonefilter$`)
	if err != nil && !answeredNo(err) {
		return err
	}
	if key, _, partial := strings.Cut(filters, " "); partial {
		return errors.New("this is a partial clone, which lacks the old files; get them with `git config --unset " + key + "` and `git fetch --refetch`")
	}
	return nil
}

// ForgetLocation makes [Open] go by its folder alone from now on, whatever
// repository this process was pointed at.
func ForgetLocation() error {
	return errors.Join(os.Unsetenv("GIT_DIR"), os.Unsetenv("GIT_WORK_TREE"))
}
