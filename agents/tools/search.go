package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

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

func (w *Workspace) grepTool() Tool {
	return reading(New("grep", "Search file contents by regex. Respects .gitignore.",
		`{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"},"glob":{"type":"string"},"ignoreCase":{"type":"boolean"},"literal":{"type":"boolean"},"context":{"type":"integer"},"limit":{"type":"integer"}},"required":["pattern"]}`,
		w.grep))
}

func (w *Workspace) grep(ctx context.Context, args grepArgs) (string, error) {
	s, err := w.startSearch(ctx, args.Path, args.Glob)
	if err != nil {
		return "", err
	}
	defer s.root.Close()
	query := gitops.Grep{
		Pattern: args.Pattern, Root: s.root.Name(), Path: s.rel, Ignored: !s.folder || !s.worktree,
		IgnoreCase: args.IgnoreCase, Literal: args.Literal, Context: args.Context,
	}
	if s.mounted {
		query.Ignored, query.Run = true, w.grepInSandbox
	}
	found, mask := newListing(args.Limit, 100), w.grepMasker(s.place)
	var file, shown string // shown is empty for a file that is passed over
	collect := func(line gitops.GrepLine) bool {
		if line.Path != file {
			file, shown = line.Path, ""
			if s.wants(file) && w.searchable(s.place, file) {
				shown = w.display(s.place, file)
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
	err = w.config.Git.Grep(ctx, query, collect)
	if err == nil && file == "" && !query.Ignored && s.rel != "." {
		// An ignored folder is searched when it is asked for by name.
		var files []string
		if files, err = w.config.Git.Files(ctx, s.rel); err == nil && len(files) == 0 {
			query.Ignored = true
			err = w.config.Git.Grep(ctx, query, collect)
		}
	}
	return found.result("matches", "narrow the search or raise limit"), err
}

// searchable judges a file by its content, since a repository's attributes
// could call any text binary.
func (w *Workspace) searchable(p place, rel string) bool {
	p.rel = rel
	if w.permit(p, path.Join(p.root.Name(), rel), forReading) != nil {
		return false
	}
	file, err := p.open(os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, binaryProbe))
	return err == nil && !isBinary(start)
}

type findArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path"`
	Limit   int    `json:"limit"`
}

func (w *Workspace) findTool() Tool {
	return reading(New("find", "Find files by glob. Respects .gitignore.",
		`{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"},"limit":{"type":"integer"}},"required":["pattern"]}`,
		w.find))
}

func (w *Workspace) find(ctx context.Context, args findArgs) (string, error) {
	s, err := w.startSearch(ctx, args.Path, args.Pattern)
	if err != nil {
		return "", err
	}
	defer s.root.Close()
	var files []string
	if s.worktree {
		if files, err = w.config.Git.Files(ctx, s.rel); err != nil {
			return "", err
		}
	}
	if len(files) == 0 { // a folder that git does not list, asked for by name
		files = []string{s.rel + "/"}
	}
	found := newListing(args.Limit, 1000)
	for _, file := range s.expand(ctx, files) {
		if !s.wants(file) {
			continue
		}
		// The index still lists a file that the step has deleted.
		if _, err := s.root.Lstat(file); err == nil && !found.add(w.display(s.place, file)) {
			break
		}
	}
	return found.result("files", "narrow the pattern or raise limit"), context.Cause(ctx)
}

// search is where grep or find looks, and for which names.
type search struct {
	place
	folder bool
	glob   string
	negate bool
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
	if s.place, err = w.locate(ctx, name, forReading); err != nil {
		return s, err
	}
	info, err := s.root.Stat(s.rel)
	if err != nil {
		s.root.Close()
		return s, s.explain(err)
	}
	s.folder = info.IsDir()
	return s, nil
}

// wants matches the glob against the end of a path, so that it may be written
// from the root, from the folder searched, or as a bare name.
func (s search) wants(file string) bool {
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
		if _, deeper := disk.Below(dir, s.rel); deeper {
			dir = s.rel
		}
		// What cannot be read is passed over, so only a cancellation ends the walk.
		_ = fs.WalkDir(s.root.FS(), dir, func(file string, entry fs.DirEntry, _ error) error {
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
