package chains

import (
	"path"
	"path/filepath"
)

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
