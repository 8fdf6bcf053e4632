package session

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"gitbaton/agents/models"
	"gitbaton/agents/spend"
)

// A mark is a custom entry: something that resuming needs and no model sees.
type mark string

const (
	markStarted   mark = "git-baton.started"
	markHalted    mark = "git-baton.halted"
	markEstimated mark = "git-baton.estimated"
)

type markData struct {
	CallID   string       `json:"callId,omitempty"`
	Estimate spend.Amount `json:"estimate,omitzero"`
}

// A Transcript is a conversation, and the session file that it is appended to.
type Transcript struct {
	ID string
	// Messages is the whole conversation, with what has been summarised. A change to it leaves the file as it is.
	Messages []models.Message

	// summary, if there is one, stands for the messages before kept.
	summary string
	kept    int
	ids     []string // of each message's entry

	mask    func(string) string
	mu      sync.Mutex // tools that run at once set marks at once
	file    *os.File
	lines   *json.Encoder
	leaf    *string
	started map[string]bool // calls of the last reply, by id
}

// Open reads the session at path, or starts one that is held in dir. All
// text passes through mask before it is written.
func Open(path, dir string, mask func(string) string) (*Transcript, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("open the transcript: %w", err)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the transcript: %w", err)
	}
	t := &Transcript{file: file, lines: json.NewEncoder(file), mask: mask, started: map[string]bool{}}
	t.lines.SetEscapeHTML(false)
	if err := t.load(dir); err != nil {
		file.Close()
		return nil, fmt.Errorf("open the transcript: %w", err)
	}
	return t, nil
}

func (t *Transcript) load(dir string) error {
	data, err := io.ReadAll(t.file)
	if err != nil {
		return err
	}
	whole := wholeLines(data)
	var entries []entry
	if len(whole) > 0 {
		if t.ID, entries, err = parseSession(t.file.Name(), whole); err != nil {
			return err
		}
	}
	// A torn last line must go, or it would take the next one with it.
	if len(whole) < len(data) {
		if err := t.file.Truncate(int64(len(whole))); err != nil {
			return err
		}
	}
	if len(whole) == 0 {
		t.ID = NewID()
		return t.lines.Encode(header{Type: "session", Version: 3, ID: t.ID, Timestamp: now(), Cwd: dir})
	}
	if len(entries) > 0 {
		t.leaf = &entries[len(entries)-1].ID
	}
	before := map[string]int{} // how many messages come before each entry
	for _, e := range withEdits(currentBranch(entries)) {
		before[e.ID] = len(t.Messages)
		var data markData
		if isCompaction(e) {
			kept, found := before[e.FirstKept]
			if !found {
				kept = len(t.Messages)
			}
			t.summary, t.kept = e.Summary, kept
		} else if m, ok := e.message(); ok {
			t.remember(m, e.ID)
		} else if json.Unmarshal(e.Data, &data) == nil {
			t.rememberMark(mark(e.CustomType), data)
		}
	}
	return nil
}

// Close closes the file.
func (t *Transcript) Close() error { return t.file.Close() }

func (t *Transcript) remember(m models.Message, id string) {
	t.Messages, t.ids = append(t.Messages, m), append(t.ids, id)
	if m.Role == models.Assistant {
		clear(t.started) // some providers number each reply's calls from one
	}
}

func (t *Transcript) rememberMark(kind mark, data markData) {
	if kind == markStarted || kind == markHalted {
		t.started[data.CallID] = kind == markStarted
	}
}

// Say adds one user message holding the texts, if there are any.
func (t *Transcript) Say(texts ...string) error { return t.say(texts, false) }

// Remark is Say for what matters only for a while, such as a warning.
func (t *Transcript) Remark(texts ...string) error { return t.say(texts, true) }

func (t *Transcript) say(texts []string, passing bool) error {
	if len(texts) == 0 {
		return nil
	}
	m := TextMessage(models.User, strings.Join(texts, "\n\n"))
	m.Passing = passing
	return t.Add(m)
}

// Summarise puts a summary in the place of the messages before kept, for every
// later request. Tokens is what the conversation takes until then.
func (t *Transcript) Summarise(summary string, kept, tokens int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.summary, t.kept = t.mask(summary), kept
	e := entry{Type: "compaction", Summary: t.summary, TokensBefore: tokens}
	if kept < len(t.ids) {
		e.FirstKept = t.ids[kept]
	}
	return t.write(e)
}

// Recent returns the part of Messages that no summary stands for.
func (t *Transcript) Recent() []models.Message { return t.Messages[t.kept:] }

// Context returns a copy of what a request carries: the summary, if there is one, and Recent.
func (t *Transcript) Context() []models.Message {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.summary == "" {
		return slices.Clone(t.Messages)
	}
	return append([]models.Message{summaryMessage(t.summary)}, t.Recent()...)
}

// Add appends messages.
func (t *Transcript) Add(messages ...models.Message) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, m := range messages {
		err := t.write(entry{Type: "message", Message: encodeMessage(m, t.mask)})
		t.remember(m, *t.leaf)
		if err != nil {
			return err
		}
	}
	return nil
}

// AddUsage records what was spent on a request that gave no message.
func (t *Transcript) AddUsage(model models.Model, usage models.Usage) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.write(entry{Type: "usage", Kind: "git-baton", Provider: model.Provider, Model: model.ID, Usage: encodeUsage(usage)})
}

// MarkStarted records that a call which must not run twice is about to run.
func (t *Transcript) MarkStarted(callID string) error {
	return t.mark(markStarted, markData{CallID: callID})
}

// MarkHalted records that a call halted the job, and is to run again when it resumes.
func (t *Transcript) MarkHalted(callID string) error {
	return t.mark(markHalted, markData{CallID: callID})
}

// MarkEstimate records what a request with no reported usage counts for against a cost cap.
func (t *Transcript) MarkEstimate(estimate spend.Amount) error {
	return t.mark(markEstimated, markData{Estimate: estimate})
}

func (t *Transcript) mark(kind mark, data markData) error {
	raw, err := json.Marshal(data)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rememberMark(kind, data)
	return t.write(entry{Type: "custom", CustomType: string(kind), Data: raw})
}

func (t *Transcript) write(e entry) error {
	e.ID, e.ParentID, e.Timestamp = fmt.Sprintf("%x", random(8)), t.leaf, now()
	t.leaf = &e.ID
	if err := t.lines.Encode(e); err != nil {
		return fmt.Errorf("write the transcript: %w", err)
	}
	return nil
}

// WasStarted reports whether a call of the last reply began and may have had its effect.
func (t *Transcript) WasStarted(callID string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.started[callID]
}

// Seen returns the messages that the model had before it when it last replied, and that reply.
func Seen(messages []models.Message) []models.Message {
	for len(messages) > 0 && messages[len(messages)-1].Role != models.Assistant {
		messages = messages[:len(messages)-1]
	}
	return messages
}

// LastTurn returns the model's last reply, and its calls that have no result.
func (t *Transcript) LastTurn() (reply models.Message, unanswered []models.Call) {
	for i, m := range slices.Backward(t.Messages) {
		if m.Role != models.Assistant {
			continue
		}
		unanswered = m.Calls()
		for _, result := range t.Messages[i+1:] {
			at := slices.IndexFunc(unanswered, func(call models.Call) bool { return call.ID == result.CallID })
			if result.Role == models.ToolResult && at >= 0 {
				unanswered = slices.Delete(unanswered, at, at+1)
			}
		}
		return m, unanswered
	}
	return models.Message{}, nil
}

// NewID returns a random UUID.
func NewID() string {
	b := random(16)
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80 // version 4, variant 1
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func random(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

func now() string { return time.Now().UTC().Format("2006-01-02T15:04:05.000Z") }
