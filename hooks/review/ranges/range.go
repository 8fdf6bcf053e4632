// Package ranges works out which commits are to be reviewed: those that a user
// names, those that a push would send, or the staged changes.
package ranges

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
	"gitbaton/worktree"
)

// Range is the commits to review.
type Range struct {
	// Name is the branch or tag, or else the revision as it was given.
	Name string
	// Staged means that the tip is not a commit of the user's, but their index, or with Uncommitted their files.
	Staged, Uncommitted bool
	// Left are the uncommitted files that the tip does not hold.
	Left []worktree.Left
	// Tag means that a tag is pushed, and not a branch.
	Tag bool
	// Base holds everything that is not under review, and Tip adds the change.
	Base, Tip gitops.Commit
	// Commits lead from Base to Tip, newest first.
	Commits []gitops.Commit
}

// Empty reports whether there are no commits.
func (r Range) Empty() bool { return len(r.Commits) == 0 }

// Holds reports whether the commit is one of the range's.
func (r Range) Holds(commit gitops.Commit) bool {
	return slices.ContainsFunc(r.Commits, func(c gitops.Commit) bool { return c.Hash == commit.Hash })
}

// Argument returns the shortest text that Parse reads as these commits.
func (r Range) Argument(repo *gitops.Repo) string {
	head, _ := repo.Resolve("HEAD")
	trunk, _ := repo.DefaultBranch()
	tip := r.Name
	// The text is for pasting into a shell, and a branch's name can hold $( ).
	if strings.ContainsFunc(tip, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("/._-", c)
	}) {
		tip = r.Tip.Hash.String()
	}
	if head == r.Tip.Hash {
		tip = ""
	}
	if trunk.Hash == r.Base.Hash {
		return tip
	}
	return fmt.Sprintf("%.12s..%s", r.Base.Hash, tip)
}

// New returns what tip reaches and none of known does.
func New(ctx context.Context, repo *gitops.Repo, name string, tip gitops.Commit, known []gitops.Hash) (Range, error) {
	h, err := readHistory(ctx, repo, []gitops.Hash{tip.Hash}, known)
	r := Range{Name: name, Base: tip, Tip: tip, Commits: h.commits}
	if err == nil && !r.Empty() {
		r.Base, err = baseOf(ctx, repo, h, r.Commits)
	}
	return r, err
}

var errShallow = errors.New("this shallow clone lacks the commit that the change starts from; get it with `git fetch --unshallow`")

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
				return base, cmp.Or(err, errShallow)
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
		if base, err = mergeBases(ctx, repo, base, parent); err != nil {
			return base, fmt.Errorf("merge %.12s into the review's base: %w", parent, err)
		}
	}
	if base.Hash.IsZero() {
		return writeCommit(repo, gitops.Commit{Tree: gitops.EmptyTree(), Message: "Before the first commit\n"})
	}
	return base, nil
}

// mergeBases returns a commit that holds both ours, which may be zero, and other.
func mergeBases(ctx context.Context, repo *gitops.Repo, ours gitops.Commit, other gitops.Hash) (gitops.Commit, error) {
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
	return writeCommit(repo, gitops.Commit{Tree: merged.Tree, Parents: []gitops.Hash{ours.Hash, other}, Message: "The base of a review\n"})
}

func writeCommit(repo *gitops.Repo, commit gitops.Commit) (_ gitops.Commit, err error) {
	commit.Hash, err = repo.WriteCommit(commit)
	return commit, err
}

// After returns the part of the range that follows Commits[i].
func (r Range) After(i int) Range {
	r.Base, r.Commits = r.Commits[i], r.Commits[:i]
	return r
}

// Parse reads A..B, A...B, REV^! for one commit, or a branch, which is
// compared with the default branch. No text means the current branch.
func Parse(ctx context.Context, repo *gitops.Repo, text string) (Range, error) {
	from, to, bounded := strings.Cut(strings.Replace(text, "...", "..", 1), "..")
	single := false
	if !bounded {
		to, single = strings.CutSuffix(text, "^!")
	}
	tip, err := Resolve(repo, to)
	if err != nil {
		return Range{}, err
	}
	name, err := nameOf(ctx, repo, to)
	if err != nil {
		return Range{}, err
	}
	switch {
	case bounded:
		base, err := Resolve(repo, from)
		if err != nil {
			return Range{}, err
		}
		if from == "" && base.Hash == tip.Hash { // as "$BASE..HEAD" with the variable unset, which must not pass
			return Range{}, fmt.Errorf("%q names no start, and so holds no commit; give one, as in origin/main..HEAD", text)
		}
		return New(ctx, repo, name, tip, []gitops.Hash{base.Hash})
	case single:
		return New(ctx, repo, name, tip, tip.Parents)
	}
	trunk, err := repo.DefaultBranch()
	if err != nil || trunk.Hash.IsZero() {
		return Range{}, cmp.Or(err, errors.New("there is no default branch to compare with; give a range, such as develop..HEAD"))
	}
	r, err := New(ctx, repo, name, tip, []gitops.Hash{trunk.Hash})
	if err == nil && r.Empty() && text != "" {
		err = fmt.Errorf("the default branch already holds %s; for the commits since then give %[1]s..HEAD, or %[1]s^! for that one commit", text)
	}
	return r, err
}

// Resolve returns the commit that a revision names. An empty one means HEAD.
func Resolve(repo *gitops.Repo, revision string) (gitops.Commit, error) {
	hash, err := repo.Resolve(cmp.Or(revision, "HEAD"))
	switch {
	case err == nil:
		return repo.ReadCommit(hash)
	case !errors.Is(err, gitops.ErrNotFound):
		return gitops.Commit{}, err
	case revision == "":
		return gitops.Commit{}, trail.ErrNoCommit
	}
	return gitops.Commit{}, fmt.Errorf("%q names no commit in this clone", revision)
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

// Staged returns what `git commit` would commit.
func Staged(ctx context.Context, repo *gitops.Repo) (Range, error) {
	tree, err := stagedTree(ctx, repo)
	if err != nil {
		return Range{}, fmt.Errorf("read the staged changes: %w", err)
	}
	return ofWork(ctx, repo, tree, "staged")
}

// Uncommitted returns the change from HEAD to the user's files.
func Uncommitted(ctx context.Context, repo *gitops.Repo, work worktree.Captured) (Range, error) {
	r, err := ofWork(ctx, repo, work.Tree, "uncommitted")
	r.Uncommitted, r.Left = true, work.Left
	return r, err
}

// ofWork returns the range that committing a tree would add.
func ofWork(ctx context.Context, repo *gitops.Repo, tree gitops.Hash, kind string) (_ Range, err error) {
	// The trailer keeps work that the user has not committed from being shared.
	trailers := gitops.Trailers{{Key: trail.SnapshotTrailer, Value: kind}}
	commit := gitops.Commit{Tree: tree, Message: gitops.Message("The "+kind+" changes", trailers)}
	if commit.Parents, err = resolveExisting(repo, "HEAD", "MERGE_HEAD"); err != nil {
		return Range{}, err
	}
	if commit, err = writeCommit(repo, commit); err != nil {
		return Range{}, err
	}
	r, err := New(ctx, repo, "the "+kind+" changes", commit, commit.Parents)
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

// resolveExisting returns the commits of those revisions that name one in this clone.
func resolveExisting(repo *gitops.Repo, revisions ...string) (commits []gitops.Hash, err error) {
	for _, revision := range revisions {
		hash, err := repo.Resolve(revision)
		if err == nil {
			commits = append(commits, hash)
		} else if !errors.Is(err, gitops.ErrNotFound) {
			return nil, fmt.Errorf("resolve %s: %w", revision, err)
		}
	}
	return commits, nil
}

// Messages quotes the commits' messages, oldest first, within limit bytes.
func (r Range) Messages(limit int) (quoted string) {
	if r.Staged {
		return ""
	}
	landed := false
	for i, commit := range r.Commits {
		// A landing's last commit speaks for the steps below it.
		if len(trail.LandedIn(commit)) > 0 {
			landed = true
		} else if landed && trail.RunOf(commit) != "" {
			continue
		}
		text := strings.TrimSpace(commit.Message)
		if trail.RunOf(commit) != "" || len(quoted)+len(text) > limit {
			text = trail.Title(text)
		}
		if len(quoted) > limit {
			return fmt.Sprintf("(%d earlier commits)\n%s", len(r.Commits)-i, strings.TrimSpace(quoted))
		}
		quoted = "> " + strings.ReplaceAll(text, "\n", "\n> ") + "\n\n" + quoted
	}
	return strings.TrimSpace(quoted)
}
