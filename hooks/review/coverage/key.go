package coverage

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/rogpeppe/go-internal/diff"

	"gitbaton/gitops"
	"gitbaton/hooks/review/dismissal"
	"gitbaton/hooks/review/ranges"
)

// largestText is the size above which a file is known by its hash, and not by its edits.
const largestText = 1 << 20

// keyOf names the change between two trees by the lines that it adds and removes,
// so the name outlives a rebase. It is empty if nothing but dismissals changed.
// Notes hold these keys, so they depend on every byte of what is hashed.
func keyOf(repo *gitops.Repo, from, to gitops.Hash) (string, error) {
	changes, err := repo.Changes(from, to)
	if err != nil {
		return "", err
	}
	key, empty := sha256.New(), true
	for _, change := range changes {
		if dismissal.IsFile(change.Path) {
			continue
		}
		empty = false
		fmt.Fprintf(key, "%q %o %o\n", change.Path, change.Old.Mode, change.New.Mode)
		if err := writeEdits(key, repo, change); err != nil {
			return "", fmt.Errorf("compare the versions of %s: %w", change.Path, err)
		}
	}
	if empty {
		return "", nil
	}
	return fmt.Sprintf("%.10x", key.Sum(nil)), nil
}

func writeEdits(key io.Writer, repo *gitops.Repo, change gitops.Change) error {
	var texts [2][]byte
	for i, entry := range []gitops.Entry{change.Old, change.New} {
		text, isText, err := readText(repo, entry)
		if err != nil || !isText {
			fmt.Fprintln(key, change.Old.Hash, change.New.Hash)
			return err
		}
		texts[i] = text
	}
	for line := range bytes.Lines(diff.Diff("old", texts[0], "new", texts[1])) {
		if line[0] == '+' || line[0] == '-' {
			_, _ = key.Write(line) // a hash never fails
		}
	}
	return nil
}

func readText(repo *gitops.Repo, entry gitops.Entry) (text []byte, isText bool, err error) {
	if !entry.IsFile() {
		return nil, false, nil
	}
	if size, err := repo.Size(entry.Hash); err != nil || size > largestText {
		return nil, false, err
	}
	text, err = repo.ReadBlob(entry.Hash)
	return text, !bytes.Contains(text, []byte{0}), err
}

// keyOfCommit names what a commit changes. No rebase keeps a merge, so its hash serves.
func keyOfCommit(repo *gitops.Repo, commit gitops.Commit) (string, error) {
	switch len(commit.Parents) {
	case 0:
		return keyOf(repo, gitops.Hash{}, commit.Tree)
	case 1:
		parent, err := repo.ReadCommit(commit.Parents[0])
		if err != nil {
			return "", err
		}
		return keyOf(repo, parent.Tree, commit.Tree)
	}
	return commit.Hash.String(), nil
}

// ownChange is keyOfCommit, but for a merge it names what that adds to git's own merge.
func ownChange(ctx context.Context, repo *gitops.Repo, commit gitops.Commit) (string, error) {
	if len(commit.Parents) < 2 {
		return keyOfCommit(repo, commit)
	}
	r, err := ranges.New(ctx, repo, "", commit, commit.Parents)
	if err != nil {
		return "", err
	}
	return keyOf(repo, r.Base.Tree, commit.Tree)
}
