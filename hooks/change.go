package hooks

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"gitbaton/gitops"
	"gitbaton/gitops/ignore"
)

// textLimit is the most text that the changed files may hold together.
const textLimit = 256 << 20

// Unread is a changed file that no reviewer was shown.
type Unread struct {
	Path string `json:"path"`
	Why  string `json:"why"`
}

// change is the difference between two commits, as reviewers are given it.
type change struct {
	files  []*gitdiff.File
	unread []Unread
	// policy names the changed files that define the gate itself.
	policy []string
	// content is the same for the same edits, wherever in their files they lie.
	content string
	// outline is the same for all changes to the same files.
	outline string
}

func outlineOf(paths []gitops.Change) string {
	names := make([]string, len(paths))
	for i, p := range paths {
		names[i] = p.Path
	}
	return digest(names...)
}

func (g *Gate) change(ctx context.Context, base, tip gitops.Commit) (c change, err error) {
	repo := g.Engine.Repo
	paths, err := repo.Changes(base.Tree, tip.Tree)
	if err != nil || len(paths) == 0 {
		return c, err
	}
	linked, err := linkedPolicy(repo, base.Tree)
	if err != nil {
		return c, err
	}
	ignored, err := ignore.Compile(g.Policy.Ignore)
	if err != nil {
		return c, err
	}
	// Both trees are made into what is to be read before git compares them.
	sum, before, after, size := sha256.New(), gitops.Edits{}, gitops.Edits{}, 0
	oldTexts := map[string][]byte{}
	for _, p := range paths {
		old, now := version{unread: "ignored"}, version{unread: "ignored"}
		defines := definesGate(p.Path) || linked[p.Path]
		if defines {
			c.policy = append(c.policy, p.Path)
		}
		if defines || !ignored.Match(p.Path, cmp.Or(p.New.Mode, p.Old.Mode) == gitops.ModeSubmodule) {
			if old, err = readVersion(repo, p.Old, false); err != nil {
				return c, err
			}
			if now, err = readVersion(repo, p.New, len(old.text) > 0); err != nil {
				return c, err
			}
			if old.unread != "" || now.unread != "" || old.altered || now.altered {
				fmt.Fprintf(sum, "%q %v %v\n", p.Path, p.Old, p.New)
			}
		}
		if size += len(old.text) + len(now.text); size > textLimit {
			return c, fmt.Errorf("the changed files hold more than the limit of %d MiB of text; %s", textLimit>>20, tooLargeRemedy)
		}
		old.unread = cmp.Or(now.unread, old.unread)
		if err := errors.Join(show(repo, before, p.Path, p.Old, old), show(repo, after, p.Path, p.New, now)); err != nil {
			return c, err
		}
		switch oldTexts[p.Path] = old.text; {
		case now.unread != "" || old.unread != "" && !p.New.Exists():
			c.unread = append(c.unread, Unread{p.Path, old.unread})
		case p.New.Mode == gitops.ModeSubmodule:
			c.unread = append(c.unread, Unread{p.Path, "a submodule's commits"})
		}
	}
	if c.files, err = g.patchOf(ctx, base.Tree, before, tip.Tree, after); err != nil {
		return c, err
	}
	for _, file := range c.files {
		fmt.Fprintf(sum, "%q %q %o %o %v\n", file.OldName, file.NewName, file.OldMode, file.NewMode, ordinals(oldTexts[file.OldName], file.TextFragments))
		for _, hunk := range file.TextFragments {
			fmt.Fprintf(sum, "@ %q\n", hunk.Comment)
			for _, line := range hunk.Lines {
				fmt.Fprintf(sum, "%s%d %s", line.Op, len(line.Line), line.Line)
			}
		}
	}
	c.content, c.outline = fmt.Sprintf("%x", sum.Sum(nil)), outlineOf(paths)
	return c, nil
}

// show adds the edit, if one is needed, that turns an entry into its version.
func show(repo *gitops.Repo, edits gitops.Edits, name string, entry gitops.Entry, v version) (err error) {
	switch {
	case v.unread != "" && entry.Exists():
		edits[name] = gitops.Entry{}
	case v.altered:
		entry.Hash, err = repo.WriteBlob(v.text)
		edits[name] = entry
	}
	return err
}

func (g *Gate) patchOf(ctx context.Context, from gitops.Hash, before gitops.Edits, to gitops.Hash, after gitops.Edits) (files []*gitdiff.File, err error) {
	if from, err = g.Engine.Repo.EditTree(from, before); err != nil {
		return nil, err
	}
	if to, err = g.Engine.Repo.EditTree(to, after); err != nil {
		return nil, err
	}
	patch, err := g.patcher.Patch(ctx, from, to)
	if err != nil {
		return nil, err
	}
	files, _, err = gitdiff.Parse(strings.NewReader(patch))
	return files, err
}
