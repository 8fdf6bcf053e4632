package ui

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
)

// ChainList prints a line for each chain.
func (u *UI) ChainList(all []chains.Listing) {
	var rows []Row
	for _, l := range all {
		note := Safe(trail.Brief(l.Description, 100))
		if l.Unavailable != "" {
			note = u.Out.Faint("unavailable: " + l.Unavailable)
		} else if l.Problems.Err() != nil {
			note = u.Out.Red("broken: see git baton chains check " + l.Name)
		}
		steps := len(slices.Collect(l.Chain.Steps()))
		rows = append(rows, Row{u.Out.Bold(l.Name), u.Out.Faint(string(l.Scope)), Safe(Count(steps, "step")), note})
	}
	u.Out.Table(rows)
}

// ChainsChecked prints the problems, and a line that sums the check up.
func (u *UI) ChainsChecked(agentCount int, checked []chains.Listing, problems source.Problems) {
	for _, problem := range problems {
		if problem.Warning {
			u.Warn(problem.Error())
		} else {
			u.Err.Printf("%s %s\n", u.Err.Red("error:"), problem)
		}
	}
	for _, l := range checked {
		if l.Unavailable != "" {
			u.Out.Printf("The builtin chain %s is unavailable: %s\n", l.Name, l.Unavailable)
		}
	}
	what := Count(len(checked), "chain")
	if agentCount > 0 {
		what = Count(agentCount, "agent") + " and " + what
	}
	warnings := len(problems.Warnings())
	u.Out.Printf("Checked %s: %s, %s\n", what, Count(len(problems)-warnings, "error"), Count(warnings, "warning"))
}

// ChainDiagram draws a chain's steps, each with what it reads, from which
// step, and what it writes.
func (u *UI) ChainDiagram(l chains.Listing, get func(string) (*agents.Agent, error)) {
	u.Out.Printf("%s  %s\n", u.Out.Bold(l.Name), u.Out.Faint(l.Source))
	if l.Description != "" {
		u.Out.Printf("%s\n", strings.TrimSpace(l.Description))
	}
	for _, hidden := range l.Shadows {
		u.Out.Printf("%s\n", u.Out.Faint("hides "+hidden))
	}
	if l.Unavailable != "" {
		u.Out.Printf("%s %s\n", u.Out.Yellow("unavailable:"), l.Unavailable)
	}
	u.Out.Printf("\n")
	d := diagram{out: u.Out, get: get, writers: map[string]string{}}
	d.entries(l.Chain.Entries, "", "")
	u.Out.Table(d.rows)
}

type diagram struct {
	out  *Stream
	get  func(string) (*agents.Agent, error)
	rows []Row
	// writers holds the position that last wrote each handoff and named
	// output; pending holds those that the entry being drawn writes.
	writers, pending map[string]string
}

func (d *diagram) entries(entries []chains.Entry, gutter string, within chains.Position) {
	for at, e := range chains.Walk(within, entries) {
		position := string(at)
		d.pending = map[string]string{}
		switch {
		case e.Step != nil:
			d.step(e.Step, gutter, gutter, position, e.When)
		case e.Group != nil:
			d.head(gutter, position, "parallel", "", e.When, e.Group.GroupOptions)
			members := e.Group.Members()
			for n := range members {
				branch, under := "├ ", "│ "
				if n == len(members)-1 {
					branch, under = "└ ", "  "
				}
				d.step(&members[n], gutter+branch, gutter+under, fmt.Sprintf("%s.%d", position, n+1), nil)
			}
		case e.FanOut != nil:
			f := e.FanOut
			d.head(gutter, position, "fan-out", fanOutWords(f), e.When, f.GroupOptions)
			d.detail(gutter+"│ ", "writes", d.named(f.Collect, position))
			d.step(&f.Step, gutter+"└ ", gutter+"  ", position+".n", nil)
		case e.Loop != nil:
			d.head(gutter, position, "loop", fmt.Sprintf("until %s, at most %s", e.Loop.Until, Count(e.Loop.MaxRounds, "round")), e.When, chains.GroupOptions{})
			d.entries(e.Loop.Entries, gutter+"│ ", at)
		}
		maps.Copy(d.writers, d.pending)
	}
}

// fanOutWords says what a fan-out's items are.
func fanOutWords(f *chains.FanOut) string {
	words := fmt.Sprintf("each {%s} of %s, at most %d", f.Item, f.From, f.MaxItems)
	if f.Paths != nil {
		words = fmt.Sprintf("each %s of %s", f.Paths.By, firstFew(f.Paths.Globs))
	} else if f.List != nil {
		words = fmt.Sprintf("each {%s} of %d", f.Item, len(f.List))
	}
	if f.Sample > 0 {
		words += fmt.Sprintf(", pauses after %d", f.Sample)
	}
	return words
}

func (d *diagram) head(gutter, position, kind, text string, when *chains.Condition, g chains.GroupOptions) {
	notes := []string{text}
	if g.Concurrency > 0 {
		notes = append(notes, fmt.Sprintf("%d at once", g.Concurrency))
	}
	if g.FailFast {
		notes = append(notes, "fails fast")
	}
	if g.OnFailure == chains.SkipMember {
		notes = append(notes, "sets failures aside")
	}
	if g.Pick != chains.MergeAll {
		notes = append(notes, "keeps one (pick="+string(g.Pick)+")")
	}
	if g.OnConflict == chains.Stop {
		notes = append(notes, "stops on a conflict")
	}
	d.rows = append(d.rows, Row{Sprintf("%s%s %s", d.out.Faint(gutter), position, d.out.Cyan(kind)), Safe(joinSome(", ", notes...))})
	d.when(gutter+"│ ", when)
	d.detail(gutter+"│ ", "writes", d.named(g.As, position))
}

func (d *diagram) step(step *chains.Step, gutter, under, position string, when *chains.Condition) {
	agent, err := d.get(step.Agent)
	if err != nil { // a command, or a hidden builtin: the step's own options are all there is
		agent = &agents.Agent{}
	}
	agent = step.Apply(agent)
	title := trail.Brief(cmp.Or(step.Label, step.Sh, step.Task), 80)
	d.rows = append(d.rows, Row{Sprintf("%s%s %s", d.out.Faint(gutter), position, d.out.Bold(step.Name())), Safe(joinSome(": ", step.Phase, title))})
	d.when(under, when)
	var reads []string
	for _, name := range agent.DefaultReads {
		reads = append(reads, d.from(name))
	}
	for _, name := range chains.Variables(step.Task + "\n" + step.Sh) {
		if strings.HasPrefix(name, "outputs.") {
			reads = append(reads, d.from("{"+name+"}"))
		}
	}
	d.detail(under, "reads", reads...)
	d.detail(under, "writes", d.wrote(agent.Output, position), d.named(step.As, position))
	d.detail(under, "model", agent.Model)
	d.detail(under, "in", step.Cwd)
	for _, command := range step.Verify {
		d.detail(under, "verify", command)
	}
	if step.Repair != "" {
		d.detail(under, "repair", fmt.Sprintf("by %s if not ready, at most %s", step.Repair, Count(step.Repairs(), "time")))
	}
	if step.Approve {
		d.detail(under, "then", "waits for your approval")
	}
}

// from names what is read, with the position that wrote it if one has.
func (d *diagram) from(name string) string {
	return joinSome(" ← ", name, d.writers[path.Clean(name)])
}

// wrote records who writes a handoff, and returns its name.
func (d *diagram) wrote(name, position string) string {
	if name != "" {
		key := path.Clean(name)
		d.pending[key] = joinSome("+", d.pending[key], position)
	}
	return name
}

// named is wrote for an output's name.
func (d *diagram) named(as, position string) string {
	if as == "" {
		return ""
	}
	return d.wrote("{outputs."+as+"}", position)
}

func (d *diagram) when(gutter string, condition *chains.Condition) {
	if condition != nil {
		d.detail(gutter, "when", condition.String())
	}
}

// detail adds a line under a step, unless it has nothing to say.
func (d *diagram) detail(gutter, key string, values ...string) {
	if text := joinSome(", ", values...); text != "" {
		d.rows = append(d.rows, Row{d.out.Faint(gutter), Sprintf("%s %s", d.out.Faint(fmt.Sprintf("  %-6s", key)), text)})
	}
}

// Plan prints what a run would do.
func Plan(s *Stream, preview plan.Preview) {
	s.Printf("%s\n", planHeading(s, preview))
	var rows []Row
	for _, step := range preview.Steps {
		rows = append(rows, Row{"  " + s.Bold(string(step.ID)), Safe(strings.TrimSuffix(step.Model+":"+step.Thinking, ":")), s.Faint(handoffs(step))})
	}
	for i, line := range Align(rows, 0) {
		s.Printf("%s\n", line)
		s.Table([]Row{{Safe("    " + trail.Title(preview.Steps[i].Task))}})
		if step := preview.Steps[i]; step.Items > 0 {
			s.Printf("    %s\n", joinSome(": ", Count(step.Items, "item"), trail.ShortList(step.Paths)))
		}
	}
}

func planHeading(s *Stream, preview plan.Preview) Styled {
	heading := Sprintf("%s from %s", s.Bold(preview.Name), shortHash(preview.Base))
	if preview.Branch != "" {
		heading += Sprintf(", for the branch %s", preview.Branch)
	}
	return heading
}

func handoffs(step plan.PreviewStep) string {
	return joinSome("; ", labelled("reads", strings.Join(step.Reads, ", ")), labelled("writes", step.Output))
}
