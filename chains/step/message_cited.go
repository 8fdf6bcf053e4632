package step

import (
	"cmp"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/chains/cite"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

const (
	// citedLimit is how much cited code a step is given.
	citedLimit = 40 << 10
	// smallFile is the size up to which a file that is only named is given whole,
	// and wholeFilesLimit how much of the room such files may take.
	smallFile, wholeFilesLimit = 8 << 10, 16 << 10
	// citingLimit is how far into a text citations are looked for, and
	// mostCitedFiles how many files are opened for them.
	citingLimit, mostCitedFiles = 64 << 10, 40
)

// citingText is a text that a step is given, with the tree that its line numbers count in.
type citingText struct {
	text string
	tree gitops.Hash
	// byAgent says that the files it names were picked, as those in a command's output are not.
	byAgent bool
}

// quotedFile is the cited lines of a file.
type quotedFile struct {
	Name string
	*cite.Excerpt

	path string
	size int
}

// isRecord reports whether a path lies in the folder of any run.
func isRecord(name string) bool { return disk.Within(name, trail.RunsDir) }

// citingTexts returns what the step is given to read, the most specific first.
func (t *attempt) citingTexts(files []loadedFile) []citingText {
	task := citingText{text: t.task, tree: t.run.Start.Tree}
	if t.spec.IsChild() {
		task.tree = t.spec.given()
	}
	var texts []citingText
	if !strings.Contains(t.spec.Step.Task, "{diff}") {
		texts = append(texts, task)
	}
	if t.spec.Outputs != nil && t.spec.Item == nil {
		previous := t.spec.Outputs.Previous
		for i, from := range previous.From[:min(len(previous.From), len(previous.Values))] {
			texts = append(texts, citingText{previous.Values[i], from.Commit.Tree, !from.IsCommand()})
		}
	}
	for _, file := range slices.Backward(files) {
		if file.handoff { // one that a merge has joined is good for the files that the run has left alone
			texts = append(texts, citingText{file.Text, cmp.Or(file.From.Commit.Tree, t.run.Start.Tree), !file.From.IsCommand()})
		}
	}
	return texts
}

// quoteCited gives the message the code that its texts cite, as far as there is room.
func (t *attempt) quoteCited(m *message) error {
	if !t.resolved.Agent.Has("read") || t.runner.Options.Review || t.spec.Conflict != nil {
		return nil
	}
	citations, err := t.citations(t.citingTexts(m.Files))
	if err != nil {
		return err
	}
	files := map[string]*quotedFile{}
	for _, c := range citations {
		if _, opened := files[c.Path]; opened || len(files) == mostCitedFiles {
			continue
		}
		if files[c.Path], err = t.openCited(c.Path); err != nil {
			return err
		}
		if files[c.Path] != nil {
			m.Code = append(m.Code, files[c.Path])
		}
	}
	citations = slices.DeleteFunc(citations, func(c cite.Citation) bool { return files[c.Path] == nil })
	// The cited lines come before all that only surrounds them.
	room := min(citedLimit, t.room())
	ranged := slices.DeleteFunc(slices.Clone(citations), func(c cite.Citation) bool { return c.Lines.First == 0 })
	for _, c := range ranged {
		room = files[c.Path].Add(c.Lines, room)
	}
	for _, c := range ranged {
		room = files[c.Path].Add(files[c.Path].Around(c.Lines), room)
	}
	for _, file := range m.Code {
		if imports, found := file.Imports(); found && !file.Empty() {
			room = file.Add(imports, room)
		}
	}
	room = min(room, wholeFilesLimit)
	for _, file := range m.Code {
		loaded := slices.ContainsFunc(m.Files, func(f loadedFile) bool { return f.Name == file.Name && f.Text != "" })
		inDiff := m.Change != nil && slices.Contains(m.Change.paths, file.path)
		if file.size <= smallFile && !loaded && !inDiff {
			room = file.Add(file.All(), room)
		}
	}
	m.Code = slices.DeleteFunc(m.Code, func(file *quotedFile) bool { return file.Empty() })
	return nil
}

// openCited returns nil for a file that is not to be shown.
func (t *attempt) openCited(name string) (*quotedFile, error) {
	entry, err := t.run.Repo.Lookup(t.files.start, name)
	if err != nil {
		return nil, err
	}
	text, err := t.shownText(name, entry)
	if errors.Is(err, errNotShown) {
		return nil, nil
	}
	return &quotedFile{Name: t.spec.fromCwd(name), Excerpt: cite.NewExcerpt(strings.ToValidUTF8(text, "\uFFFD")), path: name, size: len(text)}, err
}

// citations returns the places that texts cite. Lines of a file that has changed
// since are left out, since their numbers may now mean other code.
func (t *attempt) citations(texts []citingText) (all []cite.Citation, err error) {
	finder := &fileFinder{repo: t.run.Repo, tree: t.files.start, cwd: t.spec.Step.Cwd, folders: map[gitops.Hash]map[string]gitops.Entry{}, byBase: map[string]string{}}
	for _, citing := range texts {
		for _, c := range cite.Find(citing.text[:min(len(citing.text), citingLimit)], finder.resolve) {
			// An item's step reads the plan of all the items, and needs only the code of its own.
			foreign := t.spec.Item != nil && !strings.Contains(t.task, t.spec.fromCwd(c.Path))
			current := c.Lines.First > 0 && finder.entry(citing.tree, c.Path) == finder.entry(finder.tree, c.Path)
			if !foreign && (current || c.Lines.First == 0 && citing.byAgent) {
				all = append(all, c)
			}
		}
	}
	return list.Distinct(all), finder.err
}

// fileFinder tells which words of a text are files of a tree. It follows no link.
type fileFinder struct {
	repo    *gitops.Repo
	tree    gitops.Hash
	cwd     string
	folders map[gitops.Hash]map[string]gitops.Entry
	// byBase holds the files found so far, which texts go on to call by their last part.
	byBase map[string]string
	err    error
}

func (f *fileFinder) resolve(word string) string {
	for _, name := range []string{path.Join(f.cwd, word), path.Clean(word)} {
		if filepath.IsLocal(name) && !isRecord(name) && f.entry(f.tree, name).IsFile() {
			f.byBase[path.Base(name)] = name
			return name
		}
	}
	return f.byBase[word]
}

// entry is Repo.Lookup that reads each folder once.
func (f *fileFinder) entry(tree gitops.Hash, name string) gitops.Entry {
	entry := gitops.Entry{Mode: gitops.ModeDir, Hash: tree}
	for part := range strings.SplitSeq(name, "/") {
		folder := entry.Subtree()
		if _, read := f.folders[folder]; !read && f.err == nil {
			f.folders[folder], f.err = f.repo.ReadTree(folder)
		}
		entry = f.folders[folder][part]
	}
	return entry
}
