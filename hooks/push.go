package hooks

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

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Push is what git tells the pre-push hook.
type Push struct {
	// Remote is a remote's name, or an address.
	Remote string
	// address is where the push goes, if the hook was told.
	address string
	updates []update
	// forecast means that nothing is being pushed yet, so the remote is not to be asked.
	forecast bool
}

// update is one ref of a push. Local and remote are revisions.
type update struct{ localRef, local, remoteRef, remote string }

// SeeAsPushed makes every git that this process starts from now on read the
// real objects, which a push sends, and not what `git replace` shows for them.
func SeeAsPushed() error { return os.Setenv("GIT_NO_REPLACE_OBJECTS", "1") }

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
			push.updates = append(push.updates, update{strings.Join(fields[:n-3], " "), fields[n-3], fields[n-2], fields[n-1]})
		}
	}
	branch := os.Getenv("PRE_COMMIT_LOCAL_BRANCH")
	if tip := cmp.Or(os.Getenv("PRE_COMMIT_TO_REF"), branch); tip != "" && len(push.updates) == 0 {
		push.updates = []update{{cmp.Or(branch, tip), tip, os.Getenv("PRE_COMMIT_REMOTE_BRANCH"), os.Getenv("PRE_COMMIT_FROM_REF")}}
	}
	return push, lines.Err()
}

func isHash(text string) bool { return len(text) == 40 && strings.Trim(text, "0123456789abcdef") == "" }

func isAbsent(revision string) bool { return strings.Trim(revision, "0") == "" }

// PushOfHead is the push that would send the current branch to its remote.
func PushOfHead(ctx context.Context, repo *gitops.Repo) Push {
	push := Push{updates: []update{{localRef: "HEAD", local: "HEAD"}}, forecast: true}
	if remote, err := repo.Remote(ctx, ""); err == nil {
		push.Remote = remote.Name
	}
	return push
}

// CheckTold fails if the hook was told of no ref, although there are commits
// that the push could hold. Git says nothing when nothing is pushed, but so
// does a hook manager that keeps git's input to itself.
func (p Push) CheckTold(ctx context.Context, repo *gitops.Repo) error {
	if len(p.updates) > 0 {
		return nil
	}
	known, err := p.published(ctx, repo)
	if err != nil {
		return err
	}
	tips, err := resolveAny(repo, "HEAD")
	if err != nil {
		return err
	}
	refs, err := repo.Refs(ctx, "refs/heads", "refs/tags")
	if err != nil {
		return err
	}
	for _, ref := range refs {
		tips = append(tips, ref.Hash)
	}
	if commits, err := repo.Log(ctx, gitops.LogQuery{Tips: tips, Not: known}); err != nil || len(commits) == 0 {
		return err
	}
	return errors.New("the hook was not told what is being pushed; pass git's stdin on to it (in lefthook, with `use_stdin: true`), or use `git baton hooks install`")
}

// reviewed is false for runs and notes, which are records and not code.
func (u update) reviewed() bool {
	return !slices.ContainsFunc([]string{trail.RunRefs, trail.StepRefs, "refs/notes/"}, func(prefix string) bool {
		return strings.HasPrefix(u.remoteRef, prefix)
	})
}

// shared reports whether `git baton share` sends the ref, having made its own
// check for snapshots.
func (u update) shared() bool {
	id := trail.ID(os.Getenv(trail.SharingVariable))
	return id.Valid() && (u.remoteRef == string(id.Ref()) || strings.HasPrefix(u.remoteRef, string(id.StepRef(""))))
}

// Ranges returns the new commits of each ref, none of them twice. It fails with
// a [*trail.Refusal] if the push would publish a snapshot of uncommitted work.
func (p Push) Ranges(ctx context.Context, repo *gitops.Repo) ([]Range, error) {
	var tips []gitops.Hash
	var all, code []Range
	for _, u := range p.updates {
		if isAbsent(u.local) || u.shared() {
			continue
		}
		r, err := u.pushed(ctx, repo)
		if errors.Is(err, gitops.ErrNotFound) && r.tag {
			continue // a tag of a blob or a tree
		} else if err != nil {
			return nil, fmt.Errorf("the pushed %s: %w", u.localRef, err)
		}
		tips, all = append(tips, r.tip.Hash), append(all, r)
		if u.reviewed() {
			code = append(code, r)
		}
	}
	if len(tips) == 0 {
		return nil, nil
	}
	known, err := p.published(ctx, repo)
	if err != nil {
		return nil, err
	}
	h, err := readHistory(ctx, repo, tips, known)
	if err != nil {
		return nil, err
	}
	if err := refuseSnapshots(h.divide(all)); err != nil {
		return nil, err
	}
	ranges := h.divide(code)
	for i, r := range ranges {
		if ranges[i].base, err = baseOf(ctx, repo, h, r.commits); err != nil {
			return nil, err
		}
	}
	return ranges, nil
}

// pushed returns a range that has only its name and its tip.
func (u update) pushed(ctx context.Context, repo *gitops.Repo) (Range, error) {
	r := Range{tag: strings.HasPrefix(u.remoteRef, "refs/tags/")}
	tip, err := repo.Resolve(u.local)
	if err != nil {
		return r, err
	}
	if r.tip, err = repo.ReadCommit(tip); err != nil {
		return r, err
	}
	r.Name, err = nameOf(ctx, repo, u.localRef)
	return r, err
}

func refuseSnapshots(ranges []Range) error {
	for _, r := range ranges {
		for _, commit := range r.commits {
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
