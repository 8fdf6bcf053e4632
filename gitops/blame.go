package gitops

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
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
