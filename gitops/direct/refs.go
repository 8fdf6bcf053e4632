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

// mostLoose is the number of files of refs beyond which git is the quicker to list them.
const mostLoose = 100

// RefsIn returns, by name, the refs below some folders. Each of those ends in a slash.
func (r *Reader) RefsIn(folders ...string) (refs map[string]plumbing.Hash, known bool) {
	refs = map[string]plumbing.Hash{}
	for _, folder := range folders {
		if !r.usable() || !strings.HasSuffix(folder, "/") || !isCommonRef(folder+"name") || r.addLoose(refs, folder) != nil {
			return nil, false
		}
	}
	packed, err := r.packedRefs(largest)
	for line := range strings.Lines(string(packed)) {
		hash, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		wanted := slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name, folder) })
		if _, loose := refs[name]; loose || !wanted {
			continue
		}
		if !plumbing.IsHash(hash) || !isCommonRef(name) {
			return nil, false
		}
		refs[name] = plumbing.NewHash(hash)
	}
	return refs, err == nil && len(folders) > 0
}

func (r *Reader) addLoose(refs map[string]plumbing.Hash, folder string) error {
	entries, err := os.ReadDir(r.path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || len(refs)+len(entries) > mostLoose {
		return errUnknown
	}
	for _, entry := range entries {
		name := folder + entry.Name()
		if entry.IsDir() {
			if err := r.addLoose(refs, name+"/"); err != nil {
				return err
			}
			continue
		}
		hash, known := r.Ref(name)
		if !known || hash.IsZero() {
			return errUnknown
		}
		refs[name] = hash
	}
	return nil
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
