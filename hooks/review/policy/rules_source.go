package policy

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/chains/list"
	"gitbaton/gitops"
)

// Source is where rules are read from.
type Source interface {
	// Text returns a file's text, following links, or "" if there is no such file.
	Text(name string) (string, error)
	// List returns, sorted, the files in and below a folder.
	List(dir string) ([]string, error)
}

// Tree is the rules that a commit holds.
type Tree struct {
	Repo *gitops.Repo
	Hash gitops.Hash
}

// resolve returns the path and the entry that a name leads to through links, those of its folders included.
func (t Tree) resolve(name string) (string, gitops.Entry, error) {
	const mostLinks = 8
	for range mostLinks {
		if !fs.ValidPath(name) {
			return "", gitops.Entry{}, errors.New("it leads out of the repository")
		}
		found, entry, err := t.longestPrefix(name)
		if err != nil || entry.Mode != gitops.ModeSymlink {
			if found != name {
				entry = gitops.Entry{}
			}
			return name, entry, err
		}
		target, err := t.Repo.ReadBlob(entry.Hash)
		if err != nil {
			return "", entry, err
		}
		name = path.Join(path.Dir(found), string(target), name[len(found):])
	}
	return "", gitops.Entry{}, errors.New("its links go round in a circle")
}

// longestPrefix returns as much of a path as the tree has, which may be ".".
func (t Tree) longestPrefix(name string) (found string, entry gitops.Entry, err error) {
	for found = name; found != "."; found = path.Dir(found) {
		entry, err = t.Repo.Lookup(t.Hash, found)
		if err != nil || entry.Exists() {
			break
		}
	}
	return found, entry, err
}

// Text implements [Source].
func (t Tree) Text(name string) (string, error) {
	_, entry, err := t.resolve(name)
	if err != nil || !entry.IsFile() {
		return "", err
	}
	if size, err := t.Repo.Size(entry.Hash); err != nil || size > source.MaxSize {
		return "", errors.Join(err, errors.New("it is larger than the limit of 1 MiB"))
	}
	content, err := t.Repo.ReadBlob(entry.Hash)
	return source.Decode(content), err
}

// List implements [Source]. It names the files of a linked folder as a change to them would.
func (t Tree) List(dir string) (names []string, err error) {
	dir, entry, err := t.resolve(dir)
	if err != nil || entry.Mode != gitops.ModeDir {
		return nil, err
	}
	files, err := t.Repo.Changes(gitops.EmptyTree(), entry.Hash)
	for _, file := range files {
		names = append(names, path.Join(dir, file.Path))
	}
	slices.Sort(names)
	return names, err
}

// Checkout is the rules in the user's files. The checkout usually holds the change
// under review, so a file that the change touches is read as it was before.
type Checkout struct {
	Root    settings.Path
	Before  Tree
	Touched map[string]bool
}

// Text implements [Source].
func (c Checkout) Text(name string) (string, error) {
	if c.Touched[name] {
		return c.Before.Text(name)
	}
	file := c.Root.Join(name)
	// Most names are of no file, which one call tells, where following links takes one for each folder.
	target := file.Abs
	_, err := os.Stat(target)
	if err == nil {
		target, err = filepath.EvalSymlinks(target)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	if inside, err := filepath.Rel(c.Root.Abs, target); err == nil && c.touches(filepath.ToSlash(inside)) {
		return c.Before.Text(name)
	}
	// The checkout holds ignored files, such as .env, that no model may be sent.
	if !slices.ContainsFunc([]string{".md", ".mdc", ".txt", "rules"}, func(end string) bool { return strings.HasSuffix(strings.ToLower(target), end) }) {
		return "", errors.New("it links to a file that is not Markdown, text or rules")
	}
	return file.ReadOptional()
}

// touches ignores case, as many file systems do.
func (c Checkout) touches(name string) bool {
	for touched := range c.Touched {
		if strings.EqualFold(touched, name) {
			return true
		}
	}
	return false
}

// List implements [Source].
func (c Checkout) List(dir string) ([]string, error) {
	before, err := c.Before.List(dir)
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(before, func(name string) bool { return !c.Touched[name] })
	err = fs.WalkDir(os.DirFS(c.Root.Abs), dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		err = nil
	}
	slices.Sort(names)
	return list.Distinct(names), err
}
