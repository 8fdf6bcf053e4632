// Package session reads and writes transcripts. They are Pi session files, so
// Pi can open ours and a run can fork one of Pi's.
package session

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"time"

	"gitbaton/agents/models"
	"gitbaton/agents/source"
	"gitbaton/agents/spend"
)

// followInterval is how often Follow looks for more.
const followInterval = 100 * time.Millisecond

// Read returns the conversation on the current branch of a Pi session,
// as Pi would give it to a model.
func Read(path string) ([]models.Message, error) {
	entries, err := readEntries(path)
	return messagesOf(currentContext(entries)), err
}

// History is Read with the messages that were summarised, and no summaries. It only ever grows.
func History(path string) ([]models.Message, error) {
	entries, err := readEntries(path)
	return messagesOf(slices.DeleteFunc(withEdits(currentBranch(entries)), isCompaction)), err
}

func isCompaction(e entry) bool { return e.Type == "compaction" }

func messagesOf(entries []entry) (messages []models.Message) {
	for _, e := range entries {
		if m, ok := e.message(); ok {
			messages = append(messages, m)
		}
	}
	return messages
}

// Write saves a conversation held in dir as a Pi session file that only
// the user can read, in place of any file at path.
func Write(path, dir string, messages []models.Message) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("replace the session: %w", err)
	}
	transcript, err := Open(path, dir, func(text string) string { return text })
	if err != nil {
		return err
	}
	return errors.Join(transcript.Add(messages...), transcript.Close())
}

// Spent sums all the usage in a session. One that cannot be read has none.
func Spent(path string) models.Usage {
	var total models.Usage
	entries, _ := readEntries(path)
	for _, e := range entries {
		total = total.Plus(usageOf(e))
	}
	return total
}

// Charged sums what a session counts for against a cost cap. One that cannot
// be read counts for nothing.
func Charged(path string) spend.Amount {
	var total spend.Amount
	entries, _ := readEntries(path)
	for _, e := range entries {
		var data markData
		if mark(e.CustomType) == markEstimated && json.Unmarshal(e.Data, &data) == nil {
			total = total.Plus(data.Estimate)
		}
		total = total.Plus(spend.Of(usageOf(e)))
	}
	return total
}

func usageOf(e entry) models.Usage {
	if e.Message != nil {
		return e.Message.Usage.Decode()
	}
	return e.Usage.Decode()
}

// Follow shows each message of a transcript, and then those that are added for
// as long as live reports true. Until then the file need not exist.
func Follow(ctx context.Context, path string, live func() bool, show func(models.Message) error) error {
	var offset int64
	for {
		// Asking before reading means that the last read sees the last line.
		more := live()
		n, err := showFrom(path, offset, show)
		if err != nil && (!more || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
		offset += n
		if !more {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followInterval):
		}
	}
}

// showFrom shows the whole lines after offset, and returns their length.
func showFrom(path string, offset int64, show func(models.Message) error) (n int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.NewSectionReader(file, offset, math.MaxInt64))
	data = wholeLines(data)
	for line := range bytes.Lines(data) {
		e, parsed := parseEntry(line)
		if m, ok := e.message(); parsed && ok && err == nil {
			err = show(m)
		}
	}
	return int64(len(data)), err
}

// wholeLines drops a last line that its writer has not finished.
func wholeLines(data []byte) []byte { return data[:bytes.LastIndexByte(data, '\n')+1] }

func readEntries(path string) ([]entry, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	_, entries, err := parseSession(path, []byte(source.Decode(data)))
	return entries, err
}

// parseSession skips lines that it cannot read, as Pi does: a writer may have
// been killed in the middle of one.
func parseSession(path string, data []byte) (id string, entries []entry, err error) {
	for line := range bytes.Lines(data) {
		if e, ok := parseEntry(line); ok {
			entries = append(entries, e)
		}
	}
	if len(entries) == 0 || entries[0].Type != "session" {
		return "", nil, fmt.Errorf("%s:1: not a Pi session: it must start with a line of type \"session\"", path)
	}
	return entries[0].ID, entries[1:], nil
}

func parseEntry(line []byte) (e entry, ok bool) {
	// An extension's entry may use one of our field names for another type.
	// The rest of it is still decoded, and its place in the tree matters.
	err := json.Unmarshal(line, &e)
	return e, (err == nil || errors.As(err, new(*json.UnmarshalTypeError)) || errors.As(err, new(base64.CorruptInputError))) && e.Type != ""
}

// currentContext returns the entries that count: those on the current branch,
// with its last compaction and its edits applied.
func currentContext(entries []entry) []entry {
	branch := currentBranch(entries)
	for i, e := range slices.Backward(branch) {
		if !isCompaction(e) {
			continue
		}
		kept := slices.IndexFunc(branch[:i], func(k entry) bool { return k.ID == e.FirstKept })
		if kept < 0 {
			kept = i
		}
		rest := slices.DeleteFunc(branch[kept:], isCompaction)
		branch = append([]entry{e}, rest...)
		break
	}
	return withEdits(branch)
}

// withEdits applies a branch's edits of its own entries, in place.
func withEdits(branch []entry) []entry {
	at := indexByID(branch)
	for _, edit := range branch {
		i, ok := at[edit.TargetID]
		switch {
		case !ok || edit.Type != "context_edit":
		case edit.Replacement == nil:
			branch[i].Type = "omitted"
		case branch[i].Message != nil:
			branch[i].Type, branch[i].Message.Content = "message", edit.Replacement.Content
		default:
			branch[i].Type, branch[i].Content = "custom_message", edit.Replacement.Content
		}
	}
	return branch
}

// currentBranch returns the path from the root to the last entry.
func currentBranch(entries []entry) []entry {
	if len(entries) == 0 || entries[len(entries)-1].ID == "" {
		return entries // version 1 has no tree
	}
	at := indexByID(entries)
	var branch []entry
	for i, ok := len(entries)-1, true; ok; {
		e := entries[i]
		branch = append(branch, e)
		delete(at, e.ID) // so that a cycle ends
		if e.ParentID == nil {
			break
		}
		i, ok = at[*e.ParentID]
	}
	slices.Reverse(branch)
	return branch
}

func indexByID(entries []entry) map[string]int {
	at := make(map[string]int, len(entries))
	for i, e := range entries {
		at[e.ID] = i
	}
	return at
}
