package worktree

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

const (
	// maxCompared bounds the size of files that are compared line by line, and
	// maxComparisons how many pairs of them are in one capture.
	maxCompared    = 1 << 20
	maxComparisons = 2000
	// minSimilarity is the share of a file that must be the same for git to call it renamed.
	minSimilarity = 0.5
)

// findMoves looks among the ignored files for the tracked ones that diff says
// are deleted. A file that was tracked in spite of the ignore rules stays tracked
// where it went. Any other that went to an ignored place is named.
func (s *slot) findMoves(ctx context.Context, diff []gitops.Change) (*changes, error) {
	moved := &changes{root: s.git.Dir}
	finder := moveFinder{slot: s, byName: map[string][]*newFile{}, bySize: map[int64][]*newFile{}, byExtension: map[string][]*newFile{}}
	deleted := deletions(diff)
	if len(deleted) == 0 {
		return moved, nil
	}
	ignored, err := s.ignoredFiles(ctx)
	if err != nil {
		return nil, err
	}
	// A file that is still in its place was only dropped from the index.
	ignored = slices.DeleteFunc(ignored, func(name string) bool { return deleted[name].Exists() })
	if len(ignored) == 0 {
		return moved, nil
	}
	for _, change := range diff {
		if !change.Old.Exists() && !disk.Within(change.Path, s.Claim.Always...) {
			finder.addCandidate(change.Path, false)
		}
	}
	for _, name := range ignored {
		finder.addCandidate(name, true)
	}
	var names []string
	for _, change := range diff {
		if deleted[change.Path].Exists() && !disk.Exists(s.path(change.Path)) {
			names = append(names, change.Path)
		}
	}
	forced, err := s.index().Ignored(ctx, names)
	if err != nil {
		return nil, err
	}
	wasForced := setOf(forced)
	var carried []string
	for _, name := range names {
		to, err := finder.find(name, deleted[name].Hash, wasForced[name])
		switch {
		case err != nil:
			return nil, err
		case to == nil || !to.ignored:
		case wasForced[name]:
			carried = append(carried, to.path)
		default:
			moved.left = append(moved.left, Left{to.path, whyMovedAway})
		}
	}
	return moved, moved.untracked(carried)
}

// deletions returns the files that diff removes, by path, except one whose
// content it adds elsewhere.
func deletions(diff []gitops.Change) map[string]gitops.Entry {
	added := map[gitops.Hash]int{}
	for _, change := range diff {
		if !change.Old.Exists() {
			added[change.New.Hash]++
		}
	}
	deleted := map[string]gitops.Entry{}
	for _, change := range diff {
		switch {
		case change.New.Exists() || change.Old.Mode == gitops.ModeSubmodule:
		case added[change.Old.Hash] > 0:
			added[change.Old.Hash]--
		default:
			deleted[change.Path] = change.Old
		}
	}
	return deleted
}

// ignoredFiles lists the files among the step's leftovers.
func (s *slot) ignoredFiles(ctx context.Context) (files []string, err error) {
	leftovers, err := s.leftovers(ctx)
	if err != nil {
		return nil, err
	}
	c := changes{root: s.git.Dir}
	for _, name := range leftovers {
		inside, err := c.filesIn(name)
		if err != nil {
			return nil, err
		}
		files = append(files, inside...)
	}
	return slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "/") || !gitops.Trackable(name) }), nil
}

// newFile is a place that a deleted file may have gone to.
type newFile struct {
	path    string
	info    fs.FileInfo
	ignored bool
	taken   bool
	hash    gitops.Hash // zero until it is needed
}

type moveFinder struct {
	slot                *slot
	byName, byExtension map[string][]*newFile
	bySize              map[int64][]*newFile
	comparisons         int
}

func (m *moveFinder) addCandidate(name string, ignored bool) {
	info, err := os.Lstat(m.slot.path(name))
	if err != nil || !storable(info) {
		return
	}
	file := &newFile{path: name, info: info, ignored: ignored}
	m.byName[path.Base(name)] = append(m.byName[path.Base(name)], file)
	m.byExtension[path.Ext(name)] = append(m.byExtension[path.Ext(name)], file)
	m.bySize[info.Size()] = append(m.bySize[info.Size()], file)
}

// find returns where the file that was at name has gone, or nil. Without forced
// it takes only the same content, or a similar file of the same name,
// since builds copy and translate source files.
func (m *moveFinder) find(name string, blob gitops.Hash, forced bool) (found *newFile, err error) {
	size, err := m.slot.pool.repo.Size(blob)
	if err != nil {
		return nil, err
	}
	sameName := m.byName[path.Base(name)]
	found = m.identical(sameName, blob, size)
	if found == nil && size > 0 {
		found = m.identical(m.bySize[size], blob, size)
	}
	if found == nil {
		found, err = m.mostSimilar(sameName, blob, size)
	}
	if found == nil && err == nil && forced {
		found, err = m.mostSimilar(m.byExtension[path.Ext(name)], blob, size)
	}
	if found == nil && forced {
		if i := slices.IndexFunc(sameName, func(file *newFile) bool { return !file.taken }); i >= 0 {
			found = sameName[i]
		}
	}
	if found != nil {
		found.taken = true
	}
	return found, err
}

func (m *moveFinder) identical(files []*newFile, blob gitops.Hash, size int64) *newFile {
	for _, file := range files {
		if file.taken || file.info.Size() != size || size > maxNewFile {
			continue
		}
		if file.hash.IsZero() {
			file.hash = gitops.BlobHash(m.read(file))
		}
		if file.hash == blob {
			return file
		}
	}
	return nil
}

func (m *moveFinder) mostSimilar(files []*newFile, blob gitops.Hash, size int64) (best *newFile, err error) {
	if len(files) == 0 || size > maxCompared || m.comparisons >= maxComparisons {
		return nil, nil
	}
	old, err := m.slot.pool.repo.ReadBlob(blob)
	if err != nil {
		return nil, err
	}
	most := 0.0
	for _, file := range files {
		if file.taken || file.info.Size() > maxCompared || m.comparisons >= maxComparisons {
			continue
		}
		m.comparisons++
		if share := sharedLines(old, m.read(file)); share >= minSimilarity && share > most {
			best, most = file, share
		}
	}
	return best, nil
}

// read returns a file's content or a link's target. One that has gone has none.
func (m *moveFinder) read(file *newFile) []byte {
	if !file.info.Mode().IsRegular() {
		target, _ := os.Readlink(m.slot.path(file.path))
		return []byte(target)
	}
	content, _ := os.ReadFile(m.slot.path(file.path))
	return content
}

// sharedLines returns the share of old's bytes that lie in lines which now has too.
func sharedLines(old, now []byte) float64 {
	lines := map[string]int{}
	for line := range bytes.Lines(now) {
		lines[string(bytes.TrimSpace(line))]++
	}
	shared := 0
	for line := range bytes.Lines(old) {
		if key := string(bytes.TrimSpace(line)); lines[key] > 0 {
			lines[key]--
			shared += len(line)
		}
	}
	return float64(shared) / float64(max(len(old), 1))
}
