package gitops

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

// FileEdit is what a commit did to a text file.
type FileEdit struct {
	// Path is the file's name after the commit, or before it if it is deleted.
	Path, OldPath string
	// Old and New are its blobs, and zero where it does not exist.
	Old, New Hash
	Hunks    []Hunk
}

// Hunk replaces lines. Old and New number its first line on each side; on a side
// with no lines, that is the line which follows.
type Hunk struct {
	Old, New       int
	Removed, Added []string
}

// EachEdit calls each with the edits of every commit that changes a file which
// the globs select, in their order. It reads them all with one git. A glob that
// starts with "!" takes files out, and none at all selects every file.
func (r *Repo) EachEdit(ctx context.Context, commits []Hash, globs []string, each func(Hash, []FileEdit)) error {
	options := []string{"--root", "-p", "-U0", "--inter-hunk-context=0", "--full-index", "--src-prefix=a/", "--dst-prefix=b/"}
	return r.diffEach(ctx, commits, globs, options, func(lines *bufio.Reader) error { return readEdits(lines, each) })
}

// MergedBlobs returns the blobs that merges wrote anew, each with the blobs that
// their parents had in its place.
func (r *Repo) MergedBlobs(ctx context.Context, merges []Hash, globs []string) (map[Hash][]Hash, error) {
	merged := map[Hash][]Hash{}
	err := r.diffEach(ctx, merges, globs, []string{"-c", "--raw", "--no-abbrev"}, func(lines *bufio.Reader) error {
		return eachLine(lines, func(line string) {
			// A colon for each parent, the modes, the blobs, the statuses, a tab and the path.
			parents := len(line) - len(strings.TrimLeft(line, ":"))
			fields := strings.Fields(line)
			if parents == 0 || len(fields) < 2*parents+2 {
				return
			}
			blobs := parseHashes(strings.Join(fields[parents+1:2*parents+2], " "))
			if result := blobs[parents]; merged[result] == nil {
				merged[result] = slices.DeleteFunc(blobs[:parents], Hash.IsZero)
			}
		})
	})
	return merged, err
}

// diffEach has read consume the diffs of commits as git writes them.
func (r *Repo) diffEach(ctx context.Context, commits []Hash, globs, options []string, read func(*bufio.Reader) error) error {
	args := slices.Concat([]string{"diff-tree", "--stdin", "-r", "-M", "-l200", "--no-ext-diff", "--no-textconv", "--ignore-submodules"}, options, []string{"--"})
	for _, glob := range globs {
		if excluded, ok := strings.CutPrefix(glob, "!"); ok {
			glob = ":(exclude)" + excluded
		}
		args = append(args, glob)
	}
	from, to := io.Pipe()
	defer from.Close()
	go func() {
		to.CloseWithError(r.run(ctx, call{args: args, stdin: revisions(commits, nil), stdout: to, env: []string{"GIT_LITERAL_PATHSPECS=0"}}))
	}()
	return read(bufio.NewReaderSize(from, 64<<10))
}

func eachLine(lines *bufio.Reader, each func(string)) error {
	for {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		each(line[:len(line)-1])
	}
}

// readEdits reads patches without context, each after the name of its commit.
func readEdits(lines *bufio.Reader, each func(Hash, []FileEdit)) error {
	var commit Hash
	var files []FileEdit
	flush := func() {
		// A binary file has no hunks, and one that was only renamed keeps its blob.
		if files = slices.DeleteFunc(files, func(file FileEdit) bool { return len(file.Hunks) == 0 }); len(files) > 0 {
			each(commit, files)
		}
		files = nil
	}
	err := eachLine(lines, func(line string) {
		if strings.HasPrefix(line, "diff --git ") {
			files = append(files, FileEdit{})
		} else if next := commitNamed(line); !next.IsZero() {
			flush()
			commit = next
		} else if len(files) > 0 {
			files[len(files)-1].read(line)
		}
	})
	if err == nil {
		flush()
	}
	return err
}

func commitNamed(line string) Hash {
	if len(line) != 2*len(Hash{}) {
		return Hash{}
	}
	return ParseHash(line)
}

// read takes in the next line of the file's patch.
func (f *FileEdit) read(line string) {
	if len(f.Hunks) > 0 && line != "" && line[0] != '@' {
		switch hunk := &f.Hunks[len(f.Hunks)-1]; line[0] {
		case '-':
			hunk.Removed = append(hunk.Removed, line[1:])
		case '+':
			hunk.Added = append(hunk.Added, line[1:])
		}
		return
	}
	switch word, rest, _ := strings.Cut(line, " "); word {
	case "index":
		blobs, _, _ := strings.Cut(rest, " ")
		before, after, _ := strings.Cut(blobs, "..")
		f.Old, f.New = ParseHash(before), ParseHash(after)
	case "---":
		if name, ok := strings.CutPrefix(patchPath(rest), "a/"); ok {
			f.OldPath, f.Path = name, name
		}
	case "+++":
		if name, ok := strings.CutPrefix(patchPath(rest), "b/"); ok {
			f.Path = name
		}
	case "@@":
		before, rest, _ := strings.Cut(rest, " ")
		after, _, _ := strings.Cut(rest, " ")
		f.Hunks = append(f.Hunks, Hunk{Old: hunkStart(before), New: hunkStart(after)})
	}
}

// patchPath reads a path of a patch's header, which ends in a tab if it holds a space.
func patchPath(text string) string {
	if text = strings.TrimSuffix(text, "\t"); text == "" {
		return ""
	}
	return unquotePath(text)
}

// hunkStart reads a side of a hunk's header, such as "-12,3".
func hunkStart(side string) int {
	first, count, _ := strings.Cut(strings.TrimLeft(side, "+-"), ",")
	start, _ := strconv.Atoi(first)
	if count == "0" {
		return start + 1
	}
	return start
}
