package native

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/session"
)

// Shares of the context. Making room spoils the provider's prompt cache, so it
// starts late and frees enough to be rare.
const (
	fullAbove, cutTo = 0.8, 0.5
	// recentShare is what the latest turns may take, which a summary leaves as they are.
	recentShare = 0.2
	// A summary has to stand for worthSummarising, and may take notesShare.
	worthSummarising, notesShare = 0.2, 0.08
)

const (
	// keptBytes is the start of an output that survives, as a reminder of it.
	keptBytes = 200
	// worthDropping is well above keptBytes and the note that follows them.
	worthDropping = 500

	bytesPerWord, mostNoteWords = 7, 1500
)

//go:embed prompts
var promptFiles embed.FS

var prompt = agents.Texts(promptFiles)

func (t *turn) size() int { return t.conversation.Meter.Size(t.conversation.Transcript.Context()) }

// makeRoom summarises a conversation that nearly fills the context. If that
// cannot be done or is not enough, it cuts tool output.
func (t *turn) makeRoom(ctx context.Context) error {
	c := t.conversation
	capacity := float64(t.choice.ContextWindow) / c.Meter.TokensPerByte()
	full := int(fullAbove * capacity)
	if capacity <= 0 || t.size() <= full {
		return nil
	}
	if _, err := t.summarise(ctx, capacity); err != nil || t.size() <= full {
		return err
	}
	// Output that the model has yet to see is cut only as far as it must be.
	recent := c.Transcript.Recent()
	cut := t.dropOutput(session.Seen(recent), t.size()-int(cutTo*capacity))
	if t.dropOutput(recent, t.size()-full) || cut {
		c.Job.Notify("the context is nearly full; old tool output was dropped")
	}
	return nil
}

// shrink makes room after an overflow, which shows that the context is smaller than the model's entry says.
func (t *turn) shrink(ctx context.Context, overflow error) error {
	size := t.size()
	if done, err := t.summarise(ctx, float64(size)); done || err != nil {
		return err
	}
	if !t.dropOutput(t.conversation.Transcript.Recent(), size-size/2) {
		return fmt.Errorf("%w; nothing is left to summarise or drop, so shorten the task or choose a model with a larger context", overflow)
	}
	t.conversation.Job.Notify("the context overflowed; old tool output was dropped")
	return nil
}

// summarise has the model write notes on its older turns, which then give way to
// a summary. It reports whether they did; capacity is the context in bytes.
func (t *turn) summarise(ctx context.Context, capacity float64) (done bool, err error) {
	c := t.conversation
	older, keptReplies := t.split(int(recentShare * capacity))
	// The task and the user's words would be copied, so they count for nothing.
	copied := slices.DeleteFunc(slices.Clone(older), func(m models.Message) bool { return m.Role != models.User || m.Passing })
	if gain := c.Meter.Size(older) - c.Meter.Size(copied); t.summarised || float64(gain) < worthSummarising*capacity {
		return false, nil
	}
	t.summarised = true
	c.Job.Notify("the context is nearly full; summarising it")
	// The request starts as the last one did, so the provider has most of it cached.
	t.dropOutput(older, c.Meter.Size(older)-int(fullAbove*capacity))
	words := min(int(notesShare*capacity)/bytesPerWord, mostNoteWords)
	reply, err := t.request(ctx, append(older, session.TextMessage(models.User, prompt("summarise.md", words))))
	if err := errors.Join(t.chargeErr, c.Meter.AddUsage(t.choice.Model, reply.Usage)); err != nil {
		return false, err
	}
	if errors.Is(err, models.ErrOverflow) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	notes := strings.TrimSpace(reply.Answer())
	// What comes with a call is a remark on that call, not the notes.
	if notes == "" || len(reply.Calls()) > 0 {
		return false, nil
	}
	_, err = c.Summarise(ctx, notes, keptReplies)
	return err == nil, err
}

// split returns a copy of the context less its latest turns, and how many those
// are: the last one, and as many more as fit in room bytes.
func (t *turn) split(room int) (older []models.Message, keptReplies int) {
	meter, messages := t.conversation.Meter, t.conversation.Transcript.Context()
	older, room = messages, room+meter.Size(nil)
	for i, m := range slices.Backward(messages) {
		if m.Role != models.Assistant || i == 0 {
			continue
		}
		if keptReplies > 0 && meter.Size(messages[i:]) > room {
			break
		}
		older, keptReplies = messages[:i], keptReplies+1
	}
	return older, keptReplies
}

// dropOutput cuts about excess bytes of tool output in place, oldest first, and
// reports whether it cut any. The session file keeps it all.
func (t *turn) dropOutput(messages []models.Message, excess int) (cut bool) {
	meter := t.conversation.Meter
	for i, m := range messages {
		if excess <= 0 {
			break
		}
		text, size := m.Text(), meter.Size(messages[i:i+1])
		if m.Role != models.ToolResult || t.conversation.IsDecision(m) || size-meter.Size(nil) < worthDropping {
			continue
		}
		kept := strings.ToValidUTF8(text[:min(max(len(text)-excess-worthDropping, keptBytes), len(text))], "")
		kept += "\n" + prompt("dropped.md", size-meter.Size(nil)-len(kept))
		messages[i].Parts = []models.Part{{Kind: models.Text, Text: kept}}
		excess -= size - meter.Size(messages[i:i+1])
		cut = true
	}
	return cut
}
