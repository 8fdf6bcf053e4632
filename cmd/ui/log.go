package ui

import (
	"cmp"
	"fmt"
	"strings"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

// Log prints a line for each run.
func (s *Stream) Log(runs []audit.Logged) {
	var rows []Row
	for _, run := range runs {
		if run.Landed {
			run.Work = audit.Landed
		}
		status, title := s.standing(run.Summary), cmp.Or(runTitle(run.Summary), run.Name)
		rows = append(rows, Row{s.Yellow(string(run.ID)), s.Faint(minute(run.Created)), status, Safe(run.Branch), Safe(Cost(run.Usage)), Safe(title)})
	}
	s.Table(rows)
}

func printHeading(s *Stream, a audit.Details) {
	s.Printf("%s %s\n", s.Yellow("run "+string(a.ID)), s.standing(a.Summary))
	from := strings.TrimSpace(a.Branch + " " + shortHash(a.Base))
	s.Printf("%s\n", s.Faint(joinFacts(minute(a.Created), "from "+from, Count(len(a.Steps), "step"), Tokens(a.Usage), Cost(a.Usage))))
	if a.Parent != nil {
		s.Printf("%s\n", s.Faint(relation(a.Parent, string(a.Parent.Run))))
	}
}

// Graph draws the steps of a run's line in order, with what each read, wrote and cost.
func (s *Stream) Graph(a audit.Details) {
	printHeading(s, a)
	for _, earlier := range a.Earlier {
		printStart(s, earlier.ID, earlier.Task, earlier.Parent, true)
		printSteps(s, earlier.Steps)
	}
	printStart(s, a.ID, a.Task, a.Parent, len(a.Earlier) > 0)
	printSteps(s, a.AfterEarlier())
	if len(a.Changed) > 0 {
		s.Printf("\n")
		s.DiffStat(a.Changed, mostFiles)
	}
}

// printStart opens a run in a graph, with its id if it is one of several.
func printStart(s *Stream, id trail.ID, task string, parent *trail.Parent, several bool) {
	s.Printf("\n%s %s\n", s.Faint("○"), cmp.Or(trail.Record{Task: task, Parent: parent}.Title(), "Start"))
	if several {
		s.Printf("%s\n", s.Faint("│ "+joinFacts("run "+string(id), relation(parent, ""))))
	}
}

func printSteps(s *Stream, steps []audit.StepDetails) {
	for i, step := range steps {
		gutter, mark := s.Faint("│"), s.StepMark(step.StepSummary)
		if step.Agent == "" && step.Status == trail.Done {
			mark = s.Green("◆")
		}
		indent := strings.Repeat("  ", max(0, step.ID.Position().Depth()-1))
		if step.ID.Position().Depth() > 0 {
			gutter, mark = s.Faint("│ "+indent+" "), s.Faint("├─"+strings.ReplaceAll(indent, " ", "─"))+mark
		}
		s.Printf("%s\n%s %s  %s\n", s.Faint("│"), mark, s.Bold(string(step.ID)), step.Title)
		if i == len(steps)-1 {
			gutter = Styled(strings.Repeat(" ", 1+2*step.ID.Position().Depth()))
		}
		for _, line := range trailerLines(s, step) {
			s.Printf("%s %s\n", gutter, line)
		}
	}
}

// trailerLines returns what a step's commit says of it.
func trailerLines(s *Stream, step audit.StepDetails) (lines []Styled) {
	facts := []string{shortHash(step.Commit), step.Model}
	if step.Status != trail.Done {
		facts = append(facts, string(step.Status))
	}
	if step.NotPicked {
		facts = append(facts, "not picked")
	}
	if step.DurationMs > 0 {
		facts = append(facts, Duration(step.Took()))
	}
	if step.From != "" {
		facts = append(facts, "kept from "+string(step.From))
	} else if step.Model != "" {
		facts = append(facts, Tokens(step.Usage), Cost(step.Usage))
	}
	if line := joinFacts(facts...); line != "" {
		lines = append(lines, s.Faint(line))
	}
	var rows []Row
	add := func(key string, values ...string) {
		for _, value := range values {
			if value != "" {
				rows = append(rows, Row{s.Faint(key), Safe(value)})
			}
		}
	}
	add("read", trail.ShortList(versionNames(step.Read, true)))
	add("wrote", trail.ShortList(versionNames(step.Wrote, false)))
	if step.Agent != "" {
		add("changed", trail.ShortList(step.Changed))
	}
	if step.Pick != nil {
		add("picked", joinSome(": ", pickWords(*step.Pick), step.Pick.Reason))
	}
	add("verdict", verdictWords(step.Verdict))
	add("decision", step.Decisions...)
	add("unchanged", step.Unchanged)
	add("left out", trail.ShortList(step.LeftOut))
	add("doing", step.Doing)
	add("error", step.Error)
	return append(lines, Align(rows, 0)...)
}

// versionNames names handoffs, with their writers if asked.
func versionNames(versions []audit.Version, withWriters bool) (names []string) {
	for _, v := range versions {
		if withWriters && v.By != "" {
			v.Name += " (" + string(v.By) + ")"
		}
		names = append(names, v.Name)
	}
	return names
}

// Revisions prints the history of one handoff, each version as a patch.
func (s *Stream) Revisions(revisions []audit.Revision) {
	for i, r := range revisions {
		if i > 0 {
			s.Printf("\n")
		}
		inRun := ""
		if revisions[0].Run != revisions[len(revisions)-1].Run {
			inRun = "run " + r.Run.Short()
		}
		s.Printf("%s by %s  %s\n", s.Bold(r.Name), s.Yellow(string(r.By)), s.Faint(joinFacts(shortHash(r.Commit), minute(r.When), inRun)))
		if len(r.ReadBy) > 0 {
			s.Printf("read by %s\n", trail.ShortList(r.ReadBy))
		}
		s.Patch(cmp.Or(r.Patch, "(the same text as before)"))
	}
}

// MemoryLog prints a memory's entries under the commits that added them.
func (s *Stream) MemoryLog(entries []audit.MemoryEntry) {
	for i, entry := range entries {
		if i == 0 || entries[i-1].Added != entry.Added {
			if i > 0 {
				s.Printf("\n")
			}
			s.Printf("%s  %s\n", s.Yellow(sourceName(entry.Added)), s.Faint(joinFacts(shortHash(entry.Added.Commit), minute(entry.Added.When))))
		}
		s.Printf("%s\n", indented(entry.Text))
		if entry.Removed != nil {
			s.Printf("    %s\n", s.Red("removed by "+sourceName(*entry.Removed)+" in "+shortHash(entry.Removed.Commit)))
		} else if entry.Forgotten {
			s.Printf("    %s\n", s.Red("since removed"))
		}
	}
}

func sourceName(source audit.Source) string {
	if source.Run == "" {
		return source.Author
	}
	return strings.TrimSpace(string(source.Run) + " " + string(source.Step))
}

// Costs prints a table of spending for each key, or the whole of the one for by.
func (s *Stream) Costs(costs audit.Costs, by string) {
	const mostRows = 10
	for i, table := range [][]audit.Spending{costs.ByRun, costs.ByAgent, costs.ByModel, costs.ByDay} {
		key, shown := CostKeys[i], table
		if len(table) == 0 || by != "" && by != key {
			continue
		} else if by == "" {
			shown = table[:min(len(table), mostRows)]
		}
		rows := []Row{{s.Faint(strings.ToUpper(key)), s.Faint("RUNS"), s.Faint("STEPS"), s.Faint("TOKENS"), s.Faint("COST")}}
		for _, spent := range shown {
			tokens := strings.Fields(Tokens(spent.Usage))[0]
			rows = append(rows, Row{Safe(spent.Key), Sprintf("%d", spent.Runs), Sprintf("%d", spent.Steps), Safe(tokens), Safe(Spent(spent))})
		}
		s.Table(rows)
		if more := len(table) - len(shown); more > 0 {
			s.Printf("%s\n", s.Faint(fmt.Sprintf("and %d more; see --by %s", more, key)))
		}
		s.Printf("\n")
	}
	total := costs.Total
	s.Printf("%s %s (%s, %s, %s)\n", s.Bold("Total:"), Spent(total), Count(total.Runs, "run"), Count(total.Steps, "step"), Tokens(total.Usage))
}

// CostKeys are what costs are summed by, in the order of their tables.
var CostKeys = []string{"run", "agent", "model", "day"}

// Spent returns a sum, and says so if part of it is unknown.
func Spent(spent audit.Spending) string {
	if spent.Plan || spent.UnknownSteps == spent.Steps {
		return Cost(spent.Usage)
	}
	sum := Cost(audit.Usage{Cost: &spent.KnownCost})
	if spent.PlanSteps > 0 {
		sum += " + " + Count(spent.PlanSteps, "step") + " on your plan"
	}
	if spent.UnknownSteps > 0 {
		sum += " + " + Count(spent.UnknownSteps, "step") + " of unknown cost"
	}
	return sum
}
