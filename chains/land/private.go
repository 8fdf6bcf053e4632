package land

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/secrets"
	"gitbaton/chains/commitmsg"
	"gitbaton/chains/list"
	"gitbaton/gitops"
)

// privateFile is uncommitted work of the snapshot that a landing leaves behind.
type privateFile struct {
	path string
	// untracked says that neither the run's base nor the landing has the path.
	untracked bool
	lines     []string
}

// privateFiles returns the lines that the snapshot added, less those that tree has in the same file.
func (l *landing) privateFiles(tree gitops.Hash) (files []privateFile, err error) {
	if l.run.Snapshot == "" {
		return nil, nil
	}
	changes, err := l.repo.Changes(l.base.Tree, l.snapshot.Tree)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		landed, err := l.repo.Lookup(tree, change.Path)
		if err != nil {
			return nil, err
		}
		if landed == change.New {
			continue
		}
		lines, err := l.addedLines(change.Path, change.New, change.Old, landed)
		if err != nil {
			return nil, err
		}
		files = append(files, privateFile{path: change.Path, untracked: !change.Old.Exists() && !landed.Exists(), lines: lines})
	}
	return files, nil
}

// addedLines returns the lines of a text file that none of its other versions has.
func (l *landing) addedLines(path string, file gitops.Entry, others ...gitops.Entry) (lines []string, err error) {
	blob, err := secrets.ReadBlob(l.repo, path, file)
	if err != nil || blob.Text == "" || strings.Contains(blob.Text, "\x00") {
		return nil, err
	}
	known := map[string]bool{"": true}
	for _, entry := range others {
		other, err := secrets.ReadBlob(l.repo, path, entry)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(other.Text) {
			known[strings.TrimSpace(line)] = true
		}
	}
	for line := range strings.Lines(blob.Text) {
		if line = strings.TrimSpace(line); !known[line] {
			lines = append(lines, line)
		}
	}
	return lines, nil
}

// exposedByRecord lists the private files that the run's own commits quote or name.
// A name counts because an agent that retells a file in other words mostly names it.
func (l *landing) exposedByRecord(ctx context.Context, p plan) (paths []string, err error) {
	if len(p.private) == 0 {
		return nil, nil
	}
	text, err := l.recordText(ctx, p)
	if err != nil {
		return nil, fmt.Errorf("read the record of run %s: %w", l.run.ID, err)
	}
	record := phrasesOf(text)
	if paths, err = l.quotedBy(ctx, record, p); err != nil {
		return nil, err
	}
	for _, file := range p.private {
		if file.untracked && record.names(file.path) {
			paths = append(paths, file.path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// recordText returns what only the run's own commits would bring to the branch:
// their messages, the run's folder, and code that a later step replaced.
func (l *landing) recordText(ctx context.Context, p plan) (string, error) {
	hashes, err := l.repo.Between(ctx, l.run.Tip().Hash, 0, l.rest.Origin.Hash)
	if err != nil {
		return "", err
	}
	if p.resolver.ID != "" {
		hashes = append(hashes, p.resolver.Commit.Hash)
	}
	var texts []string
	seen := map[gitops.Entry]bool{}
	for _, hash := range hashes {
		commit, err := l.repo.ReadCommit(hash)
		if err != nil {
			return "", err
		}
		parent, err := l.repo.ReadCommit(commit.Parents[0])
		if err != nil {
			return "", err
		}
		if parent.Hash == l.rest.Origin.Hash {
			parent.Tree = l.rest.Code // a redo brings back code that its parent's result no longer had
		}
		changes, err := l.repo.Changes(parent.Tree, commit.Tree)
		if err != nil {
			return "", err
		}
		texts = append(texts, commit.Message)
		for _, change := range changes {
			landed, err := l.repo.Lookup(p.tree, change.Path)
			if err != nil {
				return "", err
			}
			if landed == change.New || seen[change.New] {
				continue
			}
			seen[change.New] = true
			lines, err := l.addedLines(change.Path, change.New, landed)
			if err != nil {
				return "", err
			}
			texts = append(texts, lines...)
		}
	}
	return strings.Join(texts, "\n"), nil
}

// quotedBy lists the private files that a text quotes. A line that the branch
// will hold in any file is not private.
func (l *landing) quotedBy(ctx context.Context, text phrases, p plan) (paths []string, err error) {
	// Git reads the tree once for each line, and refuses a very long one. Beyond these limits a line counts as private.
	const mostLines, longestLine = 200, 1000
	var doubtful []string
	owners := map[string][]string{}
	for _, file := range p.private {
		for _, line := range file.lines {
			if !text.quotes(line) {
				continue
			}
			if len(doubtful) == mostLines || len(line) > longestLine {
				paths = append(paths, file.path)
				break
			}
			if owners[line] == nil {
				doubtful = append(doubtful, line)
			}
			owners[line] = append(owners[line], file.path)
		}
	}
	if len(doubtful) == 0 {
		return paths, nil
	}
	held, err := l.repo.TextsInTree(ctx, p.tree, doubtful)
	if err != nil {
		return nil, fmt.Errorf("compare the run with your uncommitted work: %w", err)
	}
	for _, line := range doubtful {
		if !held[line] {
			paths = append(paths, owners[line]...)
		}
	}
	return paths, nil
}

// withoutQuotations returns the agents' message for a landing without the
// paragraphs that quote private files. Such a subject gives way to the files' names.
func (l *landing) withoutQuotations(ctx context.Context, message string, p plan) (string, error) {
	if quoted, err := l.quotedBy(ctx, phrasesOf(message), p); err != nil || len(quoted) == 0 {
		return message, err
	}
	var kept []string
	for i, paragraph := range strings.Split(message, "\n\n") {
		quoted, err := l.quotedBy(ctx, phrasesOf(paragraph), p)
		if err != nil {
			return "", err
		}
		if len(quoted) == 0 {
			kept = append(kept, paragraph)
			continue
		}
		l.shortened = true
		if i > 0 {
			continue
		}
		changed, err := l.changedPaths(p.known, p.code)
		if err != nil {
			return "", err
		}
		change := commitmsg.Change{Title: "Record the " + l.run.Name + " run", Paths: changed}
		if len(changed) > 0 {
			change.Title = "Change " + list.UpTo(2, changed)
		}
		kept = append(kept, commitmsg.StyleOf(l.run).Message(change).Subject)
	}
	return strings.Join(kept, "\n\n"), nil
}
