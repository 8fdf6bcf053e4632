package ui

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gitbaton/gitops"
)

// The lines above and below the body of the screen.
const clarifyHead, clarifyFoot = 2, 5

func (c *clarifyScreen) bodyHeight() int {
	_, height := c.out.size()
	return max(height-clarifyHead-clarifyFoot, 2)
}

func (c *clarifyScreen) View() tea.View {
	head := c.out.Bold(fmt.Sprintf("%s for %s", c.open, c.plan.Steps[c.at].ID))
	var body []Styled
	var keys Styled
	var typed Styled
	var cursor *tea.Cursor
	if c.open != "" {
		typed, cursor = c.editor.view()
		cursor.Y += clarifyHead
	}
	switch c.open {
	case "":
		where, other := "here", "background"
		if c.background {
			where, other = "in the background", "foreground"
		}
		head, body = Sprintf("%s · runs %s", planHeading(c.out, c.plan), c.out.Cyan(where)), c.stepLines()
		keys = c.keys("↑↓ step", "m model", "t thinking", "e task", "b "+other, "Enter run", "Esc cancel")
	case taskField:
		body, keys = []Styled{typed}, c.keys("Enter keep", "Alt-Enter new line", "Esc back")
	default:
		body, keys = append([]Styled{typed}, c.choiceLines()...), c.keys("↑↓ choose", "a-z narrow", "Enter keep", "Esc back")
	}
	text := joined([]Styled{head, "", joined(body), keys}) + c.remarks()
	width, _ := c.out.size()
	view := tea.NewView(clipped(text, width))
	view.AltScreen, view.Cursor = true, cursor
	return view
}

// keys lists keys, each with what it does after a space.
func (c *clarifyScreen) keys(keys ...string) (line Styled) {
	for _, key := range keys {
		name, does, _ := strings.Cut(key, " ")
		line += Sprintf("%s %s  ", c.out.Bold(name), c.out.Faint(does))
	}
	return Styled(strings.TrimSpace(string(line)))
}

// remarks is why a change was refused, or else the plan's warnings.
func (c *clarifyScreen) remarks() Styled {
	if c.refusal != nil {
		return "\n" + c.out.Red(c.out.wrap(c.refusal.Error(), 0))
	}
	var text Styled
	for _, warning := range c.plan.Warnings {
		text += "\n" + c.out.Yellow(c.out.wrap(warning, 0))
	}
	return text
}

func (c *clarifyScreen) stepLines() (lines []Styled) {
	const linesPerStep = 2
	from, to := window(len(c.plan.Steps), c.at, (c.bodyHeight()-1)/linesPerStep)
	var rows []Row
	for i, step := range c.plan.Steps[from:to] {
		rows = append(rows, Row{c.option(string(step.ID), from+i == c.at), Safe(step.Model), Safe(labelled("thinking", step.Thinking)), c.out.Faint(handoffs(step))})
	}
	for i, line := range Align(rows, 0) {
		lines = append(lines, line, "    "+c.out.Faint(gitops.OneLine(c.plan.Steps[from+i].Task)))
	}
	if to-from < len(c.plan.Steps) {
		lines = append(lines, c.out.Faint(fmt.Sprintf("  %d of %d steps", c.at+1, len(c.plan.Steps))))
	}
	return lines
}

func (c *clarifyScreen) choiceLines() (lines []Styled) {
	matches := c.matches()
	if len(matches) == 0 {
		return []Styled{c.out.Faint("  Nothing matches; Enter tries it as typed.")}
	}
	from, to := window(len(matches), c.choice, c.bodyHeight()-1)
	for i := from; i < to; i++ {
		lines = append(lines, c.option(matches[i], i == c.choice))
	}
	return lines
}

func (c *clarifyScreen) option(text string, current bool) Styled {
	if current {
		return c.out.Cyan("› " + text)
	}
	return Safe("  " + text)
}

// window returns the range of at most room among n items that has at in its middle.
func window(n, at, room int) (from, to int) {
	room = max(room, 1)
	from = max(min(at-room/2, n-room), 0)
	return from, min(from+room, n)
}
