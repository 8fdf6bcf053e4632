package gitops

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Scan is how a worktree's files differ from a private index.
//
// Its Modified may name files whose content is the same, but misses none whose
// content is not. Its Untracked has ignored paths too, and names an untracked
// folder without entering it.
type Scan struct {
	Status
	Folders      []string // those that hold tracked paths
	Repositories []string // each .git inside one of them, where git does not look
	// StatChanged says that a tracked file's status has changed, if only its
	// permissions or its links.
	StatChanged bool
	// ReadOnly lists the tracked files and their folders that the owner may not
	// write to, which git does not count as a change. The root is "".
	ReadOnly []string
}

// Scan compares the files with an index from [Checkout.PrivateIndex].
//
// It does not ask git, which sees times only to the second and does not report
// read-only files, pipes or a .git in a tracked folder. A change too quick for
// git is marked in the index, so that the commands that follow see it as well.
//
// `git status` alone is about as quick, but fails worktree/exact_test.go. With a
// walk for what it misses, git cost 29% to 53% more CPU time in the large
// workloads of cmd/bench. That is why this scanner and its index parser are kept.
func (x *Index) Scan(ctx context.Context) (Scan, error) {
	file, err := readIndexFile(x.File)
	if err != nil {
		return Scan{}, err
	}
	s := &scanner{root: x.Root(), written: file.written, cache: loadFolderCache(x.File + ".folders")}
	sparse := slices.ContainsFunc(file.entries, rawEntry.sparse)
	s.workers.SetLimit(runtime.GOMAXPROCS(0) - 1)
	if err := errors.Join(s.folder("", slices.DeleteFunc(file.entries, rawEntry.sparse)), s.workers.Wait(), s.cache.save()); err != nil {
		return Scan{}, err
	}
	if s.marked {
		if err := file.save(); err != nil {
			return Scan{}, err
		}
	}
	// Git knows which names are one file and what a sparse set allows, and is
	// quicker at telling many touched files from changed ones.
	if s.respelled || sparse || len(s.found.Modified) > maxPathspecs {
		if err := s.askGit(ctx, x, s.respelled || sparse); err != nil {
			return Scan{}, err
		}
	}
	byPath := func(a, b IndexEntry) int { return strings.Compare(a.Path, b.Path) }
	slices.SortFunc(s.found.Modified, byPath)
	slices.SortFunc(s.found.Submodules, byPath)
	slices.Sort(s.found.Untracked)
	slices.Sort(s.found.Repositories)
	slices.Sort(s.found.ReadOnly)
	s.found.Modified, s.found.Untracked = slices.Compact(s.found.Modified), slices.Compact(s.found.Untracked)
	return s.found, nil
}

// askGit has git say which files are modified and, with untracked,
// which are untracked. It keeps what git overlooks: ls-files follows a link that
// stands for a tracked folder, and never lists a pipe or a socket.
func (s *scanner) askGit(ctx context.Context, x *Index, untracked bool) error {
	var options []string
	if untracked {
		options = []string{"--others", "--directory"}
	}
	status, err := x.status(ctx, options...)
	s.found.Modified, s.found.Submodules = append(status.Modified, s.gone...), status.Submodules
	if untracked {
		s.found.Untracked = append(status.Untracked, s.special...)
	}
	return err
}

type scanner struct {
	root    string
	written time.Time // the index
	cache   *folderCache
	workers errgroup.Group

	mu        sync.Mutex
	found     Scan
	gone      []IndexEntry // the files of missing folders
	special   []string     // untracked, and neither file, folder nor link
	marked    bool         // an entry's time was cleared
	respelled bool         // a tracked file is listed under another spelling
}

func (s *scanner) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// minParallel is the number of files from which a folder is worth a goroutine.
const minParallel = 100

// folder scans the entries below prefix, which is empty or ends in a slash.
func (s *scanner) folder(prefix string, entries []rawEntry) error {
	path := filepath.Join(s.root, prefix)
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if prefix != "" {
		s.locked(func() { s.found.Folders = append(s.found.Folders, prefix[:len(prefix)-1]) })
		if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
			s.locked(func() { s.missingFolder(prefix, entries, !errors.Is(err, unix.ENOENT)) })
			return nil
		}
	}
	if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	s.checkWritable(strings.TrimSuffix(prefix, "/"), &stat)

	names := make([]string, 0, 32)
	for len(entries) > 0 {
		name, _, nested := strings.Cut(entries[0].name[len(prefix):], "/")
		names = append(names, name)
		n := 1
		if nested {
			inner := entries[0].name[:len(prefix)+len(name)+1]
			for n < len(entries) && strings.HasPrefix(entries[n].name, inner) {
				n++
			}
			below := entries[:n]
			if n < minParallel || !s.workers.TryGo(func() error { return s.folder(inner, below) }) {
				err = s.folder(inner, below)
			}
		} else {
			err = s.file(fd, name, entries[0])
		}
		if err != nil {
			return err
		}
		entries = entries[n:]
	}
	return s.untracked(dir, &stat, prefix, names)
}

func (s *scanner) checkWritable(name string, stat *unix.Stat_t) {
	if stat.Mode != 0 && stat.Mode&unix.S_IWUSR == 0 {
		s.locked(func() { s.found.ReadOnly = append(s.found.ReadOnly, name) })
	}
}

// missingFolder notes a tracked folder that is gone, or replaced by something else.
func (s *scanner) missingFolder(prefix string, entries []rawEntry, replaced bool) {
	if replaced {
		s.found.Untracked = append(s.found.Untracked, prefix[:len(prefix)-1])
	}
	for _, e := range entries {
		s.list(e)
		if !e.submodule() {
			s.gone = append(s.gone, e.entry())
		}
	}
}

func (s *scanner) list(e rawEntry) {
	if e.submodule() {
		s.found.Submodules = append(s.found.Submodules, e.entry())
	} else {
		s.found.Modified = append(s.found.Modified, e.entry())
	}
}

func (s *scanner) file(dir int, name string, e rawEntry) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil && !errors.Is(err, unix.ENOENT) {
		return &fs.PathError{Op: "lstat", Path: filepath.Join(s.root, e.name), Err: err}
	}
	s.checkWritable(e.name, &stat)
	toSecond, toNanosecond := e.matches(&stat)
	// A file as young as the index may have changed again before the clock moved.
	if toNanosecond && e.time(ctimeAt).Before(s.written) && !e.submodule() {
		return nil
	}
	s.locked(func() {
		s.list(e)
		if toNanosecond || e.submodule() {
			return
		}
		s.found.StatChanged = true
		if toSecond {
			e.setTime(mtimeAt, unix.Timespec{})
			s.marked = true
		}
	})
	return nil
}

// untracked notes what a folder holds besides the tracked names.
func (s *scanner) untracked(dir *os.File, stat *unix.Stat_t, prefix string, names []string) error {
	state := s.cache.stateOf(stat, names)
	if s.cache.knows(state) {
		return nil
	}
	listing, err := dir.ReadDir(-1)
	if err != nil {
		return err
	}
	slices.Sort(names)
	listed := make([]bool, len(names))
	var others []string
	repository := false
	for _, entry := range listing {
		switch i, tracked := slices.BinarySearch(names, entry.Name()); {
		case tracked:
			listed[i] = true
		case entry.Name() == ".git":
			repository = prefix != ""
		case entry.IsDir():
			others = append(others, prefix+entry.Name()+"/")
		default:
			others = append(others, prefix+entry.Name())
			if entry.Type()&^fs.ModeSymlink != 0 {
				s.locked(func() { s.special = append(s.special, prefix+entry.Name()) })
			}
		}
	}
	if len(others) == 0 && !repository && !slices.Contains(listed, false) {
		s.cache.add(state)
		return nil
	}
	s.locked(func() {
		s.found.Untracked = append(s.found.Untracked, others...)
		if repository {
			s.found.Repositories = append(s.found.Repositories, prefix+".git")
		}
		for i, name := range names {
			if !listed[i] {
				_, err := os.Lstat(filepath.Join(dir.Name(), name))
				s.respelled = s.respelled || err == nil
			}
		}
	})
	return nil
}
