package settings

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gitbaton/agents/source"
)

// loader applies the files of one folder after another.
type loader struct {
	settings *Settings
	dir      Path
	problems source.Problems
}

func (l *loader) inProject() bool { return l.dir.Project != "" }

func (l *loader) read(name string, parse func(file, text string) error) {
	path := l.dir.Join(name)
	text, err := path.ReadOptional()
	if text != "" {
		err = parse(path.String(), text)
	}
	l.problems.Add(source.Pos{File: path.String()}, err)
}

func (l *loader) readJSON(name string, apply func(root source.Field)) {
	l.read(name, func(file, text string) error {
		doc, err := source.ParseJSON(file, text)
		if err == nil {
			apply(doc.Field())
		}
		return err
	})
}

func (l *loader) members(parent source.Field) []source.Field {
	members, err := parent.Members()
	l.problems.Add(parent.Pos, err)
	return members
}

// readers says what to do with each key of an object.
type readers map[string]func(source.Field)

func (r readers) keys() []string { return slices.Sorted(maps.Keys(r)) }

func ignoreKey(source.Field) {}

// readKeys reads an object in which every key restricts, so that none may be unknown.
func (l *loader) readKeys(parent source.Field, known readers) {
	for _, m := range l.readKnown(parent, known) {
		l.problems.Unknown(m.Pos, m.Key, source.HintKey(m.Key, known), true)
	}
}

// readKnown reads an object's known keys, however they are cased, and returns the others.
func (l *loader) readKnown(parent source.Field, known readers) (others []source.Field) {
	for _, m := range l.members(parent) {
		if key, ok := source.FindKey(m.Key, known); ok {
			m.Key = key
			known[m.Key](m)
		} else {
			others = append(others, m)
		}
	}
	return others
}

func (l *loader) choice(m source.Field, choices ...string) string {
	text := strings.ToLower(strings.TrimSpace(m.Value.Value))
	if !slices.Contains(choices, text) {
		l.problems.Add(m.Pos, m.Must("one of "+strings.Join(choices, ", ")))
	}
	return text
}

func (l *loader) flag(m source.Field) bool {
	on, err := m.Bool()
	l.problems.Add(m.Pos, err)
	return on
}

func (l *loader) list(m source.Field) []string {
	names, err := m.List()
	l.problems.Add(m.Pos, err)
	return names
}

func textField(pos source.Pos, key, text string) source.Field {
	return source.Field{Pos: pos, Key: key, Value: &yaml.Node{Kind: yaml.ScalarNode, Value: text}}
}

func (l *loader) text(f source.Field) string {
	if f.Off() {
		return ""
	}
	text, err := f.Text()
	l.problems.Add(f.Pos, err)
	return text
}
