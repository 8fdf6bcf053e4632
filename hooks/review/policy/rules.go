package policy

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gitbaton/agents/source"
)

// Rule is a file of instructions that applies to a change.
type Rule struct {
	Path string
	// Scope names the files that it is about, or is empty for all.
	Scope string
	// Text is empty for a rule that its reader is to open only if the Description fits.
	Text, Description string
}

// Files of rules that apply to all that lies in their folder. Those that are
// written for reviews come first, since the last may not fit.
var (
	reviewFiles  = []string{"REVIEW.md", ".cursor/BUGBOT.md", "BUGBOT.md"}
	generalFiles = []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", ".github/copilot-instructions.md", ".cursorrules"}
)

// Folders of rules whose frontmatter says what they apply to.
const (
	cursorRules  = ".cursor/rules"
	copilotRules = ".github/instructions"
)

// isRule reports whether a file is one that rules are read from.
func isRule(name string) bool {
	name = "/" + strings.ToLower(name)
	named := func(file string) bool { return strings.HasSuffix(name, "/"+strings.ToLower(file)) }
	return slices.ContainsFunc(reviewFiles, named) || slices.ContainsFunc(generalFiles, named) ||
		strings.Contains(name, "/"+cursorRules+"/") || strings.Contains(name, "/"+copilotRules+"/")
}

// Rules returns the rules for some files, each text once. A rule that cannot be
// read is left out, and named among the problems.
func Rules(from Source, files []string) (rules []Rule, problems []error) {
	below := map[string][]string{}
	for _, file := range files {
		for dir := file; dir != "."; {
			dir = path.Dir(dir)
			below[dir] = append(below[dir], file)
		}
	}
	found := collector{from: from, seen: map[string]int{}}
	dirs := slices.SortedFunc(maps.Keys(below), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	for _, dir := range dirs {
		found.addWhole(dir, reviewFiles)
	}
	for _, dir := range dirs {
		found.addWhole(dir, generalFiles)
		found.addScoped(dir, cursorRules, below[dir], cursorScope)
		found.addScoped(dir, copilotRules, below[dir], copilotScope)
	}
	return found.rules, found.problems
}

// collector gathers the rules of one change.
type collector struct {
	from     Source
	rules    []Rule
	problems []error
	// seen gives the place among rules of each text.
	seen map[string]int
}

func (c *collector) read(name string) string {
	text, err := c.from.Text(name)
	if err != nil {
		c.problems = append(c.problems, fmt.Errorf("the rules in %s were left out: %w", name, err))
	}
	return strings.TrimSpace(text)
}

func (c *collector) add(rule Rule) {
	key := cmp.Or(rule.Text, rule.Description)
	i, seen := c.seen[key]
	switch {
	case key == "":
	case !seen:
		c.seen[key] = len(c.rules)
		c.rules = append(c.rules, rule)
	case rule.Scope == "":
		c.rules[i].Scope = ""
	case c.rules[i].Scope != "" && c.rules[i].Scope != rule.Scope:
		c.rules[i].Scope += ", " + rule.Scope
	}
}

// importLine matches a line by which CLAUDE.md takes in another file.
var importLine = source.Pattern(`(?m)^@([\w./-]+\.md)[ \t]*$`)

// addWhole adds those of the named files that a folder has.
func (c *collector) addWhole(dir string, names []string) {
	for _, name := range names {
		name = path.Join(dir, name)
		text := c.read(name)
		var imports [][]string
		if path.Base(name) == "CLAUDE.md" {
			imports, text = importLine().FindAllStringSubmatch(text, -1), strings.TrimSpace(importLine().ReplaceAllString(text, ""))
		}
		c.add(Rule{Path: name, Scope: folderScope(dir), Text: text})
		for _, match := range imports {
			imported := path.Join(path.Dir(name), match[1])
			c.add(Rule{Path: imported, Scope: folderScope(dir), Text: c.read(imported)})
		}
	}
}

func folderScope(dir string) string {
	if dir == "." {
		return ""
	}
	return dir + "/"
}

// scope is what a rule's frontmatter says of when it applies. The zero value is never.
type scope struct {
	always      bool
	globs       []string
	description string
}

// addScoped adds those rules of a folder that apply to one of the files.
func (c *collector) addScoped(dir, folder string, files []string, scopeOf func(string, *source.Front) scope) {
	names, err := c.from.List(path.Join(dir, folder))
	if err != nil {
		c.problems = append(c.problems, fmt.Errorf("the rules in %s were left out: %w", path.Join(dir, folder), err))
	}
	for _, name := range names {
		if ext := path.Ext(name); ext != ".md" && ext != ".mdc" {
			continue
		}
		front, err := source.ParseFront(name, quoteGlobs(c.read(name)))
		if err != nil {
			c.problems = append(c.problems, fmt.Errorf("a rule was left out: %w", err))
		}
		if err != nil || front == nil {
			continue
		}
		rule, s := Rule{Path: name, Scope: folderScope(dir), Text: strings.TrimSpace(front.Body)}, scopeOf(name, front)
		for _, glob := range s.globs {
			if !s.always && !doublestar.ValidatePattern(glob) {
				c.problems = append(c.problems, fmt.Errorf("%s: %q is not a valid glob, and brings the rule to no file", name, glob))
			}
		}
		switch {
		case s.always:
		case len(s.globs) == 0:
			rule.Text, rule.Description = "", s.description
		case slices.ContainsFunc(files, func(file string) bool { return s.matches(dir, file) }):
			rule.Scope = strings.Join(s.globs, ", ")
			if dir != "." {
				rule.Scope += " in " + dir + "/"
			}
		default:
			continue
		}
		c.add(rule)
	}
}

// bareGlobs matches a line of the frontmatter whose value YAML would refuse, or take for an alias or a map.
var bareGlobs = source.Pattern(`(?mi)^((?:globs|applyTo) *:|[ \t]*- )[ \t\x{a0}]*` +
	`(?:\[ *([^"' \n].*)\]|([*{].*?|"[^"\n]*", *".*"))(?:[ \t]+#.*)?[ \t]*$`)

// quoteGlobs makes YAML of `globs: *.go`, which is how Cursor writes it.
func quoteGlobs(text string) string {
	front, body, closed := strings.Cut(text, "\n---")
	if !closed {
		return text
	}
	return bareGlobs().ReplaceAllStringFunc(front, func(line string) string {
		match := bareGlobs().FindStringSubmatch(line)
		return match[1] + " " + strconv.Quote(match[2]+match[3])
	}) + "\n---" + body
}

// matches reads the globs from the rule's folder and, as people also write them, from the root.
func (s scope) matches(dir, file string) bool {
	return slices.ContainsFunc(s.globs, func(glob string) bool {
		glob = strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")
		if strings.HasSuffix(glob, "/") {
			glob += "**"
		}
		return doublestar.MatchUnvalidated(glob, strings.TrimPrefix(file, dir+"/")) || doublestar.MatchUnvalidated(glob, file)
	})
}

// cursorScope follows Cursor: a rule applies always, or by its globs, or when its
// description fits. A glob with no slash matches a name in any folder.
func cursorScope(name string, front *source.Front) scope {
	if path.Ext(name) != ".mdc" && path.Base(name) != "RULE.md" {
		return scope{}
	}
	s := scope{always: front.IsOn("alwaysApply"), globs: values(front, "globs"), description: front.Text("description")}
	for i, glob := range s.globs {
		if !strings.Contains(glob, "/") {
			s.globs[i] = "**/" + glob
		}
	}
	return s
}

// copilotScope follows GitHub Copilot: a rule applies by applyTo, unless it is kept from code review.
func copilotScope(name string, front *source.Front) scope {
	if !strings.HasSuffix(name, ".instructions.md") || slices.Contains(values(front, "excludeAgent"), "code-review") {
		return scope{}
	}
	globs := values(front, "applyTo")
	return scope{always: slices.Contains(globs, "*"), globs: globs}
}

// listItem matches an item of a list with commas or line breaks. A comma between braces separates nothing.
var listItem = source.Pattern(`(?:\{[^{}]*\}|[^,，\n])+`)

// values reads a field that is a list, or text with commas.
func values(front *source.Front, key string) (all []string) {
	for _, field := range front.Fields {
		if !source.SameKey(field.Key, key) || field.Empty() {
			continue
		}
		for _, item := range field.Items() {
			text, _ := item.Text() // what is not text names no file
			for _, value := range listItem().FindAllString(text, -1) {
				if value = strings.Trim(value, " \t\u00a0\"'“”‘’"); value != "" {
					all = append(all, value)
				}
			}
		}
	}
	return all
}
