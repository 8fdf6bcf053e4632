// Package mine finds in a repository's history the commits that brought a bug
// which was later fixed, and clean commits of like size. It calls no model.
package mine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"gitbaton/agents/source"
	"gitbaton/chains/list"
	"gitbaton/gitops"
	"gitbaton/hooks/review/ranges"
)

// Kind says what a review of a case should find.
type Kind string

// The kinds of case.
const (
	Bug   Kind = "bug"
	Clean Kind = "clean"
)

// Case is a commit to review, with the answer.
type Case struct {
	Kind    Kind   `json:"kind"`
	Commit  string `json:"commit"`
	Subject string `json:"subject,omitempty"`
	// Size is how many lines of code it adds and removes.
	Size int `json:"size,omitempty"`
	// Fix is the later commit that mended the bug.
	Fix        string `json:"fix,omitempty"`
	FixSubject string `json:"fixSubject,omitempty"`
	// Lines are what the fix changed, numbered as Commit has them.
	Lines []Lines `json:"lines,omitempty"`
	// Note is for people.
	Note string `json:"note,omitempty"`
}

// Lines is a stretch of a file.
type Lines struct {
	Path  string `json:"path"`
	First int    `json:"first"`
	Last  int    `json:"last"`
}

// File is a list of cases as people keep it.
type File struct {
	Cases []Case `json:"cases"`
}

// Read returns the cases of a file, checked against the repository, with full
// names for their commits. Its error names all that is wrong.
func Read(repo *gitops.Repo, name string) ([]Case, error) {
	text, err := source.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %s; make one with `git baton eval --list`", name)
	} else if err != nil {
		return nil, err
	}
	doc, err := source.ParseJSON(name, text)
	if err != nil {
		return nil, err
	}
	var file File
	if err := doc.Decode(&file); err != nil {
		return nil, err
	}
	var problems source.Problems
	checkKeys(doc.Field(), &problems)
	if len(file.Cases) == 0 {
		problems.Errorf(doc.Pos(""), `it has no "cases"; `+"`git baton eval --list` prints some")
	}
	seen := map[string]source.Pos{}
	for i := range file.Cases {
		c, place := &file.Cases[i], doc.Pos("/cases/"+strconv.Itoa(i))
		if err := c.resolve(repo); err != nil {
			problems.Add(place, err)
		} else if first, twice := seen[c.Commit]; twice {
			problems.Errorf(place, "the commit %.10s is also the case at line %d; keep one, with the lines of both", c.Commit, first.Line)
		} else {
			seen[c.Commit] = place
		}
	}
	return file.Cases, problems.Err()
}

// checkKeys refuses keys that are unknown or repeated, since a case that is read
// in part gives a wrong score.
func checkKeys(file source.Field, problems *source.Problems) {
	known := map[string][]string{
		"cases": {"kind", "commit", "subject", "size", "fix", "fixSubject", "lines", "note"},
		"lines": {"path", "first", "last"},
	}
	var visit func(object source.Field, keys []string)
	visit = func(object source.Field, keys []string) {
		seen := map[string]bool{}
		for i := 0; i+1 < len(object.Value.Content); i += 2 {
			key, value := object.Value.Content[i], object.Value.Content[i+1]
			place := source.Pos{File: object.File, Line: key.Line}
			if !slices.Contains(keys, key.Value) {
				problems.Errorf(place, "unknown key %q%s", key.Value, cmp.Or(source.Hint(key.Value, keys), "; the keys are "+strings.Join(keys, ", ")))
				continue
			}
			if seen[key.Value] {
				problems.Errorf(place, "%q is given twice; keep one", key.Value)
			}
			seen[key.Value] = true
			for _, item := range value.Content {
				visit(source.Field{Pos: place, Value: item}, known[key.Value])
			}
		}
	}
	visit(file, []string{"cases"})
}

// resolve checks a case, and fills in what the repository knows of it.
func (c *Case) resolve(repo *gitops.Repo) error {
	switch {
	case c.Kind != Bug && c.Kind != Clean:
		return fmt.Errorf(`kind must be "bug" or "clean", not %q`, c.Kind)
	case c.Commit == "":
		return errors.New(`the case has no "commit"`)
	case c.Kind == Bug && len(c.Lines) == 0:
		return errors.New(`a bug needs "lines", which say where a finding must land`)
	case c.Kind == Clean && (len(c.Lines) > 0 || c.Fix != ""):
		return errors.New(`a clean case has no "lines" or "fix"; remove them, or make its kind "bug"`)
	}
	commit, err := ranges.Resolve(repo, c.Commit)
	if err != nil {
		return err
	}
	if len(commit.Parents) == 0 {
		return fmt.Errorf("%.10s has no parent to compare it with; remove the case", commit.Hash)
	}
	c.Commit, c.Subject = commit.Hash.String(), commit.Subject()
	if c.Fix != "" {
		fix, err := ranges.Resolve(repo, c.Fix)
		if err != nil {
			return err
		}
		c.Fix, c.FixSubject = fix.Hash.String(), fix.Subject()
	}
	for i := range c.Lines {
		if err := c.Lines[i].check(repo, commit); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lines) check(repo *gitops.Repo, commit gitops.Commit) error {
	l.Path, l.Last = path.Clean(l.Path), cmp.Or(l.Last, l.First)
	if l.First < 1 || l.Last < l.First {
		return fmt.Errorf("the lines %d to %d of %s are no range; first is at least 1, and last at least first", l.First, l.Last, l.Path)
	}
	text, err := repo.ReadFile(commit.Tree, l.Path)
	if errors.Is(err, gitops.ErrNotFound) {
		return fmt.Errorf("the commit %.10s has no file %q; give the path that it had then", commit.Hash, l.Path)
	}
	if count := bytes.Count(text, []byte("\n")) + 1; err == nil && l.First > count {
		return fmt.Errorf("%s has no line %d in the commit %.10s; number the lines as they were then", l.Path, l.First, commit.Hash)
	}
	return err
}

// Commits returns the case's commit, and the parent that it is compared with.
func (c Case) Commits(repo *gitops.Repo) (commit, parent gitops.Commit, err error) {
	commit, err = repo.ReadCommit(gitops.ParseHash(c.Commit))
	if err != nil {
		return commit, parent, err
	}
	parent, err = repo.ReadCommit(commit.Parents[0])
	return commit, parent, err
}

// Paths returns the files that the case's commit changes.
func (c Case) Paths(repo *gitops.Repo) ([]string, error) {
	commit, parent, err := c.Commits(repo)
	if err != nil {
		return nil, err
	}
	changes, err := repo.Changes(parent.Tree, commit.Tree)
	return list.Paths(changes), err
}
