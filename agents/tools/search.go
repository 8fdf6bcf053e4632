package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gitbaton/agents/tools/textfile"
	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// maxMatchLine bounds one line of grep's result.
const maxMatchLine = 500

type grepArgs struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path"`
	Glob       string `json:"glob"`
	IgnoreCase bool   `json:"ignoreCase"`
	Literal    bool   `json:"literal"`
	Context    int    `json:"context"`
	Limit      int    `json:"limit"`
}

func (w *Workspace) grep(ctx context.Context, args grepArgs) (string, error) {
	s, err := w.startSearch(ctx, args.Path, args.Glob)
	if err != nil {
		return "", err
	}
	defer s.at.root.Close()
	if s.at.mounted && !s.at.worktree {
		return "", fmt.Errorf("%s exists only in the sandbox; search it with a command", s.at.name)
	}
	query := gitops.Grep{
		Pattern: args.Pattern, Root: s.at.root.Name(), Path: s.at.rel, Ignored: !s.folder || !s.at.worktree,
		IgnoreCase: args.IgnoreCase, Literal: args.Literal, Context: args.Context,
	}
	if s.at.mounted {
		query.Ignored, query.Run = true, w.grepInSandbox
	}
	found, mask := newListing(args.Limit, 100), w.grepMasker(s.at)
	var file, shown string // shown is empty for a file that is passed over
	collect := func(line gitops.GrepLine) bool {
		if line.Path != file {
			file, shown = line.Path, ""
			if s.wants(file) && w.searchable(s.at, file) {
				shown = w.display(s.at, file)
			}
		}
		if shown == "" {
			return true
		}
		text := clip(mask(line), maxMatchLine)
		if line.Match {
			return found.add(fmt.Sprintf("%s:%d: %s", shown, line.Number, text))
		}
		return found.note(fmt.Sprintf("%s-%d- %s", shown, line.Number, text))
	}
	err = s.at.files.Grep(ctx, query, s.wants, collect)
	if err == nil && file == "" && !query.Ignored && s.at.rel != "." {
		// An ignored folder is searched when it is asked for by name.
		var files []string
		if files, err = s.at.files.Files(ctx, s.at.rel); err == nil && len(files) == 0 {
			query.Ignored = true
			err = s.at.files.Grep(ctx, query, s.wants, collect)
		}
	}
	return found.result("matches", "narrow the search or raise limit"), err
}

// searchable goes by a file's content, since a repository's attributes
// could call any text binary.
func (w *Workspace) searchable(p location, rel string) bool {
	p.rel = rel
	if w.checkAccess(p, path.Join(p.dir, rel), forReading) != nil {
		return false
	}
	start, err := p.head(textfile.BinaryProbe)
	return err == nil && !textfile.IsBinary(start)
}

type findArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path"`
	Limit   int    `json:"limit"`
}

func (w *Workspace) find(ctx context.Context, args findArgs) (string, error) {
	s, err := w.startSearch(ctx, args.Path, args.Pattern)
	if err != nil {
		return "", err
	}
	defer s.at.root.Close()
	var files []string
	if s.at.worktree {
		if files, err = s.at.files.Files(ctx, s.at.rel); err != nil {
			return "", err
		}
	}
	if len(files) == 0 { // a folder that git does not list, asked for by name
		files = []string{s.at.rel + "/"}
	}
	found := newListing(args.Limit, 1000)
	for _, file := range s.expand(ctx, files) {
		if !s.wants(file) || s.at.source && !w.config.Sandbox.IsSource(path.Join(s.at.dir, file)) {
			continue
		}
		// The index still lists a file that a command has deleted.
		if _, err := s.at.root.Lstat(file); (err == nil || isDraft(s.at.files)) && !found.add(w.display(s.at, file)) {
			break
		}
	}
	return found.result("files", "narrow the pattern or raise limit"), context.Cause(ctx)
}

// search is where grep or find looks, and for which names.
type search struct {
	at     location
	folder bool
	glob   string
	negate bool
	hidden []string // folders
}

func (w *Workspace) startSearch(ctx context.Context, name, glob string) (search, error) {
	var s search
	glob, s.negate = strings.CutPrefix(glob, "!")
	if !doublestar.ValidatePattern(glob) {
		return s, fmt.Errorf("%q is not a valid glob; write one like *.go or src/**/*.{ts,tsx}", glob)
	}
	if w.config.Git == nil {
		return s, errors.New("searching needs a git checkout")
	}
	if glob != "" {
		s.glob = "**/" + strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")
	}
	var err error
	if s.at, err = w.locate(ctx, name, forReading); err != nil {
		return s, err
	}
	info, err := s.at.root.Stat(s.at.rel)
	if err != nil {
		s.at.root.Close()
		return s, s.at.explain(err)
	}
	s.folder, s.hidden = info.IsDir(), w.runsToHide(s.at, glob)
	return s, nil
}

// wants matches the glob against the end of a path, so that it may be written
// from the root, from the folder searched, or as a bare name.
func (s search) wants(file string) bool {
	if disk.Within(file, s.hidden...) {
		return false
	}
	return s.glob == "" || doublestar.MatchUnvalidated(s.glob, file) != s.negate
}

// expand replaces each folder, marked by a final slash, with the files in it
// that lie in the search, and sorts the result.
func (s search) expand(ctx context.Context, names []string) []string {
	files := make([]string, 0, len(names))
	for _, name := range names {
		dir, isDir := strings.CutSuffix(name, "/")
		if !isDir {
			files = append(files, name)
			continue
		}
		if _, deeper := disk.Below(dir, s.at.rel); deeper {
			dir = s.at.rel
		}
		// What cannot be read is passed over, so only a cancellation ends the walk.
		_ = fs.WalkDir(s.at.root.FS(), dir, func(file string, entry fs.DirEntry, _ error) error {
			switch {
			case entry == nil:
			case isGitDir(entry.Name()) && entry.IsDir():
				return fs.SkipDir
			case !isGitDir(entry.Name()) && !entry.IsDir():
				files = append(files, file)
			}
			return ctx.Err()
		})
	}
	slices.Sort(files)
	return slices.Compact(files)
}

type lsArgs struct {
	Path  string `json:"path"`
	Limit int    `json:"limit"`
}

func (w *Workspace) ls(ctx context.Context, args lsArgs) (string, error) {
	p, err := w.locate(ctx, args.Path, forReading)
	if err != nil {
		return "", err
	}
	defer p.root.Close()
	if info, err := p.root.Stat(p.rel); err != nil {
		return "", p.explain(err)
	} else if !info.IsDir() {
		return args.Path, nil
	}
	isDir, err := p.list(ctx, p.rel)
	if err != nil {
		return "", p.explain(err)
	}
	names := newListing(args.Limit, 500)
	for _, name := range slices.Sorted(maps.Keys(isDir)) {
		hidden := isGitDir(name) || w.holdsOnlyRuns(ctx, p, path.Join(p.rel, name))
		if isDir[name] {
			name += "/"
		}
		if !hidden && !names.add(name) {
			break
		}
	}
	return names.result("entries", "raise limit or use find"), nil
}

// list returns the names in a folder below p's root, and for each whether it is a folder.
func (p location) list(ctx context.Context, dir string) (map[string]bool, error) {
	isDir, err := p.files.Unbrought(ctx, dir)
	if err != nil {
		return nil, err
	}
	entries, err := fs.ReadDir(p.root.FS(), dir)
	for _, entry := range entries {
		isDir[entry.Name()] = entry.IsDir()
	}
	return isDir, err
}

// runsToHide returns the folder of the runs' own files, unless a search at p
// asks for it. They repeat the task, so they would match most searches.
func (w *Workspace) runsToHide(p location, glob string) []string {
	runs := path.Dir(w.config.RunDir)
	if w.config.RunDir == "" || !p.worktree || disk.Within(p.rel, runs) || strings.Contains(glob, runs) {
		return nil
	}
	return []string{runs}
}

// holdsOnlyRuns reports whether an entry of the folder at p is there only for the runs' files.
func (w *Workspace) holdsOnlyRuns(ctx context.Context, p location, rel string) bool {
	for _, runs := range w.runsToHide(p, "") {
		if rel == path.Dir(runs) {
			names, _ := p.list(ctx, rel) // what cannot be read is shown
			return len(names) == 1 && names[path.Base(runs)]
		}
		if rel == runs {
			return true
		}
	}
	return false
}
