package hooks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gitbaton/gitops"
)

// BeyondBranches reports whether a push may send more than [Push.Ranges] covers.
func (p Push) BeyondBranches() bool { return len(p.others()) > 0 }

// others returns the tags, runs and notes that a push sends.
func (p Push) others() []update {
	return slices.DeleteFunc(slices.Clone(p.updates), func(u update) bool {
		return isAbsent(u.local) || u.remoteRef == "" || strings.HasPrefix(u.remoteRef, "refs/heads/")
	})
}

// ScanPush looks for secrets in all that a push sends, before any of its ranges
// is reviewed. It returns a report for each ref that a secret blocks.
func (g *Gate) ScanPush(ctx context.Context, p Push, ranges []Range) (blocked []Report, err error) {
	judge := func(name string, base, tip gitops.Hash, found []Finding) {
		report := g.newReport(name, base, tip)
		if g.secretReport(&report, found); report.Verdict == Blocked {
			blocked = append(blocked, report)
		}
	}
	for _, r := range ranges {
		found, err := g.scanRange(ctx, r)
		if err != nil {
			return nil, err
		}
		judge(r.Name, r.base.Hash, r.tip.Hash, found)
	}
	records, err := p.recordCommits(ctx, g.Engine.Repo, ranges)
	if err != nil {
		return nil, err
	}
	found, err := g.scanRange(ctx, Range{commits: records})
	if err != nil {
		return nil, err
	}
	if len(found) > 0 {
		judge("the runs and notes", records[0].Hash, records[0].Hash, found)
	}
	for _, u := range p.others() {
		peeled, err := g.Engine.Repo.Peel(u.local)
		if err != nil {
			return nil, fmt.Errorf("the pushed %s: %w", u.localRef, err)
		}
		found, err := g.scanTag(u, peeled)
		if err != nil {
			return nil, err
		}
		judge(u.remoteRef, peeled.Commit, peeled.Commit, found)
	}
	return blocked, nil
}

// recordCommits returns the new commits of runs and notes, which no reviewer reads.
func (p Push) recordCommits(ctx context.Context, repo *gitops.Repo, ranges []Range) ([]gitops.Commit, error) {
	var local, remote []string
	for _, u := range p.others() {
		if !u.reviewed() {
			local, remote = append(local, u.local), append(remote, u.remote)
		}
	}
	if len(local) == 0 {
		return nil, nil
	}
	tips, err := resolveAny(repo, local...)
	if err != nil {
		return nil, err
	}
	there, err := resolveAny(repo, remote...)
	if err != nil {
		return nil, err
	}
	known, err := p.published(ctx, repo)
	if err != nil {
		return nil, err
	}
	for _, r := range ranges {
		known = append(known, r.tip.Hash)
	}
	return repo.Log(ctx, gitops.LogQuery{Tips: tips, Not: append(known, there...)})
}

// scanTag scans the messages of annotated tags, and a tagged tree or blob.
func (g *Gate) scanTag(u update, peeled gitops.Peeled) (found []Finding, err error) {
	repo := g.Engine.Repo
	from := origin{name: "tag " + strings.TrimPrefix(u.remoteRef, "refs/tags/"), remedy: "Make the tag again without it, with `git tag --force`."}
	for _, tag := range peeled.Tags {
		from.hash = tag.Hash.String()
		found = append(found, g.scanText(tag.Message, ".", "the message of ", from)...)
	}
	tree := peeled.Tree
	if !peeled.Blob.IsZero() {
		tree, err = repo.EditTree(gitops.EmptyTree(), gitops.Edits{"blob": {Mode: gitops.ModeFile, Hash: peeled.Blob}})
	}
	if err != nil || tree.IsZero() {
		return found, err
	}
	inFiles, err := g.scanTree(tree, nil, from)
	return append(found, inFiles...), err
}

// newReport returns a report with no verdict yet. A zero hash is left empty.
func (g *Gate) newReport(name string, base, tip gitops.Hash) Report {
	report := Report{Name: name, FailOn: g.Policy.FailOn, Findings: []Finding{}, NotReviewed: []Unread{}, PolicyChanged: []string{}}
	if !tip.IsZero() {
		report.Base, report.Commit = base.String(), tip.String()
	}
	return report
}
