package findings

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"gitbaton/agents/source"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

const (
	// longestQuote bounds what a located finding holds of its file.
	longestQuote = 2000
	// largestFile is the largest in which a quote is looked for.
	largestFile = 32 << 20
)

// Code is the two sides of a change, as its reviewers read them.
type Code struct {
	Repo *gitops.Repo
	// Base and Tip are trees.
	Base, Tip gitops.Hash
	// Mask hides secrets, as it did in the diff.
	Mask func(string) string
}

// CodeOf returns the code that a review's run is about.
func CodeOf(run *trail.Run, mask func(string) string) (Code, error) {
	base, err := run.Repo.ReadCommit(gitops.ParseHash(run.Since))
	if err != nil {
		return Code{}, fmt.Errorf("read the base of run %s: %w", run.ID, err)
	}
	return Code{Repo: run.Repo, Base: base.Tree, Tip: run.Start.Tree, Mask: mask}, nil
}

// Lines returns a file's lines. Found is true, with no lines, for a folder and the like.
func (c Code) Lines(tree gitops.Hash, name string) (lines []string, found bool, err error) {
	entry, err := c.Repo.Lookup(tree, name)
	if err != nil || !entry.IsFile() && entry.Mode != gitops.ModeSymlink {
		return nil, entry.Exists(), err
	}
	size, err := c.Repo.Size(entry.Hash)
	if err != nil || size == 0 || size > largestFile {
		return nil, true, err
	}
	content, err := c.Repo.ReadBlob(entry.Hash)
	text := string(content)
	// Decode would also end a line at a lone CR, which git does not count.
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		text = source.Decode(content)
	}
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "?"), "\r\n", "\n")
	return strings.Split(strings.TrimSuffix(c.Mask(text), "\n"), "\n"), true, err
}

// Locate returns a finding with its true path, lines and quote. If the code has no
// such place, it returns the finding as it was, and what is wrong with it.
func (c Code) Locate(f Finding) (located Finding, wrong string, err error) {
	name := CleanPath(f.Path)
	if name == "" {
		return f, "", nil // it is about the whole change
	}
	wrong = fmt.Sprintf("there is no file %q before or after the change", f.Path)
	// A path is easily copied from a diff with its "a/" or "b/".
	for _, name := range []string{name, strings.TrimPrefix(name, "b/"), strings.TrimPrefix(name, "a/")} {
		now, inTip, tipErr := c.Lines(c.Tip, name)
		before, inBase, baseErr := c.Lines(c.Base, name)
		if err := cmp.Or(tipErr, baseErr); err != nil {
			return f, "", fmt.Errorf("read %s: %w", name, err)
		}
		if inTip || inBase {
			f.Path, f.Removed = name, inBase && (f.Removed || !inTip)
			located, wrong = locateIn(f, before, now)
			return located, wrong, nil
		}
	}
	return f, wrong, nil
}

// CleanPath returns a path that a model gave as one from the repository's root, which is "".
func CleanPath(name string) string { return strings.TrimPrefix(path.Clean("/"+name), "/") }

// locateIn finds a finding in the two versions of its file.
func locateIn(f Finding, before, now []string) (located Finding, wrong string) {
	side := map[bool][]string{true: before, false: now}
	if strings.TrimSpace(f.Quote) == "" {
		lines := side[f.Removed]
		switch {
		case f.Line <= 0 || len(lines) == 0:
			f.Line, f.EndLine, f.Quote = 0, 0, ""
			return f, ""
		case max(f.Line, f.EndLine) > len(lines):
			return f, fmt.Sprintf("%s has %d lines, and so no line %d", f.Path, len(lines), max(f.Line, f.EndLine))
		}
		return f.at(lines, span{f.Line, max(f.Line, f.EndLine)}), ""
	}
	for _, copiedFromDiff := range []bool{false, true} {
		for _, removed := range []bool{f.Removed, !f.Removed} {
			quote := f.Quote
			if copiedFromDiff {
				quote = withoutMargin(quote, removed)
			}
			spans := find(side[removed], quote)
			if len(spans) > 1 && f.Line <= 0 && !removed {
				return f, fmt.Sprintf("its quote is in %s %d times; give the line too", f.Path, len(spans))
			}
			if len(spans) == 0 {
				continue
			}
			nearest := slices.MinFunc(spans, func(a, b span) int { return a.distance(f.Line) - b.distance(f.Line) })
			if nearest.first == f.Line && f.EndLine <= len(side[removed]) {
				nearest.last = max(nearest.last, f.EndLine)
			}
			f.Removed = removed
			return f.at(side[removed], nearest), ""
		}
	}
	return f, fmt.Sprintf("its quote is not in %s, before or after the change", f.Path)
}

// span is a range of lines, counted from 1.
type span struct{ first, last int }

func (s span) distance(line int) int { return max(s.first-line, line-s.last, 0) }

// at returns the finding placed on those of a file's lines.
func (f Finding) at(lines []string, s span) Finding {
	f.Line, f.EndLine = s.first, 0
	if s.last > s.first {
		f.EndLine = s.last
	}
	whole := strings.Join(lines[s.first-1:s.last], "\n")
	if len(whole) > longestQuote && f.Quote != "" {
		whole = f.Quote
	}
	f.Quote = strings.ToValidUTF8(whole[:min(len(whole), longestQuote)], "")
	return f
}

// find returns where a quote stands in the lines, however either is indented or wrapped.
// Where it is found as whole lines, parts of other lines do not count.
func find(lines []string, quote string) []span {
	quote = strings.Join(strings.Fields(quote), " ")
	if quote == "" {
		return nil
	}
	var flat strings.Builder
	ends := make([]int, len(lines))
	for i, line := range lines {
		for word := range strings.FieldsSeq(line) {
			flat.WriteString(word + " ")
		}
		ends[i] = flat.Len()
	}
	var whole, partial []span
	for text, from := flat.String(), 0; ; {
		at := strings.Index(text[from:], quote)
		if at < 0 {
			break
		}
		start := from + at
		from = start + len(quote)
		first, _ := slices.BinarySearch(ends, start+1)
		last, _ := slices.BinarySearch(ends, from)
		if (start == 0 || first > 0 && ends[first-1] == start) && ends[last] == from+1 {
			whole = append(whole, span{first + 1, last + 1})
		} else {
			partial = append(partial, span{first + 1, last + 1})
		}
	}
	if len(whole) > 0 {
		return whole
	}
	return partial
}

// margin matches the number and the sign before a line of a diff, or the number that read shows.
var margin = source.Pattern(`^\s*(?:\d+│|(?:\d+(?:[ \t]|$))?([+-]?))`)

// withoutMargin returns the lines of a piece of a diff that one side has.
func withoutMargin(quote string, removed bool) string {
	other := map[bool]string{true: "+", false: "-"}[removed]
	var kept strings.Builder
	for line := range strings.SplitSeq(quote, "\n") {
		if match := margin().FindStringSubmatch(line); match[1] != other {
			kept.WriteString(line[len(match[0]):] + "\n")
		}
	}
	return kept.String()
}
