package chains

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"gitbaton/gitops/shellword"
)

// The variables of a fan-out over paths: the item, and its folder.
const (
	PathVariable = "path"
	DirVariable  = "dir"
)

// Paths says which files or folders a fan-out has as its items.
type Paths struct {
	// Globs are read as those of --scope are.
	Globs []string
	By    Unit
}

// Unit says what one item of a fan-out over paths is.
type Unit string

// The units.
const (
	ByFile   Unit = "file"
	ByFolder Unit = "folder"
)

// NamesPath reports whether a command places the path or the folder of an item.
func NamesPath(command string) bool {
	for _, p := range shellPlaceholders(command) {
		if p.name == PathVariable || p.name == DirVariable {
			return true
		}
	}
	return false
}

// ShellWord returns a variable's value as one would type it into a command: in
// quotes if it needs them, unless the command has some around the variable.
func ShellWord(command, variable, value string) string {
	before, _, _ := strings.Cut(command, "{"+variable+"}")
	if strings.Count(before, `"`)%2+strings.Count(before, "'")%2 > 0 {
		return value
	}
	return shellword.Quote(value)
}

// SetPaths fixes the list of a fan-out over paths.
func (f *FanOut) SetPaths(names []string) {
	f.List = make([]json.RawMessage, len(names))
	for i, name := range names {
		f.List[i] = encode(name)
	}
	f.MaxItems = len(names)
}

// PathList returns the items of a fan-out over paths, or nil.
func (f *FanOut) PathList() (names []string) {
	if f.Paths == nil {
		return nil
	}
	for _, value := range f.List {
		names = append(names, plainText(value))
	}
	return names
}

// item returns the item that a path is.
func (p *Paths) item(value json.RawMessage) Item {
	name := plainText(value)
	item := Item{Key: name, Value: value, Path: name, dir: name}
	if p.By == ByFile {
		item.dir = path.Dir(name)
	}
	return item
}

// asArgument keeps a program from taking a path for an option.
func asArgument(name string) string {
	if strings.HasPrefix(name, "-") {
		return "./" + name
	}
	return name
}

// HasPaths reports whether the chain has a fan-out over paths.
func (c *Chain) HasPaths() bool {
	return slices.ContainsFunc(c.FanOuts(), func(f *FanOut) bool { return f.Paths != nil })
}

// OverPaths reports whether the entry is a fan-out over paths.
func (e *Entry) OverPaths() bool { return e.FanOut != nil && e.FanOut.Paths != nil }

// IsPathItem reports whether a position is that of an item of a fan-out over paths.
func (c *Chain) IsPathItem(position Position) bool {
	rest := positionReader(position.Parts())
	entry := rest.entry(c.Entries)
	return entry != nil && entry.OverPaths() && len(rest) == 1 && rest[0].Kind == Declared
}
