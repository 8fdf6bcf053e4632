package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/tailscale/hujson"

	"gitbaton/agents/source"
	"gitbaton/gitops/disk"
)

// Disable sets an agent's "disabled" in the user's settings.json, or in the
// project's, and returns that file.
func (p Places) Disable(agent string, inProject bool) (Path, error) {
	file := p.InPi("settings.json")
	if inProject {
		file = p.InNearest(".pi", "settings.json")
	}
	_, err := edit(file, func(root *hujson.Value, indent string) error {
		value, margin := root, "\n"
		for _, key := range disabledKeys(agent) {
			if value.Value.Kind() == 'n' {
				value.Value = &hujson.Object{}
			}
			object, ok := value.Value.(*hujson.Object)
			if !ok {
				return fmt.Errorf("%s: what should hold %q is not an object; correct it first", file, key)
			}
			value, margin = ensure(object, key, margin, indent), margin+indent
		}
		value.Value = hujson.Bool(true)
		return nil
	})
	return file, err
}

// Enable removes an agent's "disabled" from every settings file, and returns
// those that it changed.
func (p Places) Enable(agent string) ([]Path, error) {
	var files []Path
	for _, dir := range p.folders() {
		file := dir.Join("settings.json")
		changed, err := edit(file, func(root *hujson.Value, _ string) error {
			remove(root, disabledKeys(agent))
			return nil
		})
		if err != nil {
			return files, err
		}
		if changed {
			files = append(files, file)
		}
	}
	return files, nil
}

func disabledKeys(agent string) []string {
	return []string{"subagents", "agentOverrides", agent, "disabled"}
}

// ensure returns the value of key, which it adds as null if it is missing.
func ensure(object *hujson.Object, key, margin, indent string) *hujson.Value {
	for i, m := range slices.Backward(object.Members) { // of a repeated key, the last counts
		if m.Name.Value.(hujson.Literal).String() == key {
			return &object.Members[i].Value
		}
	}
	added := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: hujson.Extra(margin + indent), Value: hujson.String(key)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal("null")},
	}
	if len(object.Members) == 0 && len(object.AfterExtra) == 0 {
		object.AfterExtra = hujson.Extra(margin)
	}
	object.Members = append(object.Members, added)
	return &object.Members[len(object.Members)-1].Value
}

// remove deletes the key at the end of path, and the objects that this empties.
func remove(value *hujson.Value, path []string) (removed bool) {
	object, ok := value.Value.(*hujson.Object)
	if !ok {
		return false
	}
	for i, m := range slices.Backward(object.Members) {
		if m.Name.Value.(hujson.Literal).String() != path[0] {
			continue
		}
		if len(path) > 1 {
			if !remove(&m.Value, path[1:]) {
				continue
			}
			removed = true
			if inner := m.Value.Value.(*hujson.Object); len(inner.Members) > 0 || strings.TrimSpace(string(inner.AfterExtra)) != "" {
				continue
			}
		}
		removed = true
		object.Members = slices.Delete(object.Members, i, i+1)
		// A comment before the key may be about its neighbour, so it stays.
		if comment := strings.TrimRight(string(m.Name.BeforeExtra), " \t"); strings.TrimSpace(comment) != "" {
			next := &object.AfterExtra
			if i < len(object.Members) {
				next = &object.Members[i].Name.BeforeExtra
			}
			*next = hujson.Extra(comment + strings.TrimPrefix(string(*next), "\n"))
		}
		// Pi reads strict JSON, and space after the last value would be packed with a comma.
		if i == len(object.Members) && i > 0 {
			last := &object.Members[i-1].Value
			object.AfterExtra, last.AfterExtra = slices.Concat(last.AfterExtra, object.AfterExtra), nil
		}
	}
	return removed
}

// edit changes a JSON file in one step. Its comments, layout and order stay.
func edit(file Path, change func(root *hujson.Value, indent string) error) (changed bool, err error) {
	text, err := file.ReadOptional()
	if err != nil {
		return false, err
	}
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	if _, err := source.ParseJSON(file.String(), text); err != nil {
		return false, err
	}
	root, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		return false, err
	}
	if err := change(&root, indentOf(text)); err != nil {
		return false, err
	}
	edited := strings.TrimSuffix(root.String(), "\n")
	if edited == text {
		return false, nil
	}
	if err := file.MakeFolder(); err != nil {
		return false, err
	}
	target := disk.Resolve(file.Abs) // a link into someone's dotfiles stays a link
	if old, _ := os.ReadFile(target); strings.Contains(string(old), "\r\n") {
		edited = strings.ReplaceAll(edited, "\n", "\r\n")
	}
	return true, renameio.WriteFile(target, []byte(edited), 0o644, renameio.WithTempDir(filepath.Dir(target)))
}

func indentOf(text string) string {
	if match := regexp.MustCompile(`(?m)^([ \t]+)"`).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return "  "
}
