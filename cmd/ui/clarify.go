package ui

import (
	"context"
	"errors"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gitbaton/agents/models"
	"gitbaton/chains/plan"
	"gitbaton/cmd/app"
)

// ErrCancelled means that the user left a screen without going on.
var ErrCancelled = errors.New("cancelled")

// ErrClarifyNeedsTerminal refuses --clarify where nobody could answer it.
var ErrClarifyNeedsTerminal = errors.New("--clarify needs a terminal; --dry-run prints the plan anywhere")

// Clarify lets the user change a draft, and returns whether it is to run in the
// background.
func (u *UI) Clarify(ctx context.Context, draft *app.Draft, background bool) (bool, error) {
	if !u.Interactive() || !u.Err.live {
		return false, ErrClarifyNeedsTerminal
	}
	u.dropTyped()
	screen := &clarifyScreen{out: u.Err, draft: draft, plan: draft.Preview(), background: background}
	err := u.interact(ctx, screen)
	if err == nil && !screen.accepted {
		err = ErrCancelled
	}
	return screen.background, err
}

// field is the part of a step that is being changed.
type field string

const (
	modelField    field = "Model"
	thinkingField field = "Thinking"
	taskField     field = "Task"
)

type clarifyScreen struct {
	out   *Stream
	draft *app.Draft
	plan  plan.Preview

	at                   int
	background, accepted bool
	refusal              error

	// While a field is open, editor holds the task, or what narrows the choices.
	open    field
	editor  textBox
	choices []string
	choice  int
}

func (c *clarifyScreen) Init() tea.Cmd { return nil }

func (c *clarifyScreen) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case dismissed:
		return c, tea.Quit
	case tea.WindowSizeMsg:
		if c.open != "" {
			c.fitEditor()
		}
	case tea.KeyPressMsg:
		c.refusal = nil
		switch key := msg.String(); {
		case key == "ctrl+c":
			return c, tea.Quit
		case c.open == "":
			return c, c.command(key)
		case c.fieldKey(key):
			return c, nil
		}
	}
	if c.open != "" {
		before := c.editor.text
		c.editor.update(msg)
		if c.editor.text != before {
			c.choice = 0
		}
	}
	return c, nil
}

// command acts on a key in the list of steps.
func (c *clarifyScreen) command(key string) tea.Cmd {
	switch step := c.plan.Steps[c.at]; key {
	case "enter", "ctrl+j":
		c.accepted = true
		return tea.Quit
	case "esc", "q":
		return tea.Quit
	case "up", "k", "shift+tab":
		c.at = max(c.at-1, 0)
	case "down", "j", "tab":
		c.at = min(c.at+1, len(c.plan.Steps)-1)
	case "b":
		c.background = !c.background
	case "m":
		c.choose(modelField, c.draft.Models(), step.Model)
	case "t":
		var levels []string
		for _, level := range models.ThinkingLevels() {
			levels = append(levels, string(level))
		}
		c.choose(thinkingField, levels, step.Thinking)
	case "e":
		c.edit(taskField)
		c.editor.insert(editable(step))
	}
	return nil
}

// editable returns a task as it is written, unless that is only "{task}".
func editable(step plan.PreviewStep) string {
	if written := step.Step.Sh + step.Step.Task; written != "{task}" {
		return written
	}
	return step.Task
}

func (c *clarifyScreen) choose(f field, choices []string, current string) {
	if c.plan.Steps[c.at].Model == "" {
		c.refusal = errors.New("this step runs a command, and has no model")
		return
	}
	c.choices, c.choice = choices, max(slices.Index(choices, current), 0)
	c.edit(f)
}

func (c *clarifyScreen) edit(f field) {
	c.open, c.editor = f, textBox{height: 1}
	c.fitEditor()
}

func (c *clarifyScreen) fitEditor() {
	c.editor.width, _ = c.out.size()
	if c.open == taskField {
		c.editor.height = max(c.bodyHeight(), 1)
	}
}

// fieldKey acts on a key in an open field, unless that is the editor's.
func (c *clarifyScreen) fieldKey(key string) (taken bool) {
	switch {
	case key == "esc":
		c.open = ""
	case key == "enter", key == "ctrl+j":
		c.refusal = c.apply()
		if c.refusal == nil {
			c.open, c.plan = "", c.draft.Preview()
		}
	case c.open != taskField && key == "up":
		c.choice = max(c.choice-1, 0)
	case c.open != taskField && key == "down":
		c.choice = max(min(c.choice+1, len(c.matches())-1), 0)
	default:
		return false
	}
	return true
}

func (c *clarifyScreen) apply() error {
	text := strings.TrimSpace(c.editor.text)
	if c.open == taskField {
		return c.draft.SetTask(c.at, text)
	}
	// What matches nothing is tried as it is: a provider serves more models than we know.
	if matches := c.matches(); len(matches) > 0 {
		text = matches[c.choice]
	}
	if c.open == modelField {
		return c.draft.SetModel(c.at, text)
	}
	return c.draft.SetThinking(c.at, text)
}

// matches returns the choices that hold every word typed.
func (c *clarifyScreen) matches() []string {
	words := strings.Fields(strings.ToLower(c.editor.text))
	return slices.DeleteFunc(slices.Clone(c.choices), func(choice string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(choice), word) })
	})
}
