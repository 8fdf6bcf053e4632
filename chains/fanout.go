package chains

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// FanOut runs one step for each item of a list.
type FanOut struct {
	// From is the earlier output that holds the list. Without it, List does.
	From Pointer
	List []json.RawMessage
	// Paths, if set, says what planning fills List with.
	Paths *Paths
	// Sample is how many items run before the run pauses for the user to read them.
	Sample int
	// Item is the variable's name: {item} and {item.a.b}.
	Item string
	// Key points at what tells the items apart; without it their index does.
	Key string
	// Disjoint points at each item's list of paths, which no other item may share.
	Disjoint string
	MaxItems int
	Step     Step
	// Collect names the JSON list of {key, item, agent, output}.
	Collect string
	GroupOptions
}

// NamesItems reports whether its items' keys mean something to the user, as indexes do not.
func (f *FanOut) NamesItems() bool { return f.Key != "" || f.Paths != nil }

// Item is one element of a fan-out's list.
type Item struct {
	Key   string
	Value json.RawMessage
	// Path is set in a fan-out over paths.
	Path string

	dir string
}

// list returns the fan-out's own list, or the one in the source's output. A blank
// output, as a skipped entry leaves, has none.
func (f *FanOut) list(output string) (list []json.RawMessage, err error) {
	if f.List != nil || strings.TrimSpace(output) == "" {
		return f.List, nil
	}
	value, err := extractJSON(output)
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(find(value, f.From.Path), &list) != nil || list == nil {
		return nil, fmt.Errorf("the JSON needs a list at %s", describePointer(f.From.Path))
	}
	return list, nil
}

// Items returns the items, given the source's output. The errors are worded for the model that answered.
func (f *FanOut) Items(output string) ([]Item, error) {
	list, err := f.list(output)
	if err != nil || list == nil {
		return nil, err
	}
	if len(list) > f.MaxItems {
		return nil, fmt.Errorf("the list at %s has %d items, and maxItems allows %d", describePointer(f.From.Path), len(list), f.MaxItems)
	}
	fields := f.fields()
	items := make([]Item, len(list))
	seen := make(map[string]bool, len(list))
	for i, value := range list {
		item := Item{Key: strconv.Itoa(i), Value: value}
		if f.Paths != nil {
			item = f.Paths.item(value)
		}
		if f.Key != "" {
			key := find(value, f.Key)
			if key == nil || string(key) == "null" {
				return nil, fmt.Errorf("the item at %s/%d has no %s", f.From.Path, i, f.Key)
			}
			if item.Key = plainText(key); seen[item.Key] {
				return nil, fmt.Errorf("two items have %s at %s, which must be unique", key, f.Key)
			}
			seen[item.Key] = true
		}
		for _, field := range fields {
			if descend(value, strings.Split(field, ".")) == nil {
				return nil, fmt.Errorf("the item at %s/%d has no %q", f.From.Path, i, field)
			}
		}
		items[i] = item
	}
	if f.Disjoint != "" {
		if err := f.checkDisjoint(items); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// checkDisjoint fails if two items name one path, or one a folder that holds
// another's path.
func (f *FanOut) checkDisjoint(items []Item) error {
	lists, owners := make([][]string, len(items)), map[string][]int{}
	for i, item := range items {
		if json.Unmarshal(find(item.Value, f.Disjoint), &lists[i]) != nil || lists[i] == nil {
			return fmt.Errorf("the item at %s/%d needs a list of paths at %s", f.From.Path, i, f.Disjoint)
		}
		for _, name := range lists[i] {
			name = path.Clean("/" + name)
			owners[name] = slices.Compact(append(owners[name], i))
		}
	}
	for i, list := range lists {
		for _, name := range list {
			for at, below := path.Clean("/"+name), ""; at != below; at, below = path.Dir(at), at {
				for _, owner := range owners[at] {
					if owner != i {
						return fmt.Errorf("the items at %s/%d and %[1]s/%[3]d both cover %q; give it to one of them, or join them", f.From.Path, i, owner, name)
					}
				}
			}
		}
	}
	return nil
}

// fields returns what the step's templates read of an item, such as "a.b".
func (f *FanOut) fields() []string {
	var fields []string
	for _, name := range f.Step.variables() {
		if field, ok := strings.CutPrefix(name, f.Item+"."); ok {
			fields = append(fields, field)
		}
	}
	return fields
}

// names reports whether a variable is the item or a part of it.
func (f *FanOut) names(variable string) bool {
	head, _, _ := strings.Cut(variable, ".")
	return head == f.Item || f.Paths != nil && variable == DirVariable
}

// Lookup gives the item as {name} and its parts as {name.a.b}, and leaves
// other variables to next.
func (i Item) Lookup(name string, next Lookup) Lookup {
	return func(variable string) (string, bool) {
		keys := strings.Split(variable, ".")
		switch {
		case i.Path != "" && variable == PathVariable:
			return asArgument(i.Path), true
		case i.Path != "" && variable == DirVariable:
			return asArgument(i.dir), true
		case keys[0] != name:
			return next(variable)
		}
		value := descend(i.Value, keys[1:])
		return plainText(value), value != nil
	}
}

// describePointer names a JSON pointer in a sentence.
func describePointer(pointer string) string { return cmp.Or(pointer, "the top level") }
