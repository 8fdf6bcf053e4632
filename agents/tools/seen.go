package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gitbaton/agents/tools/textfile"
)

// checkSeen refuses to replace code that has lines which the model does not know.
// It knows those in its conversation, however they came there. So the answer is
// right after a resume, after a summary, and after a command has changed the file.
func (w *Workspace) checkSeen(ctx context.Context, p location, text string) error {
	if !w.isCode(p) || strings.TrimSpace(text) == "" {
		return nil
	}
	lines := strings.Split(strings.TrimSuffix(w.config.Secrets.MaskFile(p.rel, text), "\n"), "\n")
	unseen := unseenLines{}
	for _, line := range lines {
		unseen[lineKey(line)] = true
	}
	delete(unseen, "")
	for _, message := range exchangeOf(ctx).Seen {
		unseen.strike(message.Text())
		for _, call := range message.Calls() {
			unseen.strikeJSON(gjson.Parse(call.Args))
		}
	}
	count, first := 0, 0
	for i, line := range slices.Backward(lines) {
		if unseen[lineKey(line)] {
			count, first = count+1, i+1
		}
	}
	if count == 0 {
		return nil
	}
	return fmt.Errorf("it exists, and you have not seen %d of its %d lines, from line %d; "+
		"read it first, use edit or append, or set overwrite to discard them", count, len(lines), first)
}

// unseenLines is a set of lines, by lineKey.
type unseenLines map[string]bool

// lineKey ignores white space, which is all that a formatter changes in most lines.
func lineKey(line string) string { return strings.Join(strings.Fields(textfile.Visible(line)), "") }

// strike removes the lines that a text shows: plainly, numbered or in a diff.
func (u unseenLines) strike(text string) {
	for line := range strings.Lines(text) {
		delete(u, lineKey(line))
		delete(u, lineKey(textfile.WithoutNumber(line)))
		delete(u, lineKey(strings.TrimPrefix(line, "+")))
	}
}

func (u unseenLines) strikeJSON(value gjson.Result) {
	if value.Type != gjson.JSON {
		u.strike(value.Str)
		return
	}
	for _, inner := range value.Get("@values").Array() {
		u.strikeJSON(inner)
	}
}
