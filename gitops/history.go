package gitops

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

// MergeBase returns the best common ancestor of two commits, or zero if the
// clone has none.
func (r *Repo) MergeBase(ctx context.Context, a, b Hash) (Hash, error) {
	if a == b {
		return a, nil
	}
	base, err := r.line(ctx, "merge-base", a.String(), b.String())
	if answeredNo(err) {
		return Hash{}, nil
	}
	return ParseHash(base), err
}

// Between lists, newest first, at most limit commits (0: all) that tip
// reaches and none of bases does. Zero bases are left out.
func (r *Repo) Between(ctx context.Context, tip Hash, limit int, bases ...Hash) ([]Hash, error) {
	args := []string{"rev-list", "--topo-order", "--stdin"}
	if limit > 0 {
		args = append(args, "--max-count="+strconv.Itoa(limit))
	}
	out, err := r.git(ctx, call{args: args, stdin: revisions([]Hash{tip}, bases)})
	return parseHashes(string(out)), err
}

// revisions makes the input of `rev-list --stdin`. Zero bases are left out.
func revisions(tips, bases []Hash) *strings.Reader {
	var text strings.Builder
	for _, tip := range tips {
		text.WriteString(tip.String() + "\n")
	}
	for _, base := range bases {
		if !base.IsZero() {
			text.WriteString("^" + base.String() + "\n")
		}
	}
	return strings.NewReader(text.String())
}

func parseHashes(text string) (hashes []Hash) {
	for hash := range strings.FieldsSeq(text) {
		hashes = append(hashes, ParseHash(hash))
	}
	return hashes
}

// DefaultBranch returns the tip of the branch that work is meant for: the
// remote's HEAD, else a branch with a usual name. It is zero if there is none.
func (r *Repo) DefaultBranch() (Pointer, error) {
	for _, ref := range []Ref{
		"refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master",
		"refs/heads/main", "refs/heads/master", "refs/heads/trunk",
	} {
		if hash, err := r.ReadRef(ref); err != nil || !hash.IsZero() {
			return Pointer{Ref: ref, Hash: hash}, err
		}
	}
	return Pointer{}, nil
}

// LogQuery picks commits.
type LogQuery struct {
	// Tips reach the commits, and none of Not does.
	Tips, Not []Hash
	// Text, if set, occurs in their messages.
	Text string
	// Path, if set, is changed by them, on either side of any merge.
	Path string
}

// Log returns the commits of a query, each before its parents.
func (r *Repo) Log(ctx context.Context, q LogQuery) ([]Commit, error) {
	if len(q.Tips) == 0 {
		return nil, nil
	}
	if commits, found := r.shortLine(q); found {
		return commits, nil
	}
	const fields = 7
	args := []string{"rev-list", "--date-order", "--no-commit-header", "--encoding=UTF-8", "--format=%H%x00%T%x00%P%x00%an%x00%ae%x00%aI%x00%B%x00", "--stdin"}
	if q.Text != "" {
		args = append(args, "--fixed-strings", "--grep="+q.Text)
	}
	if q.Path != "" {
		args = append(args, "--full-history", "--", q.Path)
	}
	out, err := r.git(ctx, call{args: args, stdin: revisions(q.Tips, q.Not)})
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for f := splitZ(out); len(f) >= fields; f = f[fields:] {
		commit := Commit{Hash: ParseHash(strings.TrimSpace(f[0])), Tree: ParseHash(f[1]), Author: Person{Name: f[3], Email: f[4]}, Message: f[6]}
		commit.Parents = parseHashes(f[2])
		commit.When, _ = time.Parse(time.RFC3339, f[5]) // an imported commit can have no date
		commits = append(commits, commit)
	}
	return commits, nil
}

// shortLine answers the commonest query without a process: a few commits, none of
// them a merge, that lead straight from one commit to another.
func (r *Repo) shortLine(q LogQuery) (commits []Commit, found bool) {
	const longest = 8
	not := slices.Compact(slices.Clone(q.Not))
	if len(q.Tips) != 1 || len(not) != 1 || q.Text != "" || q.Path != "" {
		return nil, false
	}
	for at := q.Tips[0]; at != not[0]; {
		content, err := r.read(plumbing.CommitObject, at)
		if err != nil || len(commits) == longest {
			return nil, false
		}
		stored := decodeHeaded(content)
		commit, err := stored.commit(at)
		// Git converts a commit that names its encoding.
		if err != nil || len(commit.Parents) != 1 || stored.first("encoding") != "" {
			return nil, false
		}
		commits, at = append(commits, commit), commit.Parents[0]
	}
	// A shallow clone may lack the commit that the line starts from.
	_, err := r.read(plumbing.CommitObject, not[0])
	return commits, err == nil
}

// Search bounds a look through commit messages.
type Search struct {
	// From is where to start.
	From Hash
	// Not, unless zero, leaves out a commit and its ancestors.
	Not Hash
	// NotOnBranches leaves out what the local and remote branches hold.
	NotOnBranches bool
}

// TrailerValues returns the values of the lines "key: value" in the messages
// searched. They need not be in the last paragraph: a hook or a forge may have
// added another.
func (r *Repo) TrailerValues(ctx context.Context, key string, in Search) ([]string, error) {
	args := []string{"rev-list", "--ignore-missing", "--format=%B", "--fixed-strings", "--grep=" + key + ": ", in.From.String()}
	if !in.Not.IsZero() {
		args = append(args, "^"+in.Not.String())
	}
	if in.NotOnBranches {
		// A step's branch is not one of the user's.
		args = append(args, "--not", "--exclude=baton/*", "--branches", "--remotes")
	}
	out, err := r.git(ctx, call{args: append(args, "--"), config: []string{"i18n.logOutputEncoding=UTF-8"}})
	var values []string
	for line := range strings.Lines(string(out)) {
		if value, ok := strings.CutPrefix(line, key+": "); ok {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values, err
}
