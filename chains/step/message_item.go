package step

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gitbaton/agents/runtime"
	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
)

// pathItem is what the message says of the path that a step is for.
type pathItem struct {
	Path     string
	IsFolder bool
	// Files are those in a folder that the globs match.
	Files string
	// Placed says that the run's task has {path} or {dir} in it, and Dir is the latter's value.
	Placed bool
	Dir    string
	// Open says that the user's scope lets it change files that all items share.
	Open bool
}

// isPathItem reports whether the step itself is an item of a fan-out over paths.
func (s Spec) isPathItem() bool { return s.Item != nil && s.Item.Path != "" }

// addItem gives an item its own files whole, as far as there is room, so that
// its first turn can be the edit.
func (t *attempt) addItem(m *message) error {
	paths, name := t.spec.FanOut.Paths, t.spec.Item.Path
	m.Item = &pathItem{Path: name, Dir: path.Dir(name), Placed: chains.NamesPath(m.RunTask), Open: len(t.runner.Options.Scope) > 0}
	files := []string{name}
	if paths.By == chains.ByFolder {
		var err error
		if files, err = t.matchingFiles(); err != nil {
			return err
		}
		const most = 100
		m.Item.IsFolder, m.Item.Dir, m.Item.Files = true, name, list.UpTo(most, files)
	}
	if !t.resolved.Agent.Has("read") {
		return nil
	}
	room := min(itemLimit, t.room())
	for _, name := range files[:min(len(files), mostCitedFiles)] {
		file, err := t.openCited(name)
		if err != nil {
			return err
		}
		if file == nil {
			continue
		}
		if room = file.Add(file.All(), room); !file.Empty() {
			m.Code = append(m.Code, file)
		}
	}
	return nil
}

// itemLimit is how much of its own code an item is given. It would have to read all of it anyway.
const itemLimit = 96 << 10

// matchingFiles lists the files of a folder that are its item's, and that the fan-out's globs match.
func (t *attempt) matchingFiles() (names []string, err error) {
	items, err := t.runner.itemsOf(t.spec.FanOut)
	if err != nil {
		return nil, err
	}
	for folders := []string{t.spec.Item.Path}; len(folders) > 0; folders = folders[1:] {
		tree := t.files.start
		if folders[0] != "." {
			folder, err := t.run.Repo.Lookup(tree, folders[0])
			if err != nil {
				return nil, err
			}
			tree = folder.Subtree()
		}
		entries, err := t.run.Repo.ReadTree(tree)
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", folders[0], err)
		}
		for _, base := range slices.Sorted(maps.Keys(entries)) {
			name, entry := path.Join(folders[0], base), entries[base]
			_, isItem := items.byPath[name]
			if entry.IsFile() && items.globs.Allows(name) {
				names = append(names, name)
			} else if !entry.Subtree().IsZero() && !isItem && folders[0] != "." {
				folders = append(folders, name)
			}
		}
	}
	return names, nil
}

// sharePrefix marks the start of an item's message, which every item of its fan-out is sent.
func (t *attempt) sharePrefix(job *runtime.Job) {
	if t.spec.isPathItem() && strings.HasPrefix(job.Prompt, t.shared) {
		job.SharedPrefix = t.shared
	}
}

// sharedPart returns the start of a message's text that comes before all that is the step's own.
func sharedPart(m message, text string) string {
	common := prompt("message.md", message{RunTask: m.RunTask, Conversation: m.Conversation, Commits: m.Commits, Files: m.Files, Previous: m.Previous, PreviousFrom: m.PreviousFrom})
	if !strings.HasPrefix(text, common) {
		return ""
	}
	return common
}

// addMissing names the items that earlier groups set aside.
func (t *attempt) addMissing(m *message) error {
	const most = 50
	missing, err := t.run.Missing()
	m.Missing = list.UpTo(most, trail.ItemsOf(missing))
	return err
}
