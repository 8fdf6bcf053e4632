package chains

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"gitbaton/agents/source"
)

// Form is the command that an expression was given to.
type Form string

// The forms of an expression.
const (
	FormRun      Form = "run"
	FormChain    Form = "chain"
	FormParallel Form = "parallel"
)

// Expression is a chain typed on the command line.
type Expression struct {
	Chain *Chain
	// Task is the value of {task}. It is empty if the expression gives none.
	Task string
	// Background and Fork are set by a trailing --bg and --fork.
	Background, Fork bool
	// Warnings name the options that were ignored.
	Warnings source.Problems
}

const strayDash = `a stray "-": the shell took an unquoted "->" for a redirection, and has created or emptied a file named after the word that followed; ` +
	`put the whole expression in quotes, as in 'scout "scan" -> planner'`

// parser reads an expression:
//
//	expression = entry {"->" entry} ["--" task] | agent {agent} ["--" task]
//	entry      = step | "(" step {"|" step} ")" [options]
//	step       = agent [quoted | "--" text]
//	agent      = name [options]
type parser struct {
	text string
	// at is the offset reached. After a syntax error it is the end, so that every loop stops.
	at       int
	failed   bool
	problems source.Problems

	form  Form
	steps int
	// dashes counts the steps whose task follows "--"; lastDash is set if the
	// latest step's does, outside a group.
	dashes   int
	lastDash bool
}

// ParseExpression reads an expression. An error is source.Problems, each with
// a caret under its column.
func ParseExpression(form Form, text string) (*Expression, error) {
	x := &Expression{}
	p := &parser{text: x.cutFlags(strings.ReplaceAll(text, "\r\n", "\n")), form: form}
	p.skip()
	for _, pasted := range []Form{FormRun, FormChain, FormParallel} {
		if p.takeWord("/" + string(pasted)) {
			p.form = pasted
		}
	}
	x.Chain = &Chain{Name: string(p.form)}
	if p.form == FormRun {
		p.run(x)
	} else {
		p.sequence(x)
	}
	if !p.failed {
		x.Chain.finish(&p.problems)
	}
	for i, problem := range p.problems {
		p.problems[i].Message += p.pointAt(problem.Pos)
	}
	if err := p.problems.Err(); err != nil {
		return nil, err
	}
	x.Warnings = p.problems
	return x, nil
}

// TaskExpression reads the task given to a saved chain, which the caller adds.
func TaskExpression(text string) *Expression {
	x := &Expression{}
	x.Task = strings.TrimSpace(x.cutFlags(text))
	return x
}

func (x *Expression) cutFlags(text string) string {
	for {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
		start := strings.LastIndexAny(text, " \t\n") + 1
		switch text[start:] {
		case "--bg":
			x.Background = true
		case "--fork":
			x.Fork = true
		default:
			return text
		}
		text = strings.TrimSuffix(text[:start], "\\\n")
	}
}

// run reads an agent, after which all is its task.
func (p *parser) run(x *Expression) {
	step := Step{Pos: p.pos(p.at)}
	name := p.agent(&step)
	p.takeWord("--")
	x.Task = p.remainder()
	// A task that speaks of {task} cannot be its own template.
	if step.setWork(name, x.Task); slices.Contains(Variables(step.Task), "task") {
		step.Task = "{task}"
	}
	x.Chain.Name, x.Chain.Entries = name, []Entry{{Step: &step, Pos: step.Pos}}
	p.needCommands(x.Chain)
}

// remainder returns all that is left, without quotes around the whole of it.
func (p *parser) remainder() string {
	all := strings.TrimSpace(joinLines(p.rest()))
	if p.closingQuote() != "" {
		if text, ok := p.quoted(); ok && p.done() {
			all = text
		}
	}
	p.at = len(p.text)
	return all
}

func (p *parser) sequence(x *Expression) {
	c := x.Chain
	if !p.list(c) {
		for more := true; more; more = p.take("->") || p.form == FormParallel && p.take("|") {
			c.Entries = append(c.Entries, p.entry())
		}
	}
	if p.takeWord("--") {
		x.Task = p.remainder()
	}
	if !p.done() {
		p.unexpected(`"->" before the next step; a task goes in quotes, or after "--"`)
	}
	if p.failed {
		return
	}
	steps := slices.Collect(c.Steps())
	first, last := steps[0], steps[len(steps)-1]
	// In "scout -> planner -- fix login" the words are the run's, as they are
	// where an earlier step asks for them.
	if p.lastDash && p.dashes == 1 && last.Agent != "" && (first.Task+first.Sh == "" || c.Uses("task")) {
		x.Task, last.Task = last.Task, ""
	}
	given := ""
	if i := slices.IndexFunc(steps, func(s *Step) bool { return s.Task != "" }); i >= 0 {
		given = steps[i].Task
	}
	if x.Task == "" && !slices.Contains(Variables(given), "task") {
		x.Task = cmp.Or(given, first.Sh)
	}
	if p.form == FormParallel {
		p.makeGroup(c)
	}
	p.needCommands(c)
}

// makeGroup makes one group of a parallel expression's steps.
func (p *parser) makeGroup(c *Chain) {
	if len(c.Entries) == 1 && c.Entries[0].Group != nil {
		return
	}
	group := &Group{}
	for _, entry := range c.Entries {
		if entry.Group != nil {
			p.problems.Errorf(entry.Pos, `"parallel" is one group already; use "chain" for steps before or after a group`)
			continue
		}
		group.Steps = append(group.Steps, *entry.Step)
	}
	c.Entries = []Entry{{Group: group, Pos: c.Entries[0].Pos}}
}

func (p *parser) needCommands(c *Chain) {
	for step := range c.Steps() {
		if !p.failed && step.Agent == "" && strings.TrimSpace(step.Sh) == "" {
			p.problems.Errorf(step.Pos, `sh needs a command, as in sh "go test ./..."`)
		}
	}
}

// list reads "scout planner", up to "--" or the end. If something else comes,
// it leaves the parser as it was.
func (p *parser) list(c *Chain) bool {
	saved := *p
	for !p.done() && !p.seesWord("--") {
		step := &Step{Pos: p.pos(p.at)}
		step.setWork(p.agent(step), "")
		c.Entries = append(c.Entries, Entry{Step: step, Pos: step.Pos})
	}
	if p.steps <= MaxEntries && (p.failed || len(c.Entries) < 2) {
		*p, c.Entries = saved, nil
	}
	return c.Entries != nil
}

func (p *parser) entry() Entry {
	entry := Entry{Pos: p.pos(p.at)}
	open := p.at
	if !p.take("(") {
		entry.Step = new(p.step(false))
		return entry
	}
	entry.Group = &Group{}
	for more := true; more; more = p.take("|") {
		entry.Group.Steps = append(entry.Group.Steps, p.step(true))
	}
	if p.done() {
		p.fail(open, `this "(" is never closed`)
	} else if !p.take(")") {
		p.unexpected(`"|" or ")" in a group; a task goes in quotes`)
	}
	p.options(groupOptions(&entry.Group.GroupOptions))
	return entry
}

func (p *parser) step(inGroup bool) Step {
	step := Step{Pos: p.pos(p.at)}
	name, text := p.agent(&step), ""
	p.lastDash = false
	if p.closingQuote() != "" {
		text = p.mustQuoted()
	} else if p.takeWord("--") {
		p.dashes++
		p.lastDash = !inGroup
		text = p.bare(func(nested bool) bool {
			if p.seesWord("-") && p.text[p.at-1] == ' ' && (p.rest() == "-" || p.sees("- -- ")) {
				p.fail(p.at, strayDash)
				return true
			}
			return p.sees("->") || inGroup && !nested && (p.sees("|") || p.sees(")"))
		})
		text = (&parser{text: text}).remainder()
	}
	step.setWork(name, text)
	return step
}

func endsName(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`[]()|"'“‘\>`, r) }

// QuoteName returns an agent's name as an expression has it: in quotes, unless it is one word.
func QuoteName(name string) string {
	if !strings.ContainsFunc(name, endsName) {
		return name
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(name) + `"`
}

// agent reads a name, and its options into the step.
func (p *parser) agent(step *Step) string {
	if p.steps++; p.steps > MaxEntries {
		p.fail(p.at, "more than the limit of %d entries in a chain", MaxEntries)
	}
	name := ""
	// Elsewhere, quotes hold the task of the step before.
	before := strings.TrimSpace(p.text[:p.at])
	if p.sees(`"`) && (before == "" || strings.ContainsAny(before[len(before)-1:], ">(|")) {
		name = strings.TrimSpace(p.mustQuoted())
	} else if !p.sees("-") {
		name = p.until(func(r rune) bool { return endsName(r) || p.sees("->") })
	}
	if name == "" {
		p.unexpected("an agent's name")
	}
	// In "run scout [urgent] look" the brackets are part of the task.
	if p.form != FormRun {
		p.skip()
	}
	p.options(stepOptions(step))
	p.skip()
	return name
}

func (p *parser) unexpected(want string) {
	// The shell has also taken the quotes, so the dash may follow a task's words.
	dash := strings.Index(" "+p.rest()+" ", " - ")
	switch {
	case dash == 0 || dash > 0 && !strings.Contains(p.text, "->") && !strings.Contains(p.text, `"`):
		p.fail(p.at+dash, strayDash)
	case p.sees("|") && p.form == FormChain && !strings.Contains(p.text[:p.at], "("):
		p.fail(p.at, `steps that run side by side go in parentheses, as in (reviewer "a" | reviewer "b")`)
	default:
		p.fail(p.at, "expected %s", want)
	}
}

// options reads [key=value,flag], if it comes next.
func (p *parser) options(known fields) {
	open := p.at
	if !p.take("[") {
		return
	}
	var values []value
	for !p.take("]") {
		if p.done() {
			p.fail(open, `this "[" is never closed`)
			return
		}
		if len(values) > MaxEntries {
			p.fail(open, "more than the limit of %d options", MaxEntries)
			return
		}
		v := value{pos: p.pos(p.at), problems: &p.problems, text: "true"}
		v.key = p.until(func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("=,]", r) })
		p.skip()
		key, isKnown := source.FindKey(v.key, known)
		switch last := len(values) - 1; {
		case v.key == "":
			p.unexpected("an option's name")
		case p.take("="):
			if p.closingQuote() != "" {
				v.text, v.quoted = p.mustQuoted(), true
			} else {
				v.text = p.bare(func(nested bool) bool { return !nested && (p.sees(",") || p.sees("]")) })
			}
			values = append(values, v)
		case !isKnown && last >= 0 && isListOption(values[last].key):
			values[last].text += "," + v.key // reads=a.md,b.md
		case isKnown && !isFlag(key):
			v.errorf("needs a value, as in %s=...", key)
		default:
			values = append(values, v)
		}
		if !p.take(",") && !p.sees("]") && !p.done() {
			p.unexpected(`"," or "]" after an option`)
		}
	}
	known.set(values...)
}

func isListOption(key string) bool { return key == "reads" || key == "skills" || key == "skill" }
