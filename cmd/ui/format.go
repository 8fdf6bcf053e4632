package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fatih/color"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// statusStyles holds the character and the colour of each state.
var statusStyles = map[trail.Status]struct {
	mark   string
	colour color.Attribute
}{
	trail.Done: {"✓", color.FgGreen}, trail.Running: {"●", color.FgCyan},
	trail.Failed: {"✗", color.FgRed}, trail.Blocked: {"✗", color.FgRed},
	trail.Paused: {"?", color.FgYellow}, trail.Stopped: {"■", color.FgYellow},
	trail.Incomplete: {"!", color.FgYellow},
	trail.Skipped:    {"-", color.Faint}, trail.Pending: {"·", color.Faint},
}

// Status returns a state's name in its colour.
func (s *Stream) Status(status trail.Status) Styled { return s.inColourOf(status, string(status)) }

// Mark returns a state as one character.
func (s *Stream) Mark(status trail.Status) Styled {
	return s.inColourOf(status, statusStyles[status].mark)
}

func (s *Stream) inColourOf(status trail.Status, text string) Styled {
	return s.style(cmp.Or(statusStyles[status].colour, color.Faint), text)
}

// Cost returns dollars, with enough digits that a small cost is not zero.
func Cost(usage audit.Usage) string {
	switch cost := usage.Cost; {
	case usage.Plan:
		return "on your plan"
	case cost == nil:
		return "cost unknown"
	case *cost > 0 && *cost < 0.0001:
		return "<$0.0001"
	case *cost > 0 && *cost < 0.1:
		return fmt.Sprintf("$%.4f", *cost)
	default:
		return fmt.Sprintf("$%.2f", *cost)
	}
}

// Tokens returns the tokens in and out as one rounded count.
func Tokens(usage audit.Usage) string {
	switch n := usage.InputTokens + usage.OutputTokens; {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM tokens", float64(n)/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.1fk tokens", float64(n)/1e3)
	default:
		return Count(n, "token")
	}
}

// Duration returns a time to about two digits.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	default:
		return d.Round(time.Second).String()
	}
}

// Count returns "1 file" or "2 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func minute(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

func shortHash(hash string) string { return fmt.Sprintf("%.10s", hash) }

// joinSome joins the parts that are not empty.
func joinSome(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// labelled puts a label before a value, unless that is empty.
func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}

// firstFew joins the first names, and counts the others.
func firstFew(names []string) string {
	const most = 3
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:most], ", ") + " and " + Count(len(names)-most, "other")
}

func joinFacts(facts ...string) string { return joinSome(" · ", facts...) }

// mostFiles is how many changed files a summary lists.
const mostFiles = 20

// DiffStat prints at most limit changed files (0: all), and their total.
func (s *Stream) DiffStat(stats []gitops.FileStat, limit int) {
	var rows []Row
	added, removed := 0, 0
	for i, stat := range stats {
		added, removed = added+stat.Added, removed+stat.Removed
		if limit > 0 && i >= limit {
			continue
		}
		name := strings.TrimPrefix(stat.OldPath+" → "+stat.Path, " → ")
		row := Row{Safe(" " + name), s.Green(fmt.Sprintf("+%d", stat.Added)), s.Red(fmt.Sprintf("-%d", stat.Removed))}
		if stat.Binary {
			row = Row{row[0], s.Faint("binary")}
		}
		rows = append(rows, row)
	}
	s.Table(rows)
	if more := len(stats) - len(rows); more > 0 {
		s.Printf(" and %d more\n", more)
	}
	s.Printf(" %s changed, +%d -%d\n", Count(len(stats), "file"), added, removed)
}
