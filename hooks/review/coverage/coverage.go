// Package coverage says which commits have had a verdict. The gate notes the
// content of what it has judged, and commits are known again by theirs.
package coverage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/review/ranges"
)

// Status is what is known of a commit's content.
type Status string

// The statuses. Nothing means that the commit has no change of its own to review,
// and PassedInPart that it adds code which was neither read nor checked.
const (
	Passed       Status = "passed"
	PassedInPart Status = "passed in part"
	Blocked      Status = "blocked"
	Nothing      Status = "nothing"
	Unreviewed   Status = "unreviewed"
)

// A note's line is "Content passed: KEY", and then "of KEY KEY..." if the change had several commits.
const linePrefix = "Content "

const unreadPrefix = "Not reviewed: "

// UnreadLine returns the line of a note for a file that no review reads, such as a binary one.
func UnreadLine(path, why string) string { return fmt.Sprintf("%s%s (%s)", unreadPrefix, path, why) }

// Key names what a range changes. It is empty if nothing but dismissals changed.
func Key(repo *gitops.Repo, r ranges.Range) (string, error) {
	return keyOf(repo, r.Base.Tree, r.Tip.Tree)
}

// Lines returns the lines that the tip's note needs to record a verdict on a range. If
// the range ends a branch whose start has passed, they cover that branch too, for
// when it is squashed. key gives the range's [Key].
func Lines(ctx context.Context, repo *gitops.Repo, r ranges.Range, key func() (string, error), status Status) ([]string, error) {
	whole, err := key()
	if err != nil {
		return nil, err
	}
	note, err := repo.Note(trail.NotesRef, r.Tip.Hash)
	if err != nil || whole != "" && strings.Contains(note, line(status, whole)) {
		return nil, err
	}
	var parts, lines []string
	for i := 0; i < len(r.Commits) && len(r.Commits) > 1; i++ {
		key, err := keyOfCommit(repo, r.Commits[i])
		if err != nil {
			return nil, err
		}
		if key != "" && key != whole {
			parts = append(parts, key)
		}
	}
	if len(parts) > 0 {
		lines = append(lines, line(status, cmp.Or(whole, "-"))+" of "+strings.Join(parts, " "))
	} else if whole != "" {
		lines = append(lines, line(status, whole))
	}
	if status != Passed || r.Tag {
		return lines, nil
	}
	branch, err := keyOfBranch(ctx, repo, r)
	if branch != "" {
		lines = append(lines, line(status, branch))
	}
	return lines, err
}

func line(status Status, key string) string { return fmt.Sprintf("%s%s: %s", linePrefix, status, key) }

// keyOfBranch returns the key of the branch that a range is the end of, or "" unless all before the range has passed.
func keyOfBranch(ctx context.Context, repo *gitops.Repo, r ranges.Range) (string, error) {
	trunk, err := repo.DefaultBranch()
	if err != nil || trunk.Hash.IsZero() || trunk.Hash == r.Base.Hash {
		return "", err
	}
	// Without a merge the range follows its base alone, whose note may spare a walk through the history.
	if !slices.ContainsFunc(r.Commits, func(c gitops.Commit) bool { return len(c.Parents) > 1 }) {
		if note, err := repo.Note(trail.NotesRef, r.Base.Hash); err != nil || note == "" {
			return "", err
		}
	}
	branch, err := ranges.New(ctx, repo, r.Name, r.Tip, []gitops.Hash{trunk.Hash})
	if err != nil {
		return "", err
	}
	reviewed := map[gitops.Hash]bool{}
	for _, commit := range r.Commits {
		reviewed[commit.Hash] = true
	}
	earlier := slices.DeleteFunc(branch.Commits, func(c gitops.Commit) bool { return reviewed[c.Hash] })
	if len(earlier) == 0 {
		return "", nil
	}
	note, err := repo.Note(trail.NotesRef, earlier[0].Hash)
	if err != nil || note == "" {
		return "", err
	}
	start, err := ranges.New(ctx, repo, r.Name, earlier[0], []gitops.Hash{trunk.Hash})
	if err != nil || len(start.Commits) != len(earlier) {
		return "", err
	}
	key, err := keyOf(repo, start.Base.Tree, start.Tip.Tree)
	if err != nil || !strings.Contains(note, line(Passed, cmp.Or(key, "-"))) {
		return "", err
	}
	return keyOf(repo, branch.Base.Tree, branch.Tip.Tree)
}

// Commit is how one commit stands.
type Commit struct {
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
	Status  Status `json:"status"`
	// ReviewedAt is the commit whose note has the verdict. This clone may lack it.
	ReviewedAt string `json:"reviewedAt,omitempty"`
	// WithOthers means that the verdict was on the sum of this commit and others.
	WithOthers bool `json:"withOthers,omitempty"`
	// NotReviewed counts the files of that verdict that no review reads, such as binary ones.
	NotReviewed int `json:"notReviewed,omitempty"`
}

// Report is the commits of a range, newest first, as --json prints it.
type Report struct {
	Commits []Commit `json:"commits"`
	// Lacking counts those that have not passed, and have something to review.
	Lacking int `json:"lacking"`
	// NoNotes means that this clone has no review notes at all.
	NoNotes bool `json:"noNotes"`
}

// Of looks each commit of a range up in the notes.
func Of(ctx context.Context, repo *gitops.Repo, r ranges.Range) (Report, error) {
	known, err := readNotes(repo)
	if err != nil {
		return Report{}, fmt.Errorf("read the review notes: %w", err)
	}
	report := Report{Commits: []Commit{}, NoNotes: len(known) == 0}
	for _, commit := range r.Commits {
		if err := context.Cause(ctx); err != nil {
			return report, err
		}
		key, err := ownChange(ctx, repo, commit)
		if err != nil {
			return report, fmt.Errorf("read commit %.12s: %w", commit.Hash, err)
		}
		found := cmp.Or(known[key], known[commit.Hash.String()], Commit{Status: Unreviewed})
		if key == "" {
			found = Commit{Status: Nothing}
		} else if found.Status != Passed {
			report.Lacking++
		}
		found.Commit, found.Subject = commit.Hash.String(), commit.Subject()
		report.Commits = append(report.Commits, found)
	}
	return report, nil
}

// verdicts holds what the notes say, by a change's key. A merge is known by its hash,
// and so is the commit of a note of release 1, which has no keys.
type verdicts map[string]Commit

// add keeps the best that is known: a change that was blocked may have passed since.
func (v verdicts) add(key string, said Commit) {
	old, known := v[key]
	if !known || said.Status == Passed && (old.Status != Passed || old.WithOthers) || said.Status == PassedInPart && old.Status == Blocked {
		v[key] = said
	}
}

func readNotes(repo *gitops.Repo) (verdicts, error) {
	known := verdicts{}
	tip, err := repo.ReadRef(trail.NotesRef)
	if err != nil || tip.IsZero() {
		return known, err
	}
	notes, err := repo.ReadCommit(tip)
	if err != nil {
		return nil, err
	}
	files, err := repo.Changes(gitops.Hash{}, notes.Tree)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		note, err := repo.ReadBlob(file.New.Hash)
		if err != nil {
			return nil, err
		}
		// Git splits a note's name into folders as their number grows.
		known.read(strings.ReplaceAll(file.Path, "/", ""), string(note))
	}
	return known, nil
}

func (v verdicts) read(commit, note string) {
	unread := strings.Count("\n"+note, "\n"+unreadPrefix)
	for text := range strings.Lines(note) {
		for _, status := range []Status{Passed, PassedInPart, Blocked} {
			if rest, found := strings.CutPrefix(text, line(status, "")); found {
				for i, key := range strings.Fields(rest) {
					v.add(key, Commit{Status: status, ReviewedAt: commit, WithOthers: i > 0, NotReviewed: unread})
				}
			}
		}
	}
	for _, status := range []Status{Passed, Blocked} {
		if !strings.Contains("\n"+note, "\n"+linePrefix) && strings.Contains("\n"+note, "\nReview "+string(status)+":") {
			v.add(commit, Commit{Status: status, ReviewedAt: commit, NotReviewed: unread})
		}
	}
}
