package ui

import (
	"context"
	"os"
	"strings"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"gitbaton/chains/engine"
)

// questionText is what a step asks, set apart so that it cannot pose as our words.
func questionText(s *Stream, q engine.Question) Styled {
	if len(q.Candidates) > 0 {
		return Sprintf("\n%s\n%s %s\n", candidatesText(s, q.Candidates), s.Yellow("?"), s.wrap(q.Text+" Type its number, and a reason if you like.", 2))
	}
	return Sprintf("\n%s %s asks:\n%s\n", s.Yellow("?"), s.Bold(string(q.Step)), indented(s.wrap(q.Text, 2)))
}

// answer reads an answer, with the lines of below kept live under it.
func (u *UI) answer(ctx context.Context, below func(height int) []Styled) (string, error) {
	u.dropTyped()
	width, _ := u.Err.size()
	box := &answerBox{out: u.Err, editor: textBox{width: width, height: answerLines}, below: below}
	if err := u.interact(ctx, box); err != nil {
		// The step pauses with its question, which a failure would lose.
		u.Warn("cannot read an answer from the terminal: " + err.Error())
	}
	if box.interrupted {
		// While the box has the keyboard, the terminal sends no signal itself.
		if err := syscall.Kill(os.Getpid(), syscall.SIGINT); err != nil {
			return "", err
		}
		<-ctx.Done()
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return box.answer, nil
}

const answerLines = 3

type answerBox struct {
	out    *Stream
	editor textBox
	below  func(height int) []Styled

	answer              string
	closed, interrupted bool
}

func (b *answerBox) Init() tea.Cmd {
	return tea.Tick(redrawInterval, func(now time.Time) tea.Msg { return now })
}

func (b *answerBox) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case time.Time:
		return b, b.Init()
	case tea.WindowSizeMsg:
		b.editor.width, _ = b.out.size()
	case dismissed:
		b.closed = true
	case tea.KeyPressMsg:
		switch key := msg.String(); {
		case b.closed:
		case key == "enter", key == "ctrl+j":
			b.closed, b.answer = true, strings.TrimSpace(b.editor.text)
		case key == "esc", key == "ctrl+d" && b.editor.text == "":
			b.closed = true
		case key == "ctrl+c":
			b.closed, b.interrupted = true, true
		}
	}
	if b.closed {
		return b, tea.Quit
	}
	b.editor.update(msg)
	return b, nil
}

func (b *answerBox) View() tea.View {
	if b.closed {
		return tea.NewView("")
	}
	// Half of the terminal is left for the question.
	width, height := b.out.size()
	lines := append([]Styled{b.out.Faint("  Enter sends · Alt-Enter starts a line · an empty answer pauses the run"), ""}, b.below(max(height/2-answerLines-2, 2))...)
	typed, cursor := b.editor.view()
	view := tea.NewView(string(typed) + "\n" + strings.TrimSuffix(clipped(joined(lines), width), "\n"))
	view.Cursor = cursor
	return view
}

// clipped cuts each line of text so that it does not wrap.
func clipped(text Styled, width int) string {
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, width-1, "…")
	}
	return strings.Join(lines, "\n")
}
