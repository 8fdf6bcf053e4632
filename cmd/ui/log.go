package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitbaton/chains/trail"
)

func minute(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

func shortHash(hash string) string { return fmt.Sprintf("%.10s", hash) }

// dotted joins the parts that are not empty.
func dotted(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

// Log prints a line for each run.
func (s *Stream) Log(runs []trail.Logged) {
	var rows []Row
	for _, run := range runs {
		status, title := s.Status(run.Status), cmp.Or(trail.Title(run.Task), run.Name)
		if run.Landed {
			status = s.Green("landed")
		}
		rows = append(rows, Row{s.Yellow(string(run.ID)), s.Faint(minute(run.Created)), status, Safe(run.Branch), Safe(Cost(run.Usage)), Safe(title)})
	}
	s.Table(rows)
}

func (s *Stream) accountHeading(a trail.Account) {
	s.Printf("%s %s\n", s.Yellow("run "+string(a.ID)), s.Status(a.Status))
	from := strings.TrimSpace(a.Branch + " " + shortHash(a.Base))
	s.Printf("%s\n", s.Faint(dotted(minute(a.Created), "from "+from, Count(len(a.Steps), "step"), Tokens(a.Usage), Cost(a.Usage))))
}

// Graph draws a run's steps in order, with what each read, wrote and cost.
func (s *Stream) Graph(a trail.Account) {
	s.accountHeading(a)
	s.Printf("\n%s %s\n", s.Faint("○"), cmp.Or(trail.Title(a.Task), "Start"))
	steps := a.InOrder()
	for i, step := range steps {
		rail, mark := s.Faint("│"), s.Mark(step.Status)
		if step.Agent == "" && step.Status == trail.Done {
			mark = s.Green("◆")
		}
		indent := strings.Repeat("  ", max(0, step.ID.Position().Depth()-1))
		if step.ID.Position().Depth() > 0 {
			rail, mark = s.Faint("│ "+indent+" "), s.Faint("├─"+strings.ReplaceAll(indent, " ", "─"))+mark
		}
		s.Printf("%s\n%s %s  %s\n", s.Faint("│"), mark, s.Bold(string(step.ID)), step.Title)
		if i == len(steps)-1 {
			rail = Styled(strings.Repeat(" ", 1+2*step.ID.Position().Depth()))
		}
		if facts := stepFacts(step); facts != "" {
			s.Printf("%s %s\n", rail, s.Faint(facts))
		}
		for _, line := range Align(s.trailerRows(step), 0) {
			s.Printf("%s %s\n", rail, line)
		}
	}
	if len(a.Changed) > 0 {
		s.Printf("\n")
		s.DiffStat(a.Changed, 20)
	}
}

func stepFacts(step trail.StepAccount) string {
	facts := []string{shortHash(step.Commit), step.Model}
	if step.Status != trail.Done {
		facts = append(facts, string(step.Status))
	}
	if step.DurationMs > 0 {
		facts = append(facts, Duration(step.Took()))
	}
	if step.Model != "" {
		facts = append(facts, Tokens(step.Usage), Cost(step.Usage))
	}
	return dotted(facts...)
}

func (s *Stream) trailerRows(step trail.StepAccount) (rows []Row) {
	add := func(key string, values ...string) {
		for _, value := range values {
			if value != "" {
				rows = append(rows, Row{s.Faint(key), Safe(value)})
			}
		}
	}
	add("read", trail.ShortList(versionNames(step.Read, string(step.ID))))
	add("wrote", trail.ShortList(versionNames(step.Wrote, "")))
	if step.Agent != "" {
		add("changed", trail.ShortList(step.Changed))
	}
	add("decision", step.Decisions...)
	add("unchanged", step.Unchanged)
	add("left out", trail.ShortList(step.LeftOut))
	add("doing", step.Doing)
	add("error", step.Error)
	return rows
}

// versionNames names handoffs, with their writers if they have a reader.
func versionNames(versions []trail.Version, reader string) (names []string) {
	for _, v := range versions {
		if reader != "" && v.By != "" {
			v.Name += " (" + string(v.By) + ")"
		}
		names = append(names, v.Name)
	}
	return names
}

// Revisions prints the history of one handoff, each version as a patch.
func (s *Stream) Revisions(revisions []trail.Revision) {
	for i, r := range revisions {
		if i > 0 {
			s.Printf("\n")
		}
		s.Printf("%s by %s  %s\n", s.Bold(r.Name), s.Yellow(string(r.By)), s.Faint(dotted(shortHash(r.Commit), minute(r.When))))
		if len(r.ReadBy) > 0 {
			s.Printf("read by %s\n", trail.ShortList(r.ReadBy))
		}
		s.Patch(cmp.Or(r.Patch, "(the same text as before)"))
	}
}

// MemoryLog prints a memory's entries under the commits that added them.
func (s *Stream) MemoryLog(entries []trail.Remembered) {
	for i, entry := range entries {
		if i == 0 || entries[i-1].Added != entry.Added {
			if i > 0 {
				s.Printf("\n")
			}
			s.Printf("%s  %s\n", s.Yellow(sourceName(entry.Added)), s.Faint(dotted(shortHash(entry.Added.Commit), minute(entry.Added.When))))
		}
		s.Printf("%s\n", indented(entry.Text))
		if entry.Removed != nil {
			s.Printf("    %s\n", s.Red("removed by "+sourceName(*entry.Removed)+" in "+shortHash(entry.Removed.Commit)))
		} else if entry.Forgotten {
			s.Printf("    %s\n", s.Red("since removed"))
		}
	}
}

func sourceName(source trail.Source) string {
	if source.Run == "" {
		return source.Author
	}
	return strings.TrimSpace(string(source.Run) + " " + string(source.Step))
}

// Costs prints one table of spending, at most limit rows of it (0: all).
func (s *Stream) Costs(heading string, list []trail.Spending, limit int) {
	rows := []Row{{s.Faint(heading), s.Faint("RUNS"), s.Faint("STEPS"), s.Faint("TOKENS"), s.Faint("COST")}}
	for i, spent := range list {
		if limit > 0 && i == limit {
			break
		}
		rows = append(rows, Row{
			Safe(spent.Key), Sprintf("%d", spent.Runs), Sprintf("%d", spent.Steps), Safe(strings.Fields(Tokens(spent.Usage))[0]), Safe(Spent(spent)),
		})
	}
	s.Table(rows)
	if more := len(list) + 1 - len(rows); more > 0 {
		s.Printf("%s\n", s.Faint(fmt.Sprintf("and %d more; see --by %s", more, strings.ToLower(heading))))
	}
}

// Spent returns a sum, and says so if part of it is unknown.
func Spent(spent trail.Spending) string {
	if spent.UnknownSteps == 0 || spent.UnknownSteps == spent.Steps {
		return Cost(spent.Usage)
	}
	return Cost(trail.Usage{Cost: &spent.KnownCost}) + " + " + Count(spent.UnknownSteps, "step") + " of unknown cost"
}
