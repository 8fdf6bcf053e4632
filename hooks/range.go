package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Range is the commits in question.
type Range struct {
	// Name is the branch or tag, or else the revision as it was given.
	Name string
	// Staged means that the tip is not a commit of the user's, but their index.
	Staged bool

	// tag means that a tag is pushed, and not a branch.
	tag bool
	// base holds everything that is not in question, and tip adds the change.
	base, tip gitops.Commit
	// commits lead from base to tip, newest first.
	commits []gitops.Commit
}

// Empty reports whether there are no commits.
func (r Range) Empty() bool { return len(r.commits) == 0 }

func (r Range) holds(commit gitops.Commit) bool {
	return slices.ContainsFunc(r.commits, func(c gitops.Commit) bool { return c.Hash == commit.Hash })
}

// Argument returns the shortest text that ParseRange reads as these commits.
func (r Range) Argument(repo *gitops.Repo) string {
	head, _ := repo.Resolve("HEAD")
	trunk, _ := repo.DefaultBranch()
	tip := r.Name
	// The text is for pasting into a shell, and a branch's name can hold $( ).
	if strings.ContainsFunc(tip, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("/._-", c)
	}) {
		tip = r.tip.Hash.String()
	}
	if head == r.tip.Hash {
		tip = ""
	}
	if trunk.Hash == r.base.Hash {
		return tip
	}
	return fmt.Sprintf("%.12s..%s", r.base.Hash, tip)
}

// newRange returns what tip reaches and none of known does.
func newRange(ctx context.Context, repo *gitops.Repo, name string, tip gitops.Hash, known []gitops.Hash) (r Range, err error) {
	r.Name = name
	if r.tip, err = repo.ReadCommit(tip); err != nil {
		return r, err
	}
	r.base = r.tip
	h, err := readHistory(ctx, repo, []gitops.Hash{tip}, known)
	if err != nil || len(h.commits) == 0 {
		return r, err
	}
	r.commits = h.commits
	r.base, err = baseOf(ctx, repo, h, r.commits)
	return r, err
}

// baseOf returns what commits were built on. After a merge that is several
// commits, and the base is git's own merge of them: what then differs from it
// is the user's work, their resolution of conflicts included.
func baseOf(ctx context.Context, repo *gitops.Repo, h history, commits []gitops.Commit) (base gitops.Commit, err error) {
	var builtOn []gitops.Hash
	seen := map[gitops.Hash]bool{}
	for _, commit := range commits {
		seen[commit.Hash] = true
	}
	for _, commit := range commits {
		if len(commit.Parents) == 0 {
			// A log hides the parents that a shallow clone lacks; the commit names them.
			if whole, err := repo.ReadCommit(commit.Hash); err != nil || len(whole.Parents) > 0 {
				return base, cmp.Or(err, errors.New("this shallow clone lacks the commit that the change starts from; get it with `git fetch --unshallow`"))
			}
		}
		for _, parent := range commit.Parents {
			if !seen[parent] {
				seen[parent] = true
				builtOn = append(builtOn, parent)
			}
		}
	}
	for _, parent := range h.withoutAncestors(builtOn) {
		if base, err = join(ctx, repo, base, parent); err != nil {
			return base, err
		}
	}
	if base.Hash.IsZero() {
		return written(repo, gitops.Commit{Tree: gitops.EmptyTree(), Message: "Before the first commit\n"})
	}
	return base, nil
}

// join returns a commit that holds both ours, which may be zero, and other.
func join(ctx context.Context, repo *gitops.Repo, ours gitops.Commit, other gitops.Hash) (gitops.Commit, error) {
	theirs, err := repo.ReadCommit(other)
	if err != nil || ours.Hash.IsZero() {
		return theirs, err
	}
	ancestor := gitops.Commit{Tree: gitops.EmptyTree()}
	switch common, err := repo.MergeBase(ctx, ours.Hash, other); {
	case err != nil || common == other:
		return ours, err
	case common == ours.Hash:
		return theirs, nil
	case !common.IsZero():
		if ancestor, err = repo.ReadCommit(common); err != nil {
			return ours, err
		}
	}
	merged, err := repo.MergeTrees(ctx, ancestor.Tree, ours.Tree, theirs.Tree)
	if err != nil {
		return ours, err
	}
	return written(repo, gitops.Commit{Tree: merged.Tree, Parents: []gitops.Hash{ours.Hash, other}, Message: "The base of a review\n"})
}

func written(repo *gitops.Repo, commit gitops.Commit) (_ gitops.Commit, err error) {
	commit.Hash, err = repo.WriteCommit(commit)
	return commit, err
}

// after returns what is left of the range once commits[i] is not in question.
func (r Range) after(i int) Range {
	r.base, r.commits = r.commits[i], r.commits[:i]
	return r
}

// ParseRange reads A..B, A...B, REV^! for one commit, or a branch, which is
// compared with the default branch. No text means the current branch.
func ParseRange(ctx context.Context, repo *gitops.Repo, text string) (Range, error) {
	from, to, bounded := strings.Cut(strings.Replace(text, "...", "..", 1), "..")
	single := false
	if !bounded {
		to, single = strings.CutSuffix(text, "^!")
	}
	tip, err := resolve(repo, to)
	if err != nil {
		return Range{}, err
	}
	name, err := nameOf(ctx, repo, to)
	if err != nil {
		return Range{}, err
	}
	switch {
	case bounded:
		base, err := resolve(repo, from)
		if err != nil {
			return Range{}, err
		}
		return newRange(ctx, repo, name, tip, []gitops.Hash{base})
	case single:
		commit, err := repo.ReadCommit(tip)
		if err != nil {
			return Range{}, err
		}
		return newRange(ctx, repo, name, tip, commit.Parents)
	}
	trunk, err := repo.DefaultBranch()
	if err != nil || trunk.Hash.IsZero() {
		return Range{}, cmp.Or(err, errors.New("there is no default branch to compare with; give a range, such as develop..HEAD"))
	}
	r, err := newRange(ctx, repo, name, tip, []gitops.Hash{trunk.Hash})
	if err == nil && r.Empty() && text != "" {
		err = fmt.Errorf("the default branch already holds %s; for the commits since then give %[1]s..HEAD, or %[1]s^! for that one commit", text)
	}
	return r, err
}

func resolve(repo *gitops.Repo, revision string) (gitops.Hash, error) {
	hash, err := repo.Resolve(cmp.Or(revision, "HEAD"))
	switch {
	case errors.Is(err, gitops.ErrNotFound) && revision == "":
		return hash, trail.ErrNoCommit
	case errors.Is(err, gitops.ErrNotFound):
		return hash, fmt.Errorf("%q names no commit in this clone", revision)
	}
	return hash, err
}

// nameOf gives HEAD the name of its branch, so that the hook and the command
// call the same work by the same name.
func nameOf(ctx context.Context, repo *gitops.Repo, revision string) (string, error) {
	if revision != "" && revision != "HEAD" {
		return strings.TrimPrefix(gitops.Ref(revision).Short(), "refs/tags/"), nil
	}
	branch, err := repo.CurrentBranch(ctx)
	return cmp.Or(branch.Short(), "HEAD"), err
}

// StagedRange returns what `git commit` would commit.
func StagedRange(ctx context.Context, repo *gitops.Repo) (Range, error) {
	tree, err := stagedTree(ctx, repo)
	if err != nil {
		return Range{}, err
	}
	// The trailer keeps work that the user has not committed from being shared.
	commit := gitops.Commit{Tree: tree, Message: gitops.Message("Staged changes", gitops.Trailers{{Key: trail.SnapshotTrailer, Value: "staged"}})}
	if commit.Parents, err = resolveAny(repo, "HEAD", "MERGE_HEAD"); err != nil {
		return Range{}, err
	}
	if commit, err = written(repo, commit); err != nil {
		return Range{}, err
	}
	r, err := newRange(ctx, repo, "the staged changes", commit.Hash, commit.Parents)
	r.Staged = true
	return r, err
}

// stagedTree works on a copy, since writing a tree also rewrites the index.
func stagedTree(ctx context.Context, repo *gitops.Repo) (gitops.Hash, error) {
	// `git commit -a` and `git commit FILE` show their hook an index of their own.
	index, err := os.ReadFile(cmp.Or(os.Getenv("GIT_INDEX_FILE"), repo.IndexFile()))
	if errors.Is(err, fs.ErrNotExist) {
		return gitops.EmptyTree(), nil
	} else if err != nil {
		return gitops.Hash{}, err
	}
	dir, err := os.MkdirTemp("", "baton-staged-")
	if err != nil {
		return gitops.Hash{}, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "index")
	if err := os.WriteFile(file, index, 0o600); err != nil {
		return gitops.Hash{}, err
	}
	return repo.IndexCopy(file).WriteTree(ctx)
}

// resolveAny returns the commits of those revisions that name one in this clone.
func resolveAny(repo *gitops.Repo, revisions ...string) (commits []gitops.Hash, err error) {
	seen := map[gitops.Hash]bool{}
	for _, revision := range revisions {
		hash, err := repo.Resolve(revision)
		if err != nil && !errors.Is(err, gitops.ErrNotFound) {
			return nil, err
		}
		if err == nil && !seen[hash] {
			seen[hash] = true
			commits = append(commits, hash)
		}
	}
	return commits, nil
}

// messages quotes the commits' messages, oldest first, within limit bytes.
func (r Range) messages(limit int) (quoted string) {
	if r.Staged {
		return ""
	}
	for i, commit := range r.commits {
		text := strings.TrimSpace(commit.Message)
		if commit.Trailers().Get(trail.RunTrailer) != "" || len(quoted)+len(text) > limit {
			text = trail.Title(text)
		}
		if len(quoted) > limit {
			return fmt.Sprintf("(%d earlier commits)\n%s", len(r.commits)-i, strings.TrimSpace(quoted))
		}
		quoted = "> " + strings.ReplaceAll(text, "\n", "\n> ") + "\n\n" + quoted
	}
	return strings.TrimSpace(quoted)
}
