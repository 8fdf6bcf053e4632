package gitops

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Twins are the files of the user's checkout that hold, byte for byte, what
// checking out some entries would give. Reading one takes a seventh of the time
// that unpacking its blob does.
//
// The user's index says that a file with a certain inode, size and times, to the
// nanosecond, was stored as a certain blob. If the two have the same size, nothing
// was converted on the way in; if no attribute or setting asks for it, nothing is on
// the way out. The file's status is compared after each use, since the user may be at work.
type Twins struct {
	repo    *Repo
	entries []rawEntry // of the user's index
}

// Twins finds the twins of files, which are sorted by path. The index need only
// hold the .gitattributes that apply to them.
func (x *Index) Twins(ctx context.Context, repo *Repo, files []IndexEntry) (*Twins, error) {
	recorded := repo.recorded(files)
	if len(recorded) == 0 || repo.convertsLineEnds() {
		return &Twins{repo: repo}, nil
	}
	var sizes []int64
	var converted map[string]bool
	var group errgroup.Group
	group.Go(func() (err error) {
		sizes, err = repo.blobSizes(ctx, recorded)
		return err
	})
	group.Go(func() (err error) {
		converted, err = x.converted(ctx, recorded)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	twins := &Twins{repo: repo, entries: recorded[:0]}
	for i, e := range recorded {
		if int64(e.number(sizeAt)) == sizes[i] && !converted[e.name] {
			twins.entries = append(twins.entries, e)
		}
	}
	return twins, nil
}

// recorded returns the entries of the user's index that have the same blobs as
// plain files among files. An index that cannot be read has none.
func (r *Repo) recorded(files []IndexEntry) []rawEntry {
	index, err := readIndexFile(r.IndexFile())
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(index.entries, func(e rawEntry) bool {
		for len(files) > 0 && files[0].Path < e.name {
			files = files[1:]
		}
		// A file as young as the index may have changed again before the clock moved.
		settled := e.fields[flagsAt]&(extendedFlag|stageMask) == 0 && e.time(ctimeAt).Before(index.written)
		return !settled || len(files) == 0 || files[0] != e.entry() || !files[0].IsFile()
	})
}

// convertsLineEnds reports whether settings may give a file CRLF without an eol attribute.
func (r *Repo) convertsLineEnds() bool {
	config, err := r.config()
	autocrlf, _ := r.ConfigBool("core.autocrlf") // the settings have just been read
	return err != nil || autocrlf && !strings.EqualFold(config["core.autocrlf"], "input") || strings.EqualFold(config["core.eol"], "crlf")
}

func (r *Repo) blobSizes(ctx context.Context, entries []rawEntry) ([]int64, error) {
	var names strings.Builder
	for _, e := range entries {
		names.WriteString(e.entry().Hash.String() + "\n")
	}
	out, err := r.git(ctx, call{args: []string{"cat-file", "--buffer", "--batch-check=%(objectsize)"}, stdin: strings.NewReader(names.String())})
	if err != nil {
		return nil, err
	}
	sizes := make([]int64, 0, len(entries))
	for line := range bytes.Lines(out) {
		size, err := strconv.ParseInt(string(bytes.TrimSpace(line)), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("git cat-file: %s", bytes.TrimSpace(line))
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}

// converted returns the paths whose attributes have a checkout change their blobs.
func (x *Index) converted(ctx context.Context, entries []rawEntry) (map[string]bool, error) {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.name
	}
	out, err := x.git(ctx, call{args: []string{"check-attr", "--all", "--cached", "-z", "--stdin"}, stdin: joinZ(names), env: []string{"GIT_FLUSH=0"}})
	converted := map[string]bool{}
	for fields := splitZ(out); len(fields) >= 3; fields = fields[3:] {
		name, attribute, value := fields[0], fields[1], fields[2]
		rewrites := attribute == "filter" || attribute == "ident" || attribute == "working-tree-encoding"
		if rewrites && value != "unset" || attribute == "eol" && value == "crlf" {
			converted[name] = true
		}
	}
	return converted, err
}

// find returns the twin at a path.
func (t *Twins) find(name string) (rawEntry, bool) {
	i, found := slices.BinarySearchFunc(t.entries, name, func(e rawEntry, name string) int { return strings.Compare(e.name, name) })
	if !found {
		return rawEntry{}, false
	}
	return t.entries[i], true
}

// intact reports whether a twin is still the file that the index recorded.
func (t *Twins) intact(e rawEntry) bool {
	var stat unix.Stat_t
	err := unix.Lstat(filepath.Join(t.repo.Dir, e.name), &stat)
	_, same := e.matches(&stat)
	return err == nil && same
}

// Search sorts files by their twins: those that hold a match of g's pattern, and
// those that have no twin to tell. scratch is a name for a file to work with.
func (t *Twins) Search(ctx context.Context, g Grep, files []IndexEntry, scratch string) (matching, unknown []string, err error) {
	searched := make([]IndexEntry, 0, len(files))
	twins := make([]rawEntry, 0, len(files))
	for _, file := range files {
		if twin, found := t.find(file.Path); found {
			searched, twins = append(searched, file), append(twins, twin)
		} else {
			unknown = append(unknown, file.Path)
		}
	}
	index := t.repo.PrivateIndex(scratch, false)
	if err := index.Write(searched, nil); err != nil {
		return nil, nil, err
	}
	var out []byte
	err = g.matching(func(search call) (err error) {
		search.args = append(search.args, "--files-with-matches", "--no-recurse-submodules")
		out, err = index.git(ctx, search)
		return err
	})
	if err != nil && !answeredNo(err) {
		return nil, nil, err
	}
	changed := make([]bool, len(twins))
	inParallel(len(twins), func(i int) { changed[i] = !t.intact(twins[i]) })
	for i, twin := range twins {
		if changed[i] {
			unknown = append(unknown, twin.name)
		}
	}
	return splitZ(out), unknown, nil
}

// inParallel calls each for the numbers below n, giving every core a stretch of them.
func inParallel(n int, each func(i int)) {
	var workers sync.WaitGroup
	stretch := max(n/runtime.GOMAXPROCS(0)+1, minParallel)
	for start := 0; start < n; start += stretch {
		workers.Go(func() {
			for i := start; i < min(start+stretch, n); i++ {
				each(i)
			}
		})
	}
	workers.Wait()
}
