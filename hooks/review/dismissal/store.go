package dismissal

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"

	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/gitops"
	"gitbaton/hooks/store"
)

// What this clone remembers. The tables' names and their values' fields are stored.
const (
	// uncommitted holds a copy of each dismissal that was made here, by its file,
	// so that it works in every worktree until the file is committed.
	uncommitted store.Table[Dismissal] = "dismissed"
	// byID holds the dismissals of release 1, which have no code, by the finding's id.
	byID store.Table[struct{ Reason, Severity string }] = "dismissals"
)

// Store reads and writes the dismissals of a repository.
type Store struct {
	Repo *gitops.Repo
	// Policy is the tree whose dismissals are trusted. If it is zero, the checkout's are.
	Policy gitops.Hash
	// Mask takes secrets out of a text.
	Mask func(string) string
	// Warn is told of each file that cannot be read, once. Such a file dismisses nothing.
	Warn func(string)

	warned  map[string]bool
	folders map[gitops.Hash]Files
}

func (s *Store) warn(err error) {
	if s.warned == nil {
		s.warned = map[string]bool{}
	}
	if !s.warned[err.Error()] {
		s.warned[err.Error()] = true
		s.Warn(s.Mask(err.Error()) + "; it dismisses nothing")
	}
}

// inTree returns the dismissals of a tree.
func (s *Store) inTree(tree gitops.Hash) Files {
	if tree.IsZero() {
		return nil
	}
	folder, err := s.Repo.Lookup(tree, Dir)
	if files, known := s.folders[folder.Subtree()]; known && err == nil {
		return files
	}
	entries, listErr := s.Repo.ReadTree(folder.Subtree())
	if err = errors.Join(err, listErr); err != nil {
		s.warn(fmt.Errorf("read %s: %w", Dir, err))
		return nil
	}
	files := Files{}
	for name, entry := range entries {
		s.add(files, path.Join(Dir, name), func() (string, error) { return s.readBlob(entry) })
	}
	if s.folders == nil {
		s.folders = map[gitops.Hash]Files{}
	}
	s.folders[folder.Subtree()] = files
	return files
}

func (s *Store) readBlob(entry gitops.Entry) (string, error) {
	if !entry.IsFile() {
		return "", errors.New("not a plain file")
	}
	if size, err := s.Repo.Size(entry.Hash); err != nil {
		return "", err
	} else if size > largestFile {
		return "", fmt.Errorf("larger than %d KiB", largestFile>>10)
	}
	content, err := s.Repo.ReadBlob(entry.Hash)
	return source.Decode(content), err
}

// inCheckout returns the dismissals among the user's files.
func (s *Store) inCheckout() Files {
	folder := settings.FindPlaces(s.Repo.Dir).InProject(Dir)
	entries, _ := os.ReadDir(folder.Abs) // there is none until something is dismissed
	files := Files{}
	for _, entry := range entries {
		s.add(files, path.Join(Dir, entry.Name()), folder.Join(entry.Name()).ReadOptional)
	}
	return files
}

func (s *Store) add(files Files, name string, read func() (string, error)) {
	if !IsFile(name) {
		return
	}
	text, err := read()
	if err != nil {
		s.warn(fmt.Errorf("read %s: %w", name, err))
	} else if d, err := parse(name, text); err != nil {
		s.warn(err)
	} else {
		files[name] = d
	}
}

// trusted returns the dismissals that this clone has made, and those of the policy.
func (s *Store) trusted() Files {
	files := Files{}
	for _, d := range uncommitted.All(s.Repo) {
		files[d.File] = d
	}
	if s.Policy.IsZero() {
		maps.Copy(files, s.inCheckout())
	} else {
		maps.Copy(files, s.inTree(s.Policy))
	}
	return files
}

// All lists the dismissals that this clone has made, and those of the policy.
func (s *Store) All() []Dismissal { return s.trusted().sorted() }

// Save puts a dismissal in force and writes its file, which it then names.
func (s *Store) Save(d *Dismissal) error {
	name, text, err := d.encode()
	if err != nil {
		return err
	}
	// A project's links must not lead the file out of the checkout.
	root, err := os.OpenRoot(s.Repo.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(Dir, 0o777); err != nil {
		return fmt.Errorf("make %s: %w", Dir, err)
	}
	if err := root.WriteFile(name, []byte(text), 0o666); err != nil {
		return fmt.Errorf("write the dismissal: %w", err)
	}
	d.File = name
	return uncommitted.Put(s.Repo, name, *d)
}

// Remove withdraws a dismissal from this clone, and deletes its file from the checkout.
func (s *Store) Remove(d Dismissal) error {
	byID.Delete(s.Repo, d.ID)
	if d.File == "" {
		return nil
	}
	uncommitted.Delete(s.Repo, d.File)
	root, err := os.OpenRoot(s.Repo.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.Remove(d.File); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("delete the dismissal: %w", err)
	}
	return nil
}

// Committed drops this clone's copies of the dismissals that a commit's tree
// holds. From then on the files decide, so deleting one reopens its finding.
func (s *Store) Committed(tree gitops.Hash) {
	for name := range s.inTree(tree) {
		uncommitted.Delete(s.Repo, name)
	}
}
