package chains

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gitbaton/agents/source"
)

// The endings of chain files.
const (
	MarkdownSuffix = ".chain.md"
	JSONSuffix     = ".chain.json"
)

// ParseJSON reads a .chain.json file. Whatever the problems, the chain is not
// nil: it has its name and what could be read, so that Check can say the rest.
func ParseJSON(file, text string) (*Chain, source.Problems) { return parseJSON(file, text, true) }

func parseJSON(file, text string, saved bool) (*Chain, source.Problems) {
	var problems source.Problems
	c := &Chain{Name: qualify(file, "", ""), Source: file, Saved: saved, dir: filepath.Dir(file)}
	doc, err := source.ParseJSON(file, text)
	if err != nil {
		problems.Add(source.Pos{File: file, Line: 1}, err)
		c.Name = qualify(file, scrapeString(text, "package"), scrapeString(text, "name"))
		return c, problems
	}
	root := value{problems: &problems, doc: doc}.child("a chain file", &doc.Root)
	var pkg, name string
	fields{
		"$schema":     func(value) {},
		"name":        func(v value) { name = v.optional() },
		"package":     func(v value) { pkg = v.optional() },
		"description": func(v value) { c.Description = v.string() },
		"chain":       func(v value) { c.Entries = readEntries(v) },
	}.set(root.members()...)
	c.Name = qualify(file, pkg, name)
	if len(c.Entries) == 0 && problems.Err() == nil {
		root.errorf(`needs "chain", a list of steps such as {"agent": "scout", "task": "Map {task}"}`)
	}
	c.finish(&problems)
	return c, problems
}

// scrapeString finds a key's string in broken JSON. The file then keeps its
// name, and no chain of lower priority runs in its place.
func scrapeString(text, key string) string {
	if m := regexp.MustCompile(`"` + key + `"\s*:\s*"([^"\n]*)"`).FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

// readList returns the elements of a list of entries or steps.
func readList(v value) []value {
	if v.kind() != '[' || len(v.items()) == 0 {
		v.errorf("must be a list of at least one step")
		return nil
	}
	items := v.items()
	if len(items) > MaxEntries {
		v.errorf("has more than the limit of %d entries", MaxEntries)
		return nil
	}
	return slices.DeleteFunc(items, func(item value) bool {
		if item.kind() != '{' {
			item.errorf(`must list objects, such as {"agent": "scout"}`)
		}
		return item.kind() != '{'
	})
}

func readEntries(v value) []Entry {
	var entries []Entry
	for _, item := range readList(v) {
		entry := Entry{Pos: item.pos}
		members := item.members()
		has := func(key string) bool {
			return slices.ContainsFunc(members, func(m value) bool { return m.key == key })
		}
		when := fields{"when": func(v value) { entry.When = readCondition(v) }}
		switch {
		case (has("agent") || has("sh")) && (has("loop") || has("expand") || has("parallel")), has("loop") && has("parallel"):
			item.problems.Errorf(item.pos, `an entry is one of a step, "parallel" and "loop"; this one mixes them`)
			continue
		case has("loop"):
			entry.Loop = readLoop(item, members, when)
		case has("expand"):
			entry.FanOut = readFanOut(item, members, when)
		case has("parallel"):
			entry.Group = &Group{}
			readGroup(&entry, members, when)
		default:
			entry.Step = new(readStep(item, members, when))
		}
		entries = append(entries, entry)
	}
	return entries
}

func readStep(v value, members []value, more fields) Step {
	step := Step{Pos: v.pos}
	var agent, task string
	stepOptions(&step).with(fields{
		"agent": func(v value) { agent = strings.TrimSpace(v.string()) },
		"task":  func(v value) { task = v.string() },
		"sh":    func(v value) { step.Sh = v.string() },
		"when":  func(v value) { v.errorf("belongs on the group, not on one of its members") },
	}).with(more).set(members...)
	switch {
	case step.Sh != "" && agent+task != "":
		v.problems.Errorf(v.pos, `a step has either "sh", or "agent" and "task"`)
	case step.Sh != "":
	case agent == "" || agent == shName && task == "":
		v.problems.Errorf(v.pos, `a step needs "agent", or "sh" with a command`)
	default:
		step.setWork(agent, task)
	}
	return step
}

// sharedOptions are set on a group for the members that do not set them.
func sharedOptions(shared *Step) fields {
	all := stepOptions(shared)
	return fields{"label": all["label"], "phase": all["phase"], "cwd": all["cwd"]}
}

func (s *Step) inherit(shared *Step) {
	s.Label, s.Phase, s.Cwd = cmp.Or(s.Label, shared.Label), cmp.Or(s.Phase, shared.Phase), cmp.Or(s.Cwd, shared.Cwd)
}

func readGroup(entry *Entry, members []value, when fields) {
	var shared Step
	g := entry.Group
	groupOptions(&g.GroupOptions).with(when).with(sharedOptions(&shared)).with(fields{
		"parallel": func(v value) {
			for _, item := range readList(v) {
				g.Steps = append(g.Steps, readStep(item, item.members(), nil))
			}
		},
	}).set(members...)
	for i := range g.Steps {
		g.Steps[i].inherit(&shared)
	}
}

func readFanOut(v value, members []value, when fields) *FanOut {
	f := &FanOut{}
	var shared Step
	groupOptions(&f.GroupOptions).with(when).with(sharedOptions(&shared)).with(fields{
		"expand": func(v value) { readExpand(v, f) },
		"parallel": func(v value) {
			if items := v.items(); len(items) == 1 && items[0].kind() == '{' {
				f.Step = readStep(items[0], items[0].members(), nil)
			}
		},
		"collect": func(v value) {
			fields{"as": func(v value) { f.Collect = v.name() }}.set(v.members()...)
		},
	}).set(members...)
	if f.Step.Pos.Line == 0 {
		v.problems.Errorf(v.pos, `"expand" needs "parallel" with the one step to run for each item`)
	}
	f.Item = cmp.Or(f.Item, "item")
	f.Step.inherit(&shared)
	return f
}

func readLoop(v value, members []value, when fields) *Loop {
	loop := &Loop{}
	bounded := false
	when.with(fields{
		"loop":      func(v value) { loop.Entries = readEntries(v) },
		"until":     func(v value) { loop.Until, bounded = readCondition(v), true },
		"maxRounds": func(v value) { loop.MaxRounds = v.int(1, MaxRounds) },
	}).set(members...)
	if !bounded {
		v.problems.Errorf(v.pos, `a loop needs "until", the condition that ends it`)
	}
	loop.MaxRounds = cmp.Or(loop.MaxRounds, 3)
	return loop
}
