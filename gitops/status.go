package gitops

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// IndexEntry is a tracked path.
type IndexEntry struct {
	Entry
	Path string
}

// Status is how a checkout's files differ from an index.
type Status struct {
	Modified   []IndexEntry // changed, gone or unmerged; no submodules
	Untracked  []string     // the name of a folder ends in a slash
	Submodules []IndexEntry // all of them that are in the sparse set
}

// largeIndex is the size, some 400 files, from which the work per file
// outweighs the cost of another process or of rewriting the index.
const largeIndex = 32 << 10

// Uncommitted finds the modified files, and the untracked files that are not
// ignored. The only folders it names are nested repositories. It writes nothing.
func (x *Index) Uncommitted(ctx context.Context) (Status, error) {
	return x.status(ctx, "--others", "--exclude-standard")
}

// status runs ls-files with the options for untracked paths, if there are any.
// Git compares tracked files and then looks for untracked ones; in a large
// checkout two processes do that side by side.
func (x *Index) status(ctx context.Context, untracked ...string) (Status, error) {
	tracked := []string{"--stage", "--modified"}
	parts := [][]string{slices.Concat(tracked, untracked)}
	if info, err := os.Stat(x.File); err == nil && info.Size() >= largeIndex && len(untracked) > 0 {
		parts = [][]string{tracked, untracked}
	}
	found := make([]statusReader, len(parts))
	var group errgroup.Group
	for i, options := range parts {
		group.Go(func() error {
			return x.run(ctx, call{args: append([]string{"ls-files", "-z", "-t"}, options...), stdout: &found[i]})
		})
	}
	if err := group.Wait(); err != nil {
		return Status{}, err
	}
	status := found[0].status
	status.Untracked = found[len(found)-1].status.Untracked
	// A path comes once for each of its stages, and again if it is modified.
	samePath := func(a, b IndexEntry) bool { return a.Path == b.Path }
	status.Modified = slices.CompactFunc(status.Modified, samePath)
	status.Submodules = slices.CompactFunc(status.Submodules, samePath)
	return status, nil
}

// statusReader takes the output of ls-files as it comes, and keeps nothing of
// the line that it has for every tracked file.
type statusReader struct {
	status Status
	line   []byte
}

func (r *statusReader) Write(data []byte) (int, error) {
	for rest := data; ; {
		text, after, ended := bytes.Cut(rest, []byte{0})
		r.line, rest = append(r.line, text...), after
		if !ended {
			return len(data), nil
		}
		if !bytes.HasPrefix(r.line, []byte("H 100")) {
			if err := r.status.add(string(r.line)); err != nil {
				return 0, err
			}
		}
		r.line = r.line[:0]
	}
}

// add takes a line of `ls-files -t`. Its tag is ? for an untracked path, H for
// one that is merely tracked, and S for one outside the sparse set.
func (s *Status) add(line string) error {
	tag, rest, _ := strings.Cut(line, " ")
	list := &s.Modified
	switch {
	case tag == "?":
		s.Untracked = append(s.Untracked, rest)
		return nil
	case tag != "S" && strings.HasPrefix(rest, "160000"):
		list = &s.Submodules
	case tag == "S" || tag == "H":
		return nil
	}
	entry, _, err := parseStageLine(rest)
	*list = append(*list, entry)
	return err
}

// parseStageLine reads "<mode> <hash> <stage>\t<path>".
func parseStageLine(line string) (entry IndexEntry, stage int, err error) {
	facts, name, _ := strings.Cut(line, "\t")
	var hash string
	if _, err := fmt.Sscanf(facts, "%o %s %d", &entry.Mode, &hash, &stage); err != nil {
		return entry, 0, fmt.Errorf("read git's index entry %q: %w", line, err)
	}
	entry.Hash, entry.Path = ParseHash(hash), name
	return entry, stage, nil
}

// maxPathspecs is how many paths go on a command line. Git's time grows with
// their number, so beyond it one look at everything is quicker too.
const maxPathspecs = 64

// Unignored lists the untracked files that are not ignored, at least those at
// or below paths. A nested repository is one name that ends in a slash.
//
// Git only warns of a folder or an ignore file that it cannot read, so after a
// warning the list may not be complete.
func (x *Index) Unignored(ctx context.Context, paths []string) (names []string, complete bool, err error) {
	if len(paths) == 0 {
		return nil, true, nil
	}
	args := []string{"ls-files", "-z", "--others", "--exclude-standard", "--"}
	if len(paths) <= maxPathspecs {
		args = slices.Concat(args, paths)
	}
	var warnings bytes.Buffer
	out, err := x.git(ctx, call{args: args, stderr: &warnings})
	return splitZ(out), warnings.Len() == 0, err
}

// Ignored returns those of paths that the ignore rules cover.
func (x *Index) Ignored(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	// check-ignore refuses literal pathspecs; after "./" a colon is no magic.
	out, err := x.git(ctx, call{
		args:  []string{"check-ignore", "--no-index", "-z", "--stdin"},
		stdin: strings.NewReader("./" + strings.Join(paths, "\x00./") + "\x00"),
		env:   []string{"GIT_LITERAL_PATHSPECS=0"},
	})
	if err != nil && !answeredNo(err) {
		return nil, err
	}
	ignored := splitZ(out)
	for i, name := range ignored {
		ignored[i] = strings.TrimPrefix(name, "./")
	}
	return ignored, nil
}

// IgnoredPaths lists the untracked paths that the ignore rules cover. A folder's
// name ends in a slash. One that a rule names is not entered; one that merely
// holds nothing but ignored paths is listed together with them.
func (x *Index) IgnoredPaths(ctx context.Context) ([]string, error) {
	out, err := x.git(ctx, call{args: []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"}})
	return splitZ(out), err
}

// UntrackedFolders lists the outermost folders that are not ignored and in which
// nothing is tracked, without a final slash.
func (x *Index) UntrackedFolders(ctx context.Context) ([]string, error) {
	out, err := x.git(ctx, call{args: []string{"ls-files", "-z", "--others", "--exclude-standard", "--directory"}})
	var folders []string
	for _, name := range splitZ(out) {
		if folder, ok := strings.CutSuffix(name, "/"); ok {
			folders = append(folders, folder)
		}
	}
	return folders, err
}
