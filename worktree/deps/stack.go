package deps

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A stack is folders, topmost first, that are read as one, as overlayfs does.
// No link in it is ever followed.
type stack []string

// entry is a name in a stack.
type entry struct {
	name string
	file string      // where the topmost of that name lies
	kind fs.FileMode // its type bits

	// For a folder: all that merge into it, and whether it hides any below those.
	dirs   stack
	opaque bool
}

// deleted reports a whiteout: any special file counts as one.
func (e entry) deleted() bool { return special(e.kind) }

func special(mode fs.FileMode) bool { return mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 }

// whiteOut marks a name as deleted. Overlayfs wants a device, which not every
// system lets a user make, so a stack that is to be copied gets a pipe.
func whiteOut(file string, copied bool) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	if copied {
		return pathError("mkfifo", file, unix.Mkfifo(file, 0o600))
	}
	return pathError("mknod", file, unix.Mknod(file, unix.S_IFCHR, 0))
}

// opaqueAttribute is "y" on a folder that hides those below it.
const opaqueAttribute = "user.overlay.opaque"

func isOpaque(dir string) bool {
	var value [1]byte
	size, err := unix.Lgetxattr(dir, opaqueAttribute, value[:])
	return err == nil && size == 1 && value[0] == 'y'
}

func makeOpaque(dir string) error {
	return pathError("setxattr", dir, unix.Lsetxattr(dir, opaqueAttribute, []byte("y"), 0))
}

// list returns the stack's entries, whiteouts included.
func (s stack) list() ([]entry, error) {
	var entries []entry
	index := map[string]int{}
	for _, dir := range s {
		found, err := os.ReadDir(dir)
		if err != nil && !unavailable(err) {
			return nil, err
		}
		for _, item := range found {
			file := filepath.Join(dir, item.Name())
			i, known := index[item.Name()]
			if !known {
				i = len(entries)
				index[item.Name()] = i
				entries = append(entries, entry{name: item.Name(), file: file, kind: item.Type()})
			}
			e := &entries[i]
			if !e.kind.IsDir() || e.opaque {
				continue
			}
			if item.IsDir() {
				e.dirs = append(e.dirs, file)
			}
			e.opaque = !item.IsDir() || isOpaque(file)
		}
	}
	return entries, nil
}

// unavailable reports a file that the user has just removed or cannot read. A
// step goes without it, as it would in an overlay.
func unavailable(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

// find calls visit for each entry that a pattern matches, and lists only the
// folders on the way there. A final "**" matches all below.
func (s stack) find(patterns []string, visit func(name string, e entry) error) error {
	return s.findBelow("", patterns, visit)
}

func (s stack) findBelow(dir string, patterns []string, visit func(string, entry) error) error {
	entries, err := s.list()
	if err != nil {
		return err
	}
	for _, e := range slices.DeleteFunc(entries, entry.deleted) {
		name := path.Join(dir, e.name)
		matched, deeper := advance(patterns, e.name)
		if matched {
			if err := visit(name, e); err != nil {
				return err
			}
		}
		if len(deeper) > 0 && e.kind.IsDir() {
			if err := e.dirs.findBelow(name, deeper, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// advance tells whether a pattern ends at name, and what is left of those that go on.
func advance(patterns []string, name string) (matched bool, deeper []string) {
	for _, pattern := range patterns {
		first, rest, more := strings.Cut(pattern, "/")
		if ok, _ := path.Match(first, name); !ok {
			continue
		}
		matched = matched || !more
		if more {
			deeper = append(deeper, rest)
		} else if first == "**" {
			deeper = append(deeper, first)
		}
	}
	return matched, deeper
}
