package direct

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Ref returns what HEAD or a full ref points at, which is zero if there is no such ref.
func (r *Reader) Ref(name string) (hash plumbing.Hash, known bool) {
	const mostLinks = 3
	for links := 0; links < mostLinks && r.usable(); links++ {
		file := r.path(name)
		if name == "HEAD" {
			file = filepath.Join(r.gitDir, name)
		} else if !isCommonRef(name) {
			break
		}
		text, err := readUpTo(file, largest)
		// Packing writes packed-refs before it removes a ref's file, so they are read in the other order.
		if errors.Is(err, fs.ErrNotExist) {
			return r.packedRef(name)
		}
		target, symbolic := strings.CutPrefix(strings.TrimSuffix(string(text), "\n"), "ref: ")
		if !symbolic {
			hash = plumbing.NewHash(target)
			return hash, plumbing.IsHash(target) && !hash.IsZero()
		}
		name = target
	}
	return plumbing.ZeroHash, false
}

// isCommonRef is true for well-formed names that are the same in all worktrees.
func isCommonRef(name string) bool {
	under := func(folder string) bool { return strings.HasPrefix(name, "refs/"+folder) }
	return slices.ContainsFunc([]string{"heads/", "remotes/", "tags/", "notes/", "baton"}, under) && plumbing.ReferenceName(name).Validate() == nil
}

func (r *Reader) packedRef(name string) (hash plumbing.Hash, known bool) {
	packed, err := r.packedRefs(largest)
	before, _, found := bytes.Cut(packed, []byte(" "+name+"\n"))
	if !found {
		return hash, err == nil
	}
	text := string(before[bytes.LastIndexByte(before, '\n')+1:])
	return plumbing.NewHash(text), plumbing.IsHash(text)
}

func (r *Reader) packedRefs(limit int64) ([]byte, error) {
	packed, err := readUpTo(r.path("packed-refs"), limit)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if len(packed) > 0 && !bytes.HasSuffix(packed, []byte("\n")) {
		return nil, errUnknown
	}
	return packed, err
}

// readUpTo follows no link, which is the old form of a symbolic ref.
func readUpTo(file string, limit int64) ([]byte, error) {
	info, err := os.Lstat(file)
	if err != nil {
		return nil, err
	}
	if info.IsDir() { // it holds other refs
		return nil, fs.ErrNotExist
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, errUnknown
	}
	return os.ReadFile(file)
}
