package ranges

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"gitbaton/chains/share"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Push is what git tells the pre-push hook.
type Push struct {
	// Remote is a remote's name, or an address.
	Remote string
	// FirstRefOnly means that the pre-commit program told of the push, and it tells of one ref at most.
	FirstRefOnly bool
	// address is where the push goes, if the hook was told.
	address string
	updates []Update
	// hypothetical means that nothing is being pushed yet, so the remote is not to be asked.
	hypothetical bool
	// branches, if there are any, match the only branches that are reviewed.
	branches []string
}

// Update is one ref of a push. Local and Remote are revisions.
type Update struct{ LocalRef, Local, RemoteRef, Remote string }

// IgnoreReplacements makes every git that this process starts from now on read the
// real objects, which a push sends, and not what `git replace` shows for them.
func IgnoreReplacements() error { return os.Setenv("GIT_NO_REPLACE_OBJECTS", "1") }

// ReadPush reads the arguments and lines that git gives the pre-push hook. The pre-commit
// program keeps those to itself, and tells of the push in variables.
func ReadPush(args []string, stdin io.Reader) (Push, error) {
	if len(args) == 0 {
		args = []string{os.Getenv("PRE_COMMIT_REMOTE_NAME"), os.Getenv("PRE_COMMIT_REMOTE_URL")}
	}
	push := Push{Remote: args[0], address: cmp.Or(args[1:]...)}
	lines := bufio.NewScanner(stdin)
	for lines.Scan() {
		fields := strings.Fields(lines.Text())
		// The local ref is as the user typed it, and can hold spaces: HEAD@{1 day ago}.
		switch n := len(fields); {
		case n == 0:
		case n < 4 || !isHash(fields[n-3]) || !isHash(fields[n-1]):
			return push, fmt.Errorf("the hook was given %.80q, which is not a line of git's pre-push input", lines.Text())
		default:
			push.updates = append(push.updates, Update{strings.Join(fields[:n-3], " "), fields[n-3], fields[n-2], fields[n-1]})
		}
	}
	branch := os.Getenv("PRE_COMMIT_LOCAL_BRANCH")
	if tip := cmp.Or(os.Getenv("PRE_COMMIT_TO_REF"), branch); tip != "" && len(push.updates) == 0 {
		push.updates = []Update{{cmp.Or(branch, tip), tip, os.Getenv("PRE_COMMIT_REMOTE_BRANCH"), os.Getenv("PRE_COMMIT_FROM_REF")}}
		push.FirstRefOnly = true
	}
	return push, lines.Err()
}

func isHash(text string) bool { return len(text) == 40 && strings.Trim(text, "0123456789abcdef") == "" }

func isZero(revision string) bool { return strings.Trim(revision, "0") == "" }

// PushOfHead is the push that would send the current branch to its remote.
func PushOfHead(ctx context.Context, repo *gitops.Repo) Push {
	push := Push{updates: []Update{{LocalRef: "HEAD", Local: "HEAD"}}, hypothetical: true}
	if remote, err := repo.Remote(ctx, ""); err == nil {
		push.Remote = remote.Name
	}
	return push
}

// SendsRecords reports whether the push has runs, their shards' work or notes in it.
func (p Push) SendsRecords() bool {
	return slices.ContainsFunc(p.updates, func(u Update) bool { return !u.isCode() || u.shared() })
}

// CheckComplete fails if the hook was told of no ref, although there are commits
// that the push could hold. Git says nothing when nothing is pushed, but so
// does a hook manager that keeps git's input to itself.
func (p Push) CheckComplete(ctx context.Context, repo *gitops.Repo) error {
	if len(p.updates) > 0 {
		return nil
	}
	if others, err := p.couldSendMore(ctx, repo); err != nil || !others {
		return err
	}
	return errors.New("the hook was not told what is being pushed; pass git's stdin on to it " +
		"(in lefthook, with `use_stdin: true`), or use `git baton hooks install`")
}

// CheckNoOthers fails with a [*trail.Refusal] if the push could hold commits besides those of the one ref that the hook was told of.
func (p Push) CheckNoOthers(ctx context.Context, repo *gitops.Repo) error {
	if others, err := p.couldSendMore(ctx, repo); err != nil || !others {
		return err
	}
	return &trail.Refusal{
		Reason: "pre-commit tells the gate of only one ref of a push, and other refs here have new commits too",
		Remedy: "Run `git baton hooks install` once, so that the gate sees them all.",
	}
}

// couldSendMore reports whether a branch or a tag has commits that neither the remote nor the known updates have.
func (p Push) couldSendMore(ctx context.Context, repo *gitops.Repo) (bool, error) {
	tips, err := resolveExisting(repo, "HEAD")
	if err != nil {
		return false, err
	}
	refs, err := repo.Refs(ctx, "refs/heads", "refs/tags")
	if err != nil {
		return false, err
	}
	for _, ref := range refs {
		tips = append(tips, ref.Hash)
	}
	var told []string
	for _, u := range p.updates {
		told = append(told, u.Local)
	}
	known, err := resolveExisting(repo, told...)
	if err != nil {
		return false, err
	}
	h, err := p.unpublished(ctx, repo, tips, known...)
	return len(h.commits) > 0, err
}

// isCode is false for runs and notes, which are records and not code.
func (u Update) isCode() bool {
	return !slices.ContainsFunc([]string{trail.RunRefs, trail.StepRefs, "refs/notes/"}, func(prefix string) bool {
		return strings.HasPrefix(u.RemoteRef, prefix)
	})
}

// shared reports whether `git baton share` sends the ref, having made its own
// check for snapshots.
func (u Update) shared() bool { return share.IsSending(u.RemoteRef) }

// Ranges returns the new commits of each ref, none of them twice. It fails with
// a [*trail.Refusal] if the push would publish a snapshot of uncommitted work.
func (p Push) Ranges(ctx context.Context, repo *gitops.Repo) ([]Range, error) {
	var tips []gitops.Hash
	var all, code []Range
	for _, u := range p.updates {
		if isZero(u.Local) || u.shared() {
			continue
		}
		r, err := u.pushed(ctx, repo)
		if errors.Is(err, gitops.ErrNotFound) && r.Tag {
			continue // a tag of a blob or a tree
		} else if err != nil {
			return nil, fmt.Errorf("the pushed %s: %w", u.LocalRef, err)
		}
		tips, all = append(tips, r.Tip.Hash), append(all, r)
		if u.isCode() {
			code = append(code, r)
		}
	}
	if len(tips) == 0 {
		return nil, nil
	}
	h, err := p.unpublished(ctx, repo, tips)
	if err != nil {
		return nil, err
	}
	if err := refuseSnapshots(h.divide(all)); err != nil {
		return nil, err
	}
	ranges := h.divide(code)
	for i, r := range ranges {
		if ranges[i].Base, err = baseOf(ctx, repo, h, r.Commits); err != nil {
			return nil, err
		}
	}
	return ranges, nil
}

// Others returns the tags, runs and notes that a push sends, which may hold more than [Push.Ranges] covers.
func (p Push) Others() []Update {
	return slices.DeleteFunc(slices.Clone(p.updates), func(u Update) bool {
		return isZero(u.Local) || u.RemoteRef == "" || strings.HasPrefix(u.RemoteRef, "refs/heads/")
	})
}

// Records returns the new commits of runs and notes, beyond those of the push's ranges.
func (p Push) Records(ctx context.Context, repo *gitops.Repo, ranges []Range) ([]gitops.Commit, error) {
	var local, remote []string
	for _, u := range p.Others() {
		if !u.isCode() {
			local, remote = append(local, u.Local), append(remote, u.Remote)
		}
	}
	tips, err := resolveExisting(repo, local...)
	if err != nil || len(tips) == 0 {
		return nil, err
	}
	known, err := resolveExisting(repo, remote...)
	if err != nil {
		return nil, err
	}
	for _, r := range ranges {
		known = append(known, r.Tip.Hash)
	}
	h, err := p.unpublished(ctx, repo, tips, known...)
	return h.commits, err
}

// pushed returns a range that has only its name and its tip.
func (u Update) pushed(ctx context.Context, repo *gitops.Repo) (Range, error) {
	r := Range{Tag: strings.HasPrefix(u.RemoteRef, "refs/tags/")}
	tip, err := repo.Resolve(u.Local)
	if err != nil {
		return r, err
	}
	if r.Tip, err = repo.ReadCommit(tip); err != nil {
		return r, err
	}
	r.Name, err = nameOf(ctx, repo, u.LocalRef)
	return r, err
}

func refuseSnapshots(ranges []Range) error {
	for _, r := range ranges {
		for _, commit := range r.Commits {
			if commit.Trailers().Get(trail.SnapshotTrailer) != "" {
				return &trail.Refusal{
					Reason: fmt.Sprintf("%s reaches %.12s, a snapshot of uncommitted work, untracked files included", r.Name, commit.Hash),
					Remedy: "Land the run and push the branch, or send it on purpose with `git baton share RUN --with-snapshot`.",
				}
			}
		}
	}
	return nil
}
