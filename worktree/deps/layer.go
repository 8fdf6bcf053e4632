package deps

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"gitbaton/gitops/disk"
)

// A layer is what one step changed in its dependency folders. Its folder has
//
//	open.json    the layer as it was provided
//	sealed.json  the layer as the step left it
//	<n>/         the changes to its nth folder, as overlayfs records them
//	scratch/     what is needed only while it is open
type layer struct {
	Name string
	// Places maps the checkout, and other paths of the user's, to where the
	// step had them. The layer's files may name those.
	Places  map[string]string
	Folders []folder
	// Named are the folders that the step's variables named as dependencies.
	Named []string

	dir string
}

// folder is one dependency folder of a layer.
type folder struct {
	// Path is from the root of the checkout, or absolute for a folder outside it.
	Path string
	// Copy says that it is provided as a copy. The changes then mark deletions
	// in a way that overlayfs does not know.
	Copy bool
	// Sources are the layers that it is made of, with original for the user's own.
	Sources []string
	// Replaced says that the step removed it, so its sources count no more.
	Replaced bool
	// Whole says that the step made it anew, so it is moved into the layer as it is.
	Whole bool
	// NeverCommitted says that it needs no rule of the worktree's to stay out of
	// commits: it is installed, or its own .gitignore ignores all of it.
	NeverCommitted bool
	// MountPoint and Lower describe its overlay, if it has one in the worktree.
	MountPoint state    `json:",omitzero"`
	Lower      []string `json:",omitzero"`
	// Packages is what it was provided from, if it may hold other people's code.
	Packages []string `json:",omitzero"`
}

// original stands among the names of layers for the user's own folder.
const original = "original"

// The files that describe a layer.
const (
	openFile   = "open.json"
	sealedFile = "sealed.json"
)

func (f folder) outside() bool { return filepath.IsAbs(f.Path) }

func (s *Store) load(name, file string) (*layer, error) {
	l := &layer{dir: filepath.Join(s.dir, name)}
	return l, readJSON(filepath.Join(l.dir, file), l)
}

func (l *layer) save(file string) error { return writeJSON(filepath.Join(l.dir, file), l) }

func (l *layer) changes(n int) string { return filepath.Join(l.dir, strconv.Itoa(n)) }

func (l *layer) scratch(kind string, n int) string {
	return filepath.Join(l.dir, "scratch", kind+strconv.Itoa(n))
}

// target is where the step has its nth folder.
func (l *layer) target(root string, n int) string {
	switch f := l.Folders[n]; {
	case !f.outside():
		return filepath.Join(root, f.Path)
	case f.Copy:
		return l.scratch("copy", n)
	default:
		return f.Path
	}
}

// compose finds what the folder at path is made of, given the layers, oldest
// first, and the user's own folder, if there is one.
//
// A step that replaced the folder hides only what it was given. What a parallel
// step added to it stays.
func compose(path string, layers []*layer, own string) (folder, stack) {
	composed := folder{Path: path}
	var dirs stack
	hidden := map[string]bool{}
	for _, l := range slices.Backward(layers) {
		n := slices.IndexFunc(l.Folders, func(f folder) bool { return f.Path == path })
		if n < 0 {
			continue
		}
		if l.Folders[n].Replaced {
			for _, name := range l.Folders[n].Sources {
				hidden[name] = true
			}
		}
		if !hidden[l.Name] && disk.IsDir(l.changes(n)) {
			dirs = append(dirs, l.changes(n))
			composed.Sources = append(composed.Sources, l.Name)
			composed.Copy = composed.Copy || l.Folders[n].Copy
		}
	}
	if own != "" && !hidden[original] {
		dirs = append(dirs, own)
		composed.Sources = append(composed.Sources, original)
	}
	return composed, dirs
}

// squashEvery bounds the layers of an overlay. The kernel takes 500, but only
// as many as fit in 4096 bytes of options, and looks a name up in each.
const squashEvery = 12

// squashOlder makes the older layers of a long stack into one. The same are chosen
// until the stack has grown by squashEvery, so the result serves many steps.
func (s *Store) squashOlder(f folder, dirs stack) (stack, error) {
	layers := len(dirs)
	if slices.Contains(f.Sources, original) {
		layers--
	}
	if layers < squashEvery {
		return dirs, nil
	}
	recent := layers % squashEvery
	older := dirs[recent:layers]
	key := sha256.Sum256([]byte(strings.Join(older, "\x00")))
	squashed := filepath.Join(s.dir, "squashed", fmt.Sprintf("%x", key[:8]))

	// The runs of a line may be in different processes.
	squashing := flock.New(filepath.Join(s.dir, "squashing"))
	if err := squashing.Lock(); err != nil {
		return nil, fmt.Errorf("wait to combine layers: %w", err)
	}
	defer squashing.Close()
	if !disk.IsDir(squashed) {
		partial := squashed + ".new"
		if err := disk.RemoveAll(partial); err != nil {
			return nil, err
		}
		if err := older.squashTo(partial); err != nil {
			return nil, fmt.Errorf("combine layers: %w", err)
		}
		if err := os.Rename(partial, squashed); err != nil {
			return nil, err
		}
	}
	return slices.Concat(dirs[:recent], stack{squashed}, dirs[layers:]), nil
}
