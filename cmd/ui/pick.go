package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
)

// candidatesText sets a group's members side by side, in as many rows as the terminal's width needs.
func candidatesText(s *Stream, candidates []engine.Candidate) (text Styled) {
	const narrowest, gap = 24, 3
	width, height := s.size()
	across := max(1, min(len(candidates), (width-1+gap)/(narrowest+gap)))
	width = max(1, (width-1+gap)/across-gap)
	for row := range slices.Chunk(candidates, across) {
		// Each part starts on the same line in every column.
		var parts [4][][]Styled
		for _, c := range row {
			parts[0] = append(parts[0], candidateHeading(s, c))
			parts[1] = append(parts[1], firstLines(s, changedFiles(s, c), 5))
			parts[2] = append(parts[2], firstLines(s, answerOf(c, width), max(6, height/5)))
			parts[3] = append(parts[3], firstLines(s, changedLines(s, c.Patch), max(10, height/2)))
		}
		for _, columns := range parts {
			text += sideBySide(s, columns, width)
		}
	}
	return text + Sprintf("%s %s\n", s.Faint("To read one in full:"), s.Cyan(candidates[0].ReadCommand()))
}

func candidateHeading(s *Stream, c engine.Candidate) []Styled {
	return []Styled{
		Sprintf("%s %s", s.Cyan(fmt.Sprintf("[%d]", c.Number)), s.Bold(string(c.Step.ID))),
		s.Faint(c.Step.Model),
		s.Faint(joinFacts(Duration(c.Step.Duration), Cost(audit.UsageOf(c.Step.Usage)))),
	}
}

func changedFiles(s *Stream, c engine.Candidate) (lines []Styled) {
	for _, file := range c.Changes {
		lines = append(lines, Sprintf("%s %s %s", s.Green(fmt.Sprintf("+%d", file.Added)), s.Red(fmt.Sprintf("-%d", file.Removed)), file.Path))
	}
	return lines
}

func answerOf(c engine.Candidate, width int) (lines []Styled) {
	const longest = 8 << 10 // more than any column shows
	for line := range strings.Lines(ansi.Wrap(string(Safe(c.Answer[:min(len(c.Answer), longest)])), width, "")) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, Styled(line))
		}
	}
	return lines
}

// changedLines returns what a patch adds and removes, under the names of its files.
func changedLines(s *Stream, patch string) (lines []Styled) {
	for part, line := range patchLines(patch) {
		switch part {
		case fileLine:
			lines = append(lines, s.Bold(fileOf(line)))
		case addedLine, removedLine:
			lines = append(lines, s.patchLine(part, line))
		default:
		}
	}
	return lines
}

func firstLines(s *Stream, lines []Styled, most int) []Styled {
	if len(lines) <= most {
		return lines
	}
	return append(lines[:most-1], s.Faint(fmt.Sprintf("… %d more", len(lines)-most+1)))
}

// sideBySide joins columns of one width, and ends them with a blank line.
func sideBySide(s *Stream, columns [][]Styled, width int) (text Styled) {
	height := 0
	for _, column := range columns {
		height = max(height, len(column))
	}
	flat := strings.NewReplacer("\n", " ", "\t", "  ")
	for n := range height {
		cells := make([]string, len(columns))
		for i, column := range columns {
			if n < len(column) {
				cells[i] = ansi.Truncate(flat.Replace(string(column[n])), width, "…")
			}
			cells[i] += strings.Repeat(" ", max(0, width-ansi.StringWidth(cells[i])))
		}
		text += Styled(strings.TrimRight(strings.Join(cells, string(s.Faint(" │ "))), " ") + "\n")
	}
	if height > 0 {
		text += "\n"
	}
	return text
}
