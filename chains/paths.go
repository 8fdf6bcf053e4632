package chains

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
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
	quoted, err := syntax.Quote(value, syntax.LangBash)
	if err != nil || strings.Count(before, `"`)%2+strings.Count(before, "'")%2 > 0 {
		return value
	}
	return quoted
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

// readExpand reads where a fan-out's list comes from.
func readExpand(v value, f *FanOut) {
	by := ByFile
	hasUnit := false
	var list []value
	fields{
		"from":     func(v value) { pointerFields(&f.From).set(v.members()...) },
		"items":    func(v value) { list = readItems(v) },
		"paths":    func(v value) { f.Paths = &Paths{Globs: readGlobs(v)} },
		"by":       func(v value) { by, hasUnit = Unit(v.oneOf(string(ByFile), string(ByFolder))), true },
		"item":     func(v value) { f.Item = v.name() },
		"key":      func(v value) { f.Key = v.pointer() },
		"disjoint": func(v value) { f.Disjoint = v.pointer() },
		"maxItems": func(v value) { f.MaxItems = v.int(1, MaxItems) },
		"sample":   func(v value) { f.Sample = v.int(1, MaxItems) },
	}.set(v.members()...)
	for _, item := range list {
		f.List = append(f.List, item.raw())
	}
	switch known := f.Paths != nil || f.List != nil; {
	case known && f.From.Output != "":
		v.errorf(`takes its list from one place; give "from", or else "paths" or "items"`)
	case !known && f.From.Output == "":
		v.errorf(`needs "from", as in {"output": "targets", "path": "/items"}, or "paths", as in ["*.go"]`)
	case !known && f.MaxItems == 0:
		v.errorf(`needs "maxItems", the most steps that it may start`)
	case f.MaxItems == 0:
		f.MaxItems = len(f.List)
	}
	if f.Paths == nil {
		if hasUnit {
			v.errorf(`has "by", which needs "paths"`)
		}
		return
	}
	if f.Item != "" && f.Item != PathVariable || f.Key != "" || f.Disjoint != "" {
		v.errorf(`has "paths", whose items are {path}; leave out "item", "key" and "disjoint"`)
	}
	f.Item, f.Paths.By = PathVariable, by
	seen := make(map[string]bool, len(list))
	for _, item := range list {
		name := item.string()
		if !filepath.IsLocal(name) || path.Clean(name) != name {
			item.errorf("%q must be a path from the repository's root", name)
		} else if seen[name] {
			item.errorf("has %q twice", name)
		}
		seen[name] = true
	}
}

func readItems(v value) []value {
	if v.kind() != '[' || len(v.items()) == 0 || len(v.items()) > MaxItems {
		v.errorf("must be a list of 1 to %d values", MaxItems)
		return nil
	}
	return v.items()
}

func readGlobs(v value) (globs []string) {
	for _, item := range v.items() {
		globs = append(globs, item.string())
	}
	if len(globs) == 0 {
		v.errorf(`needs a glob, such as "*.go"`)
	}
	return globs
}

// expandObject is what readExpand reads.
func (f *FanOut) expandObject() object {
	var o object
	if f.From.Output != "" {
		o.add("from", f.From)
	}
	if f.Paths != nil {
		o.add("paths", f.Paths.Globs)
		o.add("by", f.Paths.By)
	}
	o.add("item", f.Item)
	o.add("key", f.Key)
	o.add("disjoint", f.Disjoint)
	o.add("maxItems", f.MaxItems)
	o.add("sample", f.Sample)
	o.add("items", f.List)
	return o
}

// NeedsFormat3 reports whether the chain has an option that a reader of format 2 would ignore or refuse.
func (c *Chain) NeedsFormat3() bool {
	for entry := range allEntries(c.Entries) {
		if f := entry.FanOut; entry.SkipsFailures() || f != nil && (f.From.Output == "" || f.Sample > 0) {
			return true
		}
	}
	return false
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

// FanOuts returns the chain's fan-outs, those in loops included.
func (c *Chain) FanOuts() (all []*FanOut) {
	for entry := range allEntries(c.Entries) {
		if entry.FanOut != nil {
			all = append(all, entry.FanOut)
		}
	}
	return all
}
