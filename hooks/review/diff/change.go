// Package diff turns two commits into the text that reviewers read, and into the
// key under which their verdict is remembered.
package diff

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"gitbaton/chains/list"
	"gitbaton/gitops"
	"gitbaton/gitops/ignore"
	"gitbaton/hooks/review/diff/published"
	"gitbaton/hooks/review/policy"
	"gitbaton/hooks/store"
)

// textLimit is the most text that the changed files may hold together.
const textLimit = 256 << 20

// TooLargeRemedy tells the user what to do about a change that is too large to review.
const TooLargeRemedy = "review fewer commits at a time, or list generated files under `ignore` in .pi/baton.toml"

// Unread is a changed file that no reviewer was shown.
type Unread struct {
	Path string `json:"path"`
	Why  string `json:"why"`
}

// Change is the difference between two commits, as reviewers are given it.
type Change struct {
	Files  []*gitdiff.File
	Unread []Unread
	// Summarised are those of the files, or their folders, of which reviewers get a summary.
	Summarised []Unread
	// Unchecked are the summarised files whose new code nothing confirms.
	Unchecked []Unread
	// Advice says how what is large and unconfirmed could be checked.
	Advice []string
	// Regenerated names the summarised files that their generator has yet to confirm.
	Regenerated []string
	// Base is the tree before the change, and Paths names all that differs from it.
	Base  gitops.Hash
	Paths []string
	// Policy names the changed files that define the gate itself.
	Policy []string
	// ContentKey is the same for the same edits, wherever in their files they lie.
	ContentKey string
	// PathsKey is the same for all changes to the same files.
	PathsKey string

	// newTexts holds the files after the change, by path.
	newTexts map[string][]byte
	// notes holds, by path, what a file's diff does not show.
	notes     map[string][]string
	summaries map[*gitdiff.File]*summary
	// handEdits holds what vendored files add to their published versions.
	handEdits map[*gitdiff.File]*gitdiff.File
}

// PathsKey returns the [Change.PathsKey] of a change to these paths.
func PathsKey(paths []gitops.Change) string { return store.Digest(list.Paths(paths)...) }

// Reader reads the changes of one repository.
type Reader struct {
	Repo *gitops.Repo
	// Ignore lists, as a .gitignore does, the files that reviewers are not shown.
	Ignore []string
	// Caches, if set, finds the packages that vendored files are compared with.
	Caches func() published.Caches
	// Generate holds the commands that the caller runs to confirm [Change.Regenerated].
	Generate []string
	// No file is left unchecked if Thorough is set, and none that Risky lists.
	Thorough bool
	Risky    []string
}

// Read returns the change from base to tip.
func (r Reader) Read(ctx context.Context, base, tip gitops.Commit) (c Change, err error) {
	paths, err := r.Repo.Changes(base.Tree, tip.Tree)
	if err != nil || len(paths) == 0 {
		return c, err
	}
	policyFiles, err := policy.Read(r.Repo, base.Tree)
	if err != nil {
		return c, err
	}
	ignored, err := ignore.Compile(r.Ignore)
	if err != nil {
		return c, err
	}
	// Both trees are edited to hold only what is to be read, and then git compares them.
	before, after := gitops.Edits{}, gitops.Edits{}
	key, oldTexts, size := sha256.New(), map[string][]byte{}, 0
	c.Base, c.Paths, c.newTexts = base.Tree, list.Paths(paths), map[string][]byte{}
	c.notes, c.summaries = map[string][]string{}, map[*gitdiff.File]*summary{}
	c.handEdits = map[*gitdiff.File]*gitdiff.File{}
	for _, p := range paths {
		old, now := version{unread: "ignored"}, version{unread: "ignored"}
		isPolicy := policyFiles.AffectedBy(p.Path)
		if isPolicy {
			c.Policy = append(c.Policy, p.Path)
		}
		if isPolicy || !ignored.Match(p.Path, cmp.Or(p.New.Mode, p.Old.Mode) == gitops.ModeSubmodule) {
			if old, now, err = readVersions(r.Repo, p); err != nil {
				return c, fmt.Errorf("read %s: %w", p.Path, err)
			}
			if note := evenLineEnds(&old, &now); note != "" {
				c.notes[p.Path] = []string{note}
			}
			if old.unread != "" || now.unread != "" || old.altered || now.altered {
				fmt.Fprintf(key, "%q %v %v\n", p.Path, p.Old, p.New)
			}
		}
		size += len(old.text) + len(now.text)
		if size > textLimit {
			return c, fmt.Errorf("the changed files hold more than the limit of %d MiB of text; %s", textLimit>>20, TooLargeRemedy)
		}
		oldTexts[p.Path], c.newTexts[p.Path] = old.text, now.text
		old.unread = cmp.Or(now.unread, old.unread)
		if err := errors.Join(old.replace(r.Repo, before, p.Path, p.Old), now.replace(r.Repo, after, p.Path, p.New)); err != nil {
			return c, fmt.Errorf("store the text of %s: %w", p.Path, err)
		}
		switch {
		case now.unread != "" || old.unread != "" && !p.New.Exists():
			c.Unread = append(c.Unread, Unread{p.Path, old.unread})
		case p.New.Mode == gitops.ModeSubmodule:
			c.Unread = append(c.Unread, Unread{p.Path, "a submodule's commits"})
		}
	}
	if c.Files, err = r.compare(ctx, base.Tree, before, tip.Tree, after); err != nil {
		return c, fmt.Errorf("compare %.12s with %.12s: %w", base.Hash, tip.Hash, err)
	}
	for _, file := range c.Files {
		writeKey(key, file, oldTexts[file.OldName])
	}
	marks := &baseMarks{repo: r.Repo, tree: base.Tree, attributes: map[string][][]string{}}
	s := summariser{reader: r, change: &c, base: marks, tip: tip.Tree, oldTexts: oldTexts, spare: mostSmallEdits}
	if err := s.summarise(); err != nil {
		return c, err
	}
	c.ContentKey, c.PathsKey = fmt.Sprintf("%x", key.Sum(nil)), PathsKey(paths)
	return c, nil
}

// writeKey describes a file's edits without their line numbers. Stored verdicts depend on every byte of it.
func writeKey(key io.Writer, file *gitdiff.File, oldText []byte) {
	fmt.Fprintf(key, "%q %q %o %o %v\n", file.OldName, file.NewName, file.OldMode, file.NewMode, ordinals(oldText, file.TextFragments))
	for _, hunk := range file.TextFragments {
		fmt.Fprintf(key, "@ %q\n", hunk.Comment)
		for _, line := range hunk.Lines {
			fmt.Fprintf(key, "%s%d %s", line.Op, len(line.Line), line.Line)
		}
	}
}

// compare returns the diff of two trees, each with its edits made.
func (r Reader) compare(ctx context.Context, from gitops.Hash, before gitops.Edits, to gitops.Hash, after gitops.Edits) ([]*gitdiff.File, error) {
	from, fromErr := r.Repo.EditTree(from, before)
	to, toErr := r.Repo.EditTree(to, after)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	patch, err := r.Repo.TextPatch(ctx, from, to)
	if err != nil {
		return nil, err
	}
	files, _, err := gitdiff.Parse(strings.NewReader(patch))
	return files, err
}
