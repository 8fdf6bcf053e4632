package gitops

import (
	"bytes"
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// verdict is what a twin says of its file.
type verdict byte

const (
	cannotTell verdict = iota
	hasNoMatch
	hasMatch
)

// Search returns those of files whose twins hold a match of g's pattern, and
// those that have no twin to tell. attributes is a private index that holds the
// .gitattributes which apply to them.
func (t *Twins) Search(ctx context.Context, g Grep, files []IndexEntry, attributes *Index) (matching, unknown []string, err error) {
	twins := make([]rawEntry, 0, len(files))
	for _, file := range files {
		if twin, found := t.find(file.Path); found {
			twins = append(twins, twin)
		} else {
			unknown = append(unknown, file.Path)
		}
	}
	verdicts := make([]verdict, len(twins))
	var group errgroup.Group
	group.Go(func() error { return t.vet(ctx, attributes) })
	group.Go(func() error {
		if words, plain := g.words(); plain {
			return t.searchForWords(ctx, words, twins, verdicts)
		}
		return t.searchWithGit(ctx, g, t.repo.PrivateIndex(attributes.File+".twins", false), twins, verdicts)
	})
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	for i, twin := range twins {
		if verdicts[i] == cannotTell || t.unlike[twin.name] {
			unknown = append(unknown, twin.name)
		} else if verdicts[i] == hasMatch {
			matching = append(matching, twin.name)
		}
	}
	return matching, unknown, nil
}

// searchWithGit has git search the twins as the files of index.
func (t *Twins) searchWithGit(ctx context.Context, g Grep, index *Index, twins []rawEntry, verdicts []verdict) error {
	if err := index.Write(entriesOf(twins), nil); err != nil {
		return err
	}
	var out []byte
	err := g.matching(func(search call) (err error) {
		search.args = append(search.args, "--files-with-matches", "--no-recurse-submodules")
		out, err = index.git(ctx, search)
		return err
	})
	if err != nil && !answeredNo(err) {
		return err
	}
	found := splitZ(out)
	inParallel(len(twins), func(from, to int) {
		for i := from; i < to; i++ {
			var stat unix.Stat_t
			if unix.Lstat(filepath.Join(t.repo.Dir, twins[i].name), &stat) == nil {
				_, match := slices.BinarySearch(found, twins[i].name)
				verdicts[i] = verdictOf(twins[i], &stat, match)
			}
		}
	})
	return nil
}

// verdictOf takes the status that a twin has after it was searched.
func verdictOf(twin rawEntry, stat *unix.Stat_t, match bool) verdict {
	switch _, intact := twin.matches(stat); {
	case !intact:
		return cannotTell
	case match:
		return hasMatch
	}
	return hasNoMatch
}

// maxWord bounds a word, and searchBlock is how much of a file is searched at once.
const maxWord, searchBlock = 1 << 10, 64 << 10

// words returns the texts of a pattern that is only some of those with bars
// between them, as most are.
func (g Grep) words() (words [][]byte, plain bool) {
	const special = `\.^$*+?()[]{}|`
	// Git takes each line for a pattern.
	if g.IgnoreCase || len(g.Pattern) > maxWord || strings.Contains(g.Pattern, "\n") {
		return nil, false
	}
	var word []byte
	for rest := g.Pattern; rest != ""; rest = rest[1:] {
		switch {
		case g.Literal || strings.IndexByte(special, rest[0]) < 0:
			word = append(word, rest[0])
		case rest[0] == '|':
			words, word = append(words, word), nil
		case rest[0] == '\\' && len(rest) > 1 && strings.IndexByte(special, rest[1]) >= 0:
			rest = rest[1:]
			word = append(word, rest[0])
		default:
			return nil, false
		}
	}
	return append(words, word), true
}

// searchForWords looks each file up once, where searchWithGit does so three
// times. That is most of what a search costs.
func (t *Twins) searchForWords(ctx context.Context, words [][]byte, twins []rawEntry, verdicts []verdict) error {
	inParallel(len(twins), func(from, to int) {
		block, folders := make([]byte, searchBlock), lastFolder{root: t.repo.Dir, file: -1}
		defer folders.close()
		for i := from; i < to && ctx.Err() == nil; i++ {
			if file, err := folders.open(twins[i].name); err == nil {
				verdicts[i] = searchTwin(file, twins[i], words, block)
				_ = unix.Close(file)
			}
		}
	})
	return context.Cause(ctx)
}

// lastFolder opens files by way of their folder, which it keeps open for the next one.
type lastFolder struct {
	root, name string
	file       int
}

func (f *lastFolder) open(name string) (file int, err error) {
	folder, base := path.Split(name)
	if f.file < 0 || folder != f.name {
		f.close()
		f.name = folder
		if f.file, err = unix.Open(f.root+"/"+folder, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
			return -1, err
		}
	}
	// The user may have put anything in its place.
	const flags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_CLOEXEC
	// In a new clone, noting each first access would write every inode again.
	file, err = unix.Openat(f.file, base, flags|noAccessTime, 0)
	if errors.Is(err, unix.EPERM) {
		return unix.Openat(f.file, base, flags, 0)
	}
	return file, err
}

func (f *lastFolder) close() {
	if f.file >= 0 {
		_ = unix.Close(f.file)
	}
	f.file = -1
}

func searchTwin(file int, twin rawEntry, words [][]byte, block []byte) verdict {
	size, match := int64(twin.number(sizeAt)), false
	// Blocks overlap, so that no word is cut in two.
	for at, end := int64(0), int64(0); end < size && !match; at = end - maxWord {
		end = min(at+searchBlock, size)
		if n, err := unix.Pread(file, block[:end-at], at); err != nil || int64(n) != end-at {
			return cannotTell
		}
		match = slices.ContainsFunc(words, func(word []byte) bool { return bytes.Contains(block[:end-at], word) })
	}
	var stat unix.Stat_t
	if unix.Fstat(file, &stat) != nil {
		return cannotTell
	}
	return verdictOf(twin, &stat, match)
}
