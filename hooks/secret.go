package hooks

import (
	"context"
	"fmt"
	"slices"

	"gitbaton/agents/secrets"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// IsSecret reports whether the scanner made the finding, and not a reviewer.
func (f Finding) IsSecret() bool { return f.Rule != "" }

// scanRange returns the secrets that a range's commits add, whether or not its
// tip still has them. It reads through the repository's one cat-file process.
func (g *Gate) scanRange(ctx context.Context, r Range) (found []Finding, err error) {
	if g.scanned == nil {
		g.scanned = map[gitops.Hash][]Finding{}
		g.learnKeys(ctx)
	}
	trees := map[gitops.Hash]gitops.Hash{}
	for _, commit := range slices.Backward(r.commits) {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		trees[commit.Hash] = commit.Tree
		if _, done := g.scanned[commit.Hash]; !done {
			added, err := g.scanCommit(commit, trees, r.Staged)
			if err != nil {
				return nil, fmt.Errorf("scan %.12s for secrets: %w", commit.Hash, err)
			}
			g.scanned[commit.Hash] = added
		}
		found = append(found, g.scanned[commit.Hash]...)
	}
	return found, nil
}

// learnKeys makes the keys that the reviewers' providers get from commands known to the scan.
func (g *Gate) learnKeys(ctx context.Context) {
	if g.Check() != nil {
		return // the review reports that, and a secret blocks all the same
	}
	for _, model := range g.panel.models {
		g.Engine.Models.LearnKey(ctx, model)
	}
}

// scanCommit takes the trees of parents from trees, as far as it has them.
func (g *Gate) scanCommit(commit gitops.Commit, trees map[gitops.Hash]gitops.Hash, staged bool) ([]Finding, error) {
	var parents []gitops.Hash
	for _, hash := range commit.Parents {
		if trees[hash].IsZero() {
			parent, err := g.Engine.Repo.ReadCommit(hash)
			if err != nil {
				return nil, err
			}
			trees[hash] = parent.Tree
		}
		parents = append(parents, trees[hash])
	}
	if staged {
		return g.scanTree(commit.Tree, parents, origin{name: "the staged changes", remedy: "Take it out of the file, and `git add` that again."})
	}
	from := commitOrigin(commit)
	found, err := g.scanTree(commit.Tree, parents, from)
	return append(found, g.scanText(commit.Message, ".", "the message of ", from)...), err
}

// scanTree scans the files in which a tree differs from all of its parents,
// which of a merge are its own changes.
func (g *Gate) scanTree(tree gitops.Hash, parents []gitops.Hash, from origin) (found []Finding, err error) {
	repo := g.Engine.Repo
	if len(parents) == 0 {
		parents = []gitops.Hash{gitops.EmptyTree()}
	}
	var all, own []gitops.Change
	differs := map[string]int{}
	for _, parent := range parents {
		changes, err := repo.Changes(parent, tree)
		if err != nil {
			return nil, err
		}
		all = append(all, changes...)
		for _, change := range changes {
			differs[change.Path]++
			if differs[change.Path] == len(parents) && change.New.Exists() {
				own = append(own, change)
			}
		}
	}
	baseline := g.Engine.Models.Secrets().Baseline(repo, all)
	for _, change := range own {
		blob, err := secrets.ReadBlob(repo, change.Path, change.New)
		if err != nil {
			return nil, err
		}
		name := g.Engine.Models.Mask(change.Path)
		if blob.TooLarge {
			g.Warn(fmt.Sprintf("%s in %s is larger than %d MiB, and was not scanned for secrets", name, from.name, secrets.LargestFile>>20))
		}
		added, err := baseline.Added(blob.File)
		if err != nil {
			return nil, err
		}
		for i, line := range secrets.Lines(blob.Text, added) {
			finding := from.finding(added[i], blob.Text, name, line, "")
			found = append(found, finding)
			// Reviewers get a dismissed secret in a diff, out of its context.
			if len(blocking(g.weigh([]Finding{finding}))) == 0 {
				g.Engine.Models.Secrets().Hide(added[i].Values(blob.Text)...)
			}
		}
		if !change.Old.Exists() && name != change.Path {
			found = append(found, g.scanText(change.Path, name, "a file's name in ", from)...)
		}
	}
	return found, nil
}

// scanText scans what is not a file's content.
func (g *Gate) scanText(text, path, part string, from origin) (found []Finding) {
	for _, s := range g.Engine.Models.Secrets().Find("", text) {
		if !s.Allowed {
			found = append(found, from.finding(s, text, path, 0, part))
		}
	}
	return found
}

// origin is the commit or tag that adds a secret.
type origin struct {
	// hash is empty for staged changes.
	hash, name, remedy string
}

func commitOrigin(commit gitops.Commit) origin {
	start := fmt.Sprintf("%.12s^", commit.Hash)
	switch len(commit.Parents) {
	case 0:
		start = "--root"
	case 1:
	default:
		start = "--rebase-merges " + start
	}
	return origin{
		hash: commit.Hash.String(), name: fmt.Sprintf("commit %.12s", commit.Hash),
		remedy: fmt.Sprintf("A push sends this commit even if a later one removes the secret. To take it out of history, run\n"+
			"`git rebase -i %s`, mark %.7s as edit, remove the secret, then `git commit -a --amend` and `git rebase --continue`.", start, commit.Hash),
	}
}

// finding holds no text from around the secret, since that could be more of it.
// Its id leaves out the commit and the line, so a dismissal outlives a rebase.
func (o origin) finding(s secrets.Secret, text, path string, line int, part string) Finding {
	what := "A secret (" + s.Rule + ")"
	if s.Rule == secrets.KnownKey {
		what = "One of your live keys"
	}
	return Finding{
		ID: digest("secret", path, s.Fingerprint(text))[:8], Rule: s.Rule, Commit: o.hash,
		Finding: trail.Finding{
			Severity: "critical", Path: path, Line: line, Title: what + " is in " + part + o.name,
			Detail: o.remedy + "\nIf it has ever left this machine, revoke it.",
		},
	}
}

// secretReport weighs the secrets found under a name. Those that block are
// kept for `review --dismiss`, apart from the findings that reviewers are reminded of.
func (g *Gate) secretReport(report *Report, found []Finding) {
	found = g.weigh(found)
	report.Findings = append(report.Findings, found...)
	key, stopped := "secrets in "+report.Name, block{Commit: report.Commit, Findings: blocking(found)}
	if len(stopped.Findings) == 0 {
		g.store().forget(blocks, key)
		return
	}
	report.Verdict = Blocked
	if stopped.Findings[0].Commit == "" {
		stopped.Commit = "" // staged changes have no commit to note a dismissal on
	}
	if err := save(g.store(), blocks, key, stopped); err != nil {
		g.Warn("the secrets were not put on the record, and cannot be dismissed: " + err.Error())
	}
}

// reviewUnlessSecret scans a range, and reviews it only if no secret blocks.
// The report lists the dismissed secrets after the reviewers' findings.
func (g *Gate) reviewUnlessSecret(ctx context.Context, r Range, report *Report) error {
	found, err := g.scanRange(ctx, r)
	if err != nil {
		return err
	}
	if len(blocking(g.weigh(found))) == 0 {
		err = g.review(ctx, r, report)
	}
	g.secretReport(report, found)
	return err
}

// Fixable is false if a secret blocks: no further commit takes that out of history.
func (r Report) Fixable() bool { return !slices.ContainsFunc(blocking(r.Findings), Finding.IsSecret) }
