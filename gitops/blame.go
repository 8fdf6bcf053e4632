package gitops

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Blamed is where a line comes from.
type Blamed struct {
	// Commit wrote it, and is zero if it is not committed.
	Commit Hash
	// Path and Line are its place in that commit.
	Path string
	Line int
	Text string
	// Boundary means that git saw no parent of Commit.
	Boundary bool
}

// BlameLine finds who wrote a line of a file of a commit, or of the checkout
// if at is zero.
func (r *Repo) BlameLine(ctx context.Context, at Hash, path string, line int) (Blamed, error) {
	ignored, err := r.ignoreRevsFiles(ctx)
	if err != nil {
		return Blamed{}, err
	}
	args := []string{"blame", "--porcelain", fmt.Sprintf("-L%d,%d", line, line), "--no-ignore-revs-file"}
	for _, file := range ignored {
		args = append(args, "--ignore-revs-file="+file)
	}
	if !at.IsZero() {
		args = append(args, at.String())
	}
	// Quoted in full, a path is a Go string literal.
	out, err := r.git(ctx, call{args: append(args, "--", path), config: []string{"core.quotePath=true", "blame.showRoot=false"}})
	if err != nil {
		return Blamed{}, err
	}
	var blamed Blamed
	var commit string
	if _, err := fmt.Sscan(string(out), &commit, &blamed.Line); err != nil {
		return blamed, fmt.Errorf("git blame: cannot read its answer: %w", err)
	}
	blamed.Commit = ParseHash(commit)
	for line := range strings.SplitSeq(string(out), "\n") {
		if name, ok := strings.CutPrefix(line, "filename "); ok {
			blamed.Path = unquotePath(name)
		} else if text, ok := strings.CutPrefix(line, "\t"); ok {
			blamed.Text = strings.TrimSuffix(text, "\r")
		} else if line == "boundary" {
			blamed.Boundary = true
		}
	}
	return blamed, nil
}

// ignoreRevsFiles returns those of blame.ignoreRevsFile that exist. People set
// it for all their repositories, and git fails in any that lacks the file.
func (r *Repo) ignoreRevsFiles(ctx context.Context) (files []string, err error) {
	out, err := r.git(ctx, call{args: []string{"config", "-z", "--type=path", "--get-all", "blame.ignoreRevsFile"}})
	if err != nil && !answeredNo(err) {
		return nil, err
	}
	for _, file := range splitZ(out) {
		if file == "" { // an empty value resets the list
			files = nil
			continue
		}
		if !filepath.IsAbs(file) {
			file = filepath.Join(r.Dir, file)
		}
		if _, err := os.Stat(file); err == nil {
			files = append(files, file)
		}
	}
	return files, nil
}

// Span is the lines of a file, from First to Last, that one commit wrote.
type Span struct {
	Commit      Hash
	First, Last int
}

// Authorship says, in order, which commits after since wrote the lines of a
// file of head. Older lines are left out.
func (r *Repo) Authorship(ctx context.Context, since, head Hash, path string) ([]Span, error) {
	// --no-ignore-revs-file: the file that the user's config names may not exist.
	out, err := r.git(ctx, call{args: []string{
		"blame", "--incremental", "--root", "--no-textconv", "--no-ignore-revs-file", since.String() + ".." + head.String(), "--", path,
	}})
	var spans []Span
	older := map[Hash]bool{}
	for line := range strings.Lines(string(out)) {
		name, numbers, _ := strings.Cut(line, " ")
		if commit := ParseHash(name); !commit.IsZero() {
			var original, first, count int
			if _, err := fmt.Sscan(numbers, &original, &first, &count); err != nil {
				return nil, fmt.Errorf("git blame: cannot read %q", line)
			}
			spans = append(spans, Span{commit, first, first + count - 1})
		} else if line == "boundary\n" {
			older[spans[len(spans)-1].Commit] = true
		}
	}
	slices.SortFunc(spans, func(a, b Span) int { return a.First - b.First })
	return slices.DeleteFunc(spans, func(s Span) bool { return older[s.Commit] }), err
}
