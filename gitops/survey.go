package gitops

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"golang.org/x/sync/errgroup"
)

// IndexEntry is a tracked path.
type IndexEntry struct {
	Entry
	Path string
}

// Survey is how a checkout's files stand to an index.
type Survey struct {
	Modified   []IndexEntry // changed, gone or unmerged; no submodules
	Untracked  []string     // the name of a folder ends in a slash
	Submodules []IndexEntry // but for those outside the sparse set
}

// largeIndex is the size, some 400 files, from which the work per file
// outweighs the cost of another process or of rewriting the index.
const largeIndex = 32 << 10

// Uncommitted finds the modified files, and the untracked files that are not
// ignored. The only folders it names are nested repositories. It writes nothing.
func (x *Index) Uncommitted(ctx context.Context) (Survey, error) {
	return x.survey(ctx, modifiedFiles, []string{"--others", "--exclude-standard"})
}

var modifiedFiles = []string{"--stage", "--modified"}

// survey takes the options of ls-files for tracked paths, then any for untracked ones.
// Git looks at tracked files and for untracked ones in turn; in a large
// checkout two processes do that side by side.
func (x *Index) survey(ctx context.Context, parts ...[]string) (Survey, error) {
	if info, err := os.Stat(x.File); err != nil || info.Size() < largeIndex {
		parts = [][]string{slices.Concat(parts...)}
	}
	readers := make([]surveyReader, len(parts))
	var group errgroup.Group
	for i, options := range parts {
		group.Go(func() error {
			_, err := x.git(ctx, call{args: append([]string{"ls-files", "-z", "-t"}, options...), stdout: &readers[i]})
			return cmp.Or(readers[i].err, err)
		})
	}
	if err := group.Wait(); err != nil {
		return Survey{}, err
	}
	survey := readers[0].Survey
	survey.Untracked = readers[len(parts)-1].Untracked
	return survey, nil
}

// surveyReader takes the output of ls-files as it comes, since nearly all of
// it is lines about unchanged files, which need not be kept.
type surveyReader struct {
	Survey
	pending []byte
	err     error
}

func (r *surveyReader) Write(output []byte) (int, error) {
	r.pending = append(r.pending, output...)
	for rest := r.pending; r.err == nil; {
		line, after, whole := bytes.Cut(rest, []byte{0})
		if !whole {
			r.pending = append(r.pending[:0], rest...)
			return len(output), nil
		}
		r.err, rest = r.read(line), after
	}
	return 0, r.err
}

// read takes "? <path>" or "H 100644 <hash> 0\t<path>".
func (r *surveyReader) read(line []byte) error {
	if name, ok := bytes.CutPrefix(line, []byte("? ")); ok {
		r.Untracked = append(r.Untracked, string(name))
		return nil
	}
	facts, name, _ := bytes.Cut(line, []byte("\t"))
	if len(facts) != len("H 100644  0")+2*len(Hash{}) {
		return fmt.Errorf("git ls-files: cannot read %q", line)
	}
	tag, list := facts[0], &r.Modified
	if string(facts[2:8]) == "160000" {
		list = &r.Submodules
	} else if tag == 'H' {
		return nil
	}
	if n := len(*list); tag == 'S' || n > 0 && (*list)[n-1].Path == string(name) {
		return nil
	}
	mode, err := filemode.New(string(facts[2:8]))
	*list = append(*list, IndexEntry{Entry{Mode: mode, Hash: ParseHash(string(facts[9:49]))}, string(name)})
	return err
}

// maxPathspecs is how many paths go on a command line. Git's time grows with
// their number, so beyond it one look at everything is quicker too.
const maxPathspecs = 64

// Unignored lists the untracked files that are not ignored, at least those at
// or below paths. A nested repository is one name that ends in a slash.
//
// Git only warns of a folder or an ignore file that it cannot read, so after a
// warning the list is not sure.
func (x *Index) Unignored(ctx context.Context, paths []string) (names []string, sure bool, err error) {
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
	if err != nil && !saidNo(err) {
		return nil, err
	}
	ignored := splitZ(out)
	for i, name := range ignored {
		ignored[i] = strings.TrimPrefix(name, "./")
	}
	return ignored, nil
}
