package runtime

import (
	"context"
	"fmt"
	"slices"

	"gitbaton/agents/models"
)

// summary is what stands for the older part of a conversation. Only Notes are a
// model's work: the rest is copied, so no number of summaries wears it down.
type summary struct {
	// Task is the first message, and Said what the user has added since.
	Task string
	Said []string
	// Decisions are the supervisor's, and Instructions those of the folders worked in.
	Decisions    []decision
	Instructions []string
	Changed      []string
	Notes        string
}

type decision struct{ Asked, Answer string }

// Summarise has a summary with a model's notes stand for all that came before
// its latest so many replies, and returns that summary.
func (c *Conversation) Summarise(ctx context.Context, notes string, keptReplies int) (string, error) {
	messages := c.Transcript.Messages
	kept := len(messages)
	for i := len(messages) - 1; i > 0 && keptReplies > 0; i-- {
		if messages[i].Role == models.Assistant {
			kept, keptReplies = i, keptReplies-1
		}
	}
	s := c.summaryOf(messages[:kept])
	s.Notes = notes
	if c.Job.Workspace != nil {
		s.Instructions = c.Job.Workspace.Instructions()
	}
	if c.Job.Changed != nil {
		var err error
		if s.Changed, err = c.Job.Changed(ctx); err != nil {
			return "", fmt.Errorf("list the changed files for a summary: %w", err)
		}
	}
	text := c.Job.Registry.Mask(note("summary.md", s))
	tokens := float64(c.Meter.Size(c.Transcript.Context())) * c.Meter.TokensPerByte()
	return text, c.Transcript.Summarise(text, kept, int(tokens))
}

func (c *Conversation) summaryOf(messages []models.Message) summary {
	s := summary{Task: messages[0].Text()}
	var calls []models.Call
	for _, m := range messages[1:] {
		switch {
		case m.Role == models.Assistant:
			calls = m.Calls()
		case m.Role == models.User && !m.Passing:
			s.Said = append(s.Said, m.Text())
		case c.IsDecision(m):
			if i := slices.IndexFunc(calls, func(call models.Call) bool { return call.ID == m.CallID }); i >= 0 {
				s.Decisions = append(s.Decisions, decision{calls[i].Args, m.Text()})
			}
		}
	}
	return s
}

// IsDecision reports whether a message is a result that must never be cut.
func (c *Conversation) IsDecision(m models.Message) bool {
	return m.Role == models.ToolResult && !m.IsError && m.ToolName == c.Job.DecisionTool
}
