package gitops

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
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
	repo *Repo
	// entries are those of the user's index with the right blobs. Once they are
	// vetted, unlike has the paths of those that are no twins all the same.
	entries []rawEntry
	unlike  map[string]bool
}

// Twins finds the twins of files, which are sorted by path. It is not safe for concurrent use.
func (r *Repo) Twins(files []IndexEntry) *Twins {
	if r.convertsLineEnds() {
		return &Twins{repo: r}
	}
	return &Twins{repo: r, entries: r.recorded(files)}
}

// vet looks for conversions, unless that is done. attributes holds the
// .gitattributes that apply to the files.
func (t *Twins) vet(ctx context.Context, attributes *Index) error {
	if t.unlike != nil || len(t.entries) == 0 {
		return nil
	}
	var unlike map[string]bool
	var group errgroup.Group
	// A size takes as long to look up as a small file to search, so the cores share them.
	sizes, share := make([]int64, len(t.entries)), max(len(t.entries)/runtime.GOMAXPROCS(0)+1, minSizes)
	for from := 0; from < len(sizes); from += share {
		to := min(from+share, len(sizes))
		group.Go(func() error { return t.repo.blobSizes(ctx, t.entries[from:to], sizes[from:to]) })
	}
	group.Go(func() (err error) {
		unlike, err = attributes.converted(ctx, t.entries)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	for i, e := range t.entries {
		if int64(e.number(sizeAt)) != sizes[i] {
			unlike[e.name] = true
		}
	}
	t.unlike = unlike
	return nil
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

// minSizes is the number of blobs whose sizes are worth another process.
const minSizes = 5000

// blobSizes fills sizes with those of the entries' blobs.
func (r *Repo) blobSizes(ctx context.Context, entries []rawEntry, sizes []int64) error {
	names := make([]byte, 0, len(entries)*(2*len(Hash{})+1))
	for _, e := range entries {
		names = append(hex.AppendEncode(names, e.fields[hashAt:flagsAt]), '\n')
	}
	out, err := r.git(ctx, call{args: []string{"cat-file", "--buffer", "--batch-check=%(objectsize)"}, stdin: strings.NewReader(string(names))})
	if err != nil {
		return err
	}
	for i := range sizes {
		line, rest, _ := bytes.Cut(out, []byte("\n"))
		if sizes[i], err = strconv.ParseInt(string(line), 10, 64); err != nil {
			return fmt.Errorf("read the size of %s: git says %q", entries[i].name, line)
		}
		out = rest
	}
	return nil
}

// converted returns the paths whose attributes have a checkout change their blobs.
func (x *Index) converted(ctx context.Context, entries []rawEntry) (map[string]bool, error) {
	converted := map[string]bool{}
	err := x.eachAttribute(ctx, entries, func(name, attribute, value string) {
		if attribute == "filter" || attribute == "ident" || attribute == encodingAttribute || attribute == "eol" && value == "crlf" {
			converted[name] = true
		}
	})
	return converted, err
}

const encodingAttribute = "working-tree-encoding"

// eachAttribute calls each for the attributes that are set, or have a value, for entries.
func (x *Index) eachAttribute(ctx context.Context, entries []rawEntry, each func(name, attribute, value string)) error {
	if len(entries) == 0 {
		return nil
	}
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.name
	}
	out, err := x.git(ctx, call{args: []string{"check-attr", "--all", "--cached", "-z", "--stdin"}, stdin: joinZ(names), env: []string{"GIT_FLUSH=0"}})
	for fields := splitZ(out); len(fields) >= 3; fields = fields[3:] {
		if fields[2] != "unset" {
			each(fields[0], fields[1], fields[2])
		}
	}
	return err
}

// find returns the entry for a path, whether it is unlike or not.
func (t *Twins) find(name string) (rawEntry, bool) {
	i, found := slices.BinarySearchFunc(t.entries, name, func(e rawEntry, name string) int { return strings.Compare(e.name, name) })
	if !found {
		return rawEntry{}, false
	}
	return t.entries[i], true
}

// inParallel has every core work through batches of the numbers below n.
func inParallel(n int, work func(from, to int)) {
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for from := 0; from < n; from += batchSize {
		workers.Go(func() error {
			work(from, min(from+batchSize, n))
			return nil
		})
	}
	_ = workers.Wait() // none fails
}

const batchSize = 512
