package ui

import (
	"fmt"
	"strings"
	"time"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Status returns a state's name in its colour.
func (s *Stream) Status(status trail.Status) Styled { return s.inColourOf(status, string(status)) }

// Mark returns a state as one character.
func (s *Stream) Mark(status trail.Status) Styled {
	marks := map[trail.Status]string{
		trail.Done: "✓", trail.Failed: "✗", trail.Blocked: "✗", trail.Running: "●", trail.Paused: "?", trail.Stopped: "■", trail.Skipped: "-", trail.Pending: "·",
	}
	return s.inColourOf(status, marks[status])
}

func (s *Stream) inColourOf(status trail.Status, text string) Styled {
	switch status {
	case trail.Done:
		return s.Green(text)
	case trail.Failed, trail.Blocked:
		return s.Red(text)
	case trail.Running:
		return s.Cyan(text)
	case trail.Paused, trail.Stopped:
		return s.Yellow(text)
	default:
		return s.Faint(text)
	}
}

// Cost returns dollars, with enough digits that a small cost is not zero.
func Cost(usage trail.Usage) string {
	switch cost := usage.Cost; {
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
func Tokens(usage trail.Usage) string {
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
