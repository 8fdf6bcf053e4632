package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/secrets"
	"gitbaton/chains/findings"
	"gitbaton/gitops"
	"gitbaton/hooks/review/ranges"
	"gitbaton/hooks/store"
)

// scan returns a report on the secrets in each range, and after them those on
// the push's runs, notes and tags, which no reviewer reads.
func (g *Gate) scan(ctx context.Context, push ranges.Push, all []ranges.Range) (reports []Report, err error) {
	// If the chain cannot be loaded the review says so, and a secret blocks all the same.
	if g.load() == nil {
		for _, model := range g.chain.models {
			g.engine.Models.LearnKey(ctx, model) // a provider may get its key from a command
		}
	}
	all = slices.Concat(all, g.options.ScanOnly)
	records, err := push.Records(ctx, g.repo, all)
	if err != nil {
		return nil, err
	}
	if len(records) > 0 {
		all = append(slices.Clip(all), ranges.Range{Name: "the runs and notes", Base: records[0], Tip: records[0], Commits: records})
	}
	s := scanner{repo: g.repo, masker: g.engine.Models.Secrets(), warn: g.host.Warn, blocking: g.blocking}
	for _, r := range all {
		g.dismissed = g.dismissalStore.For(r.Base.Tree, r.Tip.Tree)
		found, err := s.once(ctx, r)
		if err != nil {
			return nil, err
		}
		reports = append(reports, g.secretsReport(r, found))
	}
	g.dismissed = g.dismissalStore.For(gitops.Hash{}, gitops.Hash{})
	for _, u := range push.Others() {
		commit, found, err := s.tag(u)
		if err != nil {
			return nil, fmt.Errorf("the pushed %s: %w", u.LocalRef, err)
		}
		reports = append(reports, g.secretsReport(ranges.Range{Name: u.RemoteRef, Base: commit, Tip: commit}, found))
	}
	return reports, nil
}

// secretsReport applies the policy to a range's secrets. Those that block are kept
// for `review --dismiss`, apart from the findings that reviewers are reminded of.
func (g *Gate) secretsReport(r ranges.Range, found []Finding) Report {
	report, key := g.newReport(r), "secrets in "+r.Name
	report.Findings = g.applyPolicy(found)
	if len(report.Blocking()) == 0 {
		latest.Delete(g.repo, key)
		blocks.Delete(g.repo, key) // where release 1 kept them
		return report
	}
	report.Verdict = Blocked
	if err := g.keepLatest(key, report); err != nil {
		g.host.Warn("the secrets were not put on the record, and cannot be dismissed: " + err.Error())
	}
	return report
}

// scanner finds the secrets that commits and tags add.
type scanner struct {
	repo     *gitops.Repo
	masker   *secrets.Masker
	warn     func(string)
	blocking func([]Finding) []Finding
	// skipped counts the files that were too large to scan.
	skipped int
}

// commits returns the secrets that a range's commits add, whether or not its tip still has them.
func (s *scanner) commits(ctx context.Context, r ranges.Range) (found []Finding, err error) {
	trees := map[gitops.Hash]gitops.Hash{} // so that no commit is read again as a parent
	for _, commit := range slices.Backward(r.Commits) {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		trees[commit.Hash] = commit.Tree
		var parents []gitops.Hash
		for _, hash := range commit.Parents {
			if trees[hash].IsZero() {
				parent, err := s.repo.ReadCommit(hash)
				if err != nil {
					return nil, fmt.Errorf("scan %.12s for secrets: %w", commit.Hash, err)
				}
				trees[hash] = parent.Tree
			}
			parents = append(parents, trees[hash])
		}
		from := commitOrigin(commit, r)
		inFiles, err := s.tree(commit.Tree, parents, from)
		if err != nil {
			return nil, fmt.Errorf("scan %.12s for secrets: %w", commit.Hash, err)
		}
		found = append(append(found, inFiles...), s.text(commit.Message, ".", "the message of ", from)...)
	}
	return found, nil
}

// tag scans the messages of annotated tags, and a tagged tree or blob. It returns the tagged commit's hash too.
func (s *scanner) tag(u ranges.Update) (commit gitops.Commit, found []Finding, err error) {
	peeled, err := s.repo.Peel(u.Local)
	if err != nil {
		return commit, nil, err
	}
	commit.Hash = peeled.Commit
	from := origin{name: "tag " + strings.TrimPrefix(u.RemoteRef, "refs/tags/"), remedy: "Make the tag again without it, with `git tag --force`."}
	for _, tag := range peeled.Tags {
		from.hash = tag.Hash.String()
		found = append(found, s.text(tag.Message, ".", "the message of ", from)...)
	}
	tree := peeled.Tree
	if !peeled.Blob.IsZero() {
		tree, err = s.repo.EditTree(gitops.EmptyTree(), gitops.Edits{"blob": {Mode: gitops.ModeFile, Hash: peeled.Blob}})
	}
	if err != nil || tree.IsZero() {
		return commit, found, err
	}
	inFiles, err := s.tree(tree, nil, from)
	return commit, append(found, inFiles...), err
}

// tree scans the files in which a tree differs from all of its parents,
// which of a merge are its own changes.
func (s *scanner) tree(tree gitops.Hash, parents []gitops.Hash, from origin) (found []Finding, err error) {
	if len(parents) == 0 {
		parents = []gitops.Hash{gitops.EmptyTree()}
	}
	var all, own []gitops.Change
	differs := map[string]int{}
	for _, parent := range parents {
		changes, err := s.repo.Changes(parent, tree)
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
	baseline := s.masker.Baseline(s.repo, all)
	for _, change := range own {
		blob, err := secrets.ReadBlob(s.repo, change.Path, change.New)
		if err != nil {
			return nil, err
		}
		name := s.masker.Mask(change.Path)
		if blob.TooLarge {
			s.skipped++
			s.warn(fmt.Sprintf("%s in %s is larger than %d MiB, and was not scanned for secrets", name, from.name, secrets.LargestFile>>20))
		}
		added, err := baseline.Added(blob.File)
		if err != nil {
			return nil, err
		}
		for i, line := range secrets.Lines(blob.Text, added) {
			finding := from.finding(added[i], blob.Text, name, line, "")
			found = append(found, finding)
			// A dismissed secret reaches reviewers in a diff, where the scanner might not know it again.
			if len(s.blocking([]Finding{finding})) == 0 {
				s.masker.Hide(added[i].Values(blob.Text)...)
			}
		}
		if !change.Old.Exists() && name != change.Path {
			found = append(found, s.text(change.Path, name, "a file's name in ", from)...)
		}
	}
	return found, nil
}

// text scans what is not a file's content.
func (s *scanner) text(text, path, part string, from origin) (found []Finding) {
	for _, secret := range s.masker.Find("", text) {
		if !secret.Allowed {
			found = append(found, from.finding(secret, text, path, 0, part))
		}
	}
	return found
}

// origin is the commit or tag that adds a secret.
type origin struct {
	// hash is empty for staged changes.
	hash, name, remedy string
}

func commitOrigin(commit gitops.Commit, r ranges.Range) origin {
	if r.Uncommitted {
		return origin{name: r.Name, remedy: "Take it out of the file."}
	} else if r.Staged {
		return origin{name: r.Name, remedy: "Take it out of the file, and `git add` that again."}
	}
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
		ID: store.Digest("secret", path, s.Fingerprint(text))[:8], Rule: s.Rule, Commit: o.hash,
		Finding: findings.Finding{
			Severity: "critical", Path: path, Line: line, Title: what + " is in " + part + o.name,
			Detail: o.remedy + "\nIf it has ever left this machine, revoke it.",
		},
	}
}
