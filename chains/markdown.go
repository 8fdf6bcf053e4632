package chains

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/source"
)

// section is a step's heading and the lines under it.
type section struct {
	name  string
	pos   source.Pos
	lines []string
}

// ParseMarkdown reads a .chain.md file; known says which names are agents'.
// As with ParseJSON, the chain is never nil.
func ParseMarkdown(file, text string, known func(string) bool) (*Chain, source.Problems) {
	var problems source.Problems
	c := &Chain{Source: file, Saved: true, dir: filepath.Dir(file)}
	start := source.Pos{File: file, Line: 1}
	front, err := source.ParseFront(file, text)
	problems.Add(start, err)
	front = cmp.Or(front, &source.Front{Body: text, BodyLine: 1})
	var pkg, name string
	keys := fields{
		"name":        func(v value) { name = v.text },
		"package":     func(v value) { pkg = v.optional() },
		"description": func(v value) { c.Description = v.text },
	}
	for _, field := range front.Fields {
		text, err := field.Text()
		if _, ok := source.FindKey(field.Key, keys); ok {
			problems.Add(field.Pos, err)
		}
		keys.set(value{key: field.Key, pos: field.Pos, problems: &problems, text: text})
	}
	c.Name = qualify(file, pkg, name)

	sections := splitSections(front.Body, source.Pos{File: file, Line: front.BodyLine}, known, &problems)
	if len(sections) == 0 && problems.Err() == nil {
		problems.Errorf(start, `the chain has no step; each starts with a heading that names its agent, such as "## scout"`)
	}
	c.readSections(sections, &problems)
	c.finish(&problems)
	return c, problems
}

func splitSections(body string, pos source.Pos, known func(string) bool, problems *source.Problems) []section {
	var sections []section
	var open source.Fence
	var opened source.Pos
	hidden := "" // a step's heading inside the open fence
	for line := range strings.SplitSeq(body, "\n") {
		if open.Feed(line) {
			opened, hidden = pos, ""
		}
		name, prefix := stepHeading(line, known)
		switch {
		case name != "" && open == "":
			if sections = append(sections, section{name: name, pos: pos}); len(sections) > MaxEntries {
				return sections // enough to be refused
			}
		case name != "" && known(name):
			hidden = name
		case prefix != "" && open == "":
			problems.Errorf(pos, `this heading starts with an agent's name, but is not a step; write "## %s" alone (a "label:" line can say more), or use "###" for text`, prefix)
		}
		if last := len(sections) - 1; last >= 0 && sections[last].pos != pos {
			sections[last].lines = append(sections[last].lines, line)
		}
		pos.Line++
	}
	if hidden != "" {
		problems.Errorf(opened, "this code fence is never closed, so it hides the step %q", hidden)
	}
	return sections
}

// stepHeading returns the agent whose step a line starts, or else the agent
// whose name only begins the heading.
func stepHeading(line string, known func(string) bool) (name, prefix string) {
	unindented := strings.TrimLeft(line, " \u00a0")
	after, ok := strings.CutPrefix(unindented, "##")
	if !ok || strings.HasPrefix(after, "#") || strings.HasPrefix(line, "    ") {
		return "", ""
	}
	title := strings.TrimSpace(strings.TrimRight(strings.TrimSpace(after), "#"))
	if title == shName || known(title) {
		return title, ""
	}
	isForeign := func(r rune) bool { return r != '.' && !isNameRune(r) }
	if !strings.ContainsFunc(title, isForeign) {
		if unindented != line || strings.HasPrefix(after, title) {
			return "", ""
		}
		return title, ""
	}
	first := strings.TrimLeft(title, "`*\"'")
	if end := strings.IndexFunc(first, isForeign); end >= 0 {
		first = first[:end]
	}
	if first == shName || known(first) {
		return "", first
	}
	return "", ""
}

func (c *Chain) readSections(sections []section, problems *source.Problems) {
	groups := map[string]*Group{}
	previous := ""
	for _, s := range sections {
		step := Step{Pos: s.pos}
		group := ""
		var forEntry []value
		keys := stepOptions(&step).with(fields{"parallel": func(v value) { group = v.optional() }})
		for _, key := range []string{"when", "concurrency", "failFast", "worktree", "onConflict", "onFailure"} {
			keys[key] = func(v value) { v.key = key; forEntry = append(forEntry, v) }
		}
		text := s.read(keys, problems)
		if s.name == shName {
			if text = shellScript(text); text == "" {
				problems.Errorf(s.pos, "sh needs a command under its heading")
			}
		}
		step.setWork(s.name, text)

		if group == "" {
			c.Entries = append(c.Entries, Entry{Step: &step, Pos: s.pos})
		} else {
			if group != previous {
				groups[group] = &Group{}
				c.Entries = append(c.Entries, Entry{Group: groups[group], Pos: s.pos})
			}
			groups[group].Steps = append(groups[group].Steps, step)
		}
		previous = group
		c.Entries[len(c.Entries)-1].setOptions(forEntry)
	}
	c.nameGroups(groups)
}

// setOptions sets what a Markdown step says of its whole entry.
func (e *Entry) setOptions(values []value) {
	e.groupCopies()
	for _, v := range values {
		switch {
		case v.key == "when":
			when := readCondition(v)
			if e.Group != nil && len(e.Group.Steps) > 1 && string(encode(when)) != string(encode(e.When)) {
				v.errorf("applies to the whole group; put it on the first member")
			}
			e.When = when
		case e.Group != nil:
			groupOptions(&e.Group.GroupOptions).set(v)
		case v.key != "worktree":
			v.problems.Warnf(v.pos, `%s is ignored on a step without "parallel:" or "count:"`, v.key)
		}
	}
}

// nameGroups lets {outputs.NAME} mean the group NAME, unless a step's "as" has that name.
func (c *Chain) nameGroups(groups map[string]*Group) {
	var read []string
	for entry := range allEntries(c.Entries) {
		entry.outputs(func(name string, _ output) { delete(groups, name) })
		if entry.When != nil {
			read = append(read, outputsPrefix+entry.When.Output)
		}
	}
	for step := range c.Steps() {
		read = append(read, step.variables()...)
	}
	for name, group := range groups {
		if slices.Contains(read, outputsPrefix+name) {
			group.As = name
		}
	}
}

// shellScript returns a sh step's script: what its code fences hold, else all of it.
func shellScript(text string) string {
	if blocks := fencedBlocks(text); len(blocks) > 0 {
		return strings.TrimSpace(strings.Join(blocks, ""))
	}
	if strings.HasPrefix(text, "`") {
		return unquote(text)
	}
	return text
}

// fencedBlocks returns the content of each closed code fence.
func fencedBlocks(text string) []string {
	var blocks []string
	var open source.Fence
	at, start := 0, 0
	for line := range strings.Lines(text) {
		if open.Feed(line) {
			if open == "" {
				blocks = append(blocks, text[start:at])
			}
			start = at + len(line)
		}
		at += len(line)
	}
	return blocks
}
