package step

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models"
	"gitbaton/agents/session"
	"gitbaton/chains"
	"gitbaton/chains/trail"
)

const (
	// mostCommands is how many of a step's last commands a reviewer is shown, and
	// the others how many bytes of each one's text and output.
	mostCommands, commandLimit, outputLimit = 3, 600, 1500
)

// commandRecord is what a step ran after its last edit, by its transcript.
type commandRecord struct {
	Step     chains.StepID
	Commands []ranCommand
}

type ranCommand struct {
	Text, Output string
	Failed       bool
}

// commandRecord returns the last commands of the step that left the code as this
// one is given it. It is nil if there are none, as after a merge or in another clone.
func (t *attempt) commandRecord() (*commandRecord, error) {
	author, err := t.runner.authors.get(t.spec.given(), t.author)
	if err != nil || author.ID == "" {
		return nil, err
	}
	messages, err := session.Read(t.run.Transcript(author.ID))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	commands := commandsAfterLastEdit(messages)
	if len(commands) == 0 {
		return nil, nil
	}
	return &commandRecord{author.ID, commands[max(len(commands)-mostCommands, 0):]}, nil
}

func commandsAfterLastEdit(messages []models.Message) (commands []ranCommand) {
	arguments := map[string]string{}
	for _, message := range messages {
		for _, call := range message.Calls() {
			arguments[call.ID] = call.Args
		}
		if message.Role != models.ToolResult {
			continue
		}
		switch args := arguments[message.CallID]; message.ToolName {
		case "bash":
			command := gjson.Get(args, "command").Str
			commands = append(commands, ranCommand{cutMiddle(command, commandLimit), cutMiddle(message.Text(), outputLimit), message.IsError})
		case "edit", "write", "subagent":
			if !message.IsError && !strings.HasSuffix(gjson.Get(args, "path").Str, progressFile) {
				commands = nil
			}
		}
	}
	return commands
}

// cutMiddle cuts between lines if it can. It keeps more of a long text's end,
// where a script has its checks and an output its summary.
func cutMiddle(text string, limit int) string {
	text = strings.TrimSpace(text)
	if len(text) <= limit {
		return text
	}
	head, tail := text[:limit/3], text[len(text)-limit*2/3:]
	if end := strings.LastIndexByte(head, '\n'); end > 0 {
		head = head[:end]
	}
	if _, wholeLines, found := strings.Cut(tail, "\n"); found {
		tail = wholeLines
	}
	return strings.ToValidUTF8(head+"\n[…]\n"+tail, "")
}

// author returns the first of the last steps that left the code as this one is given it, or the zero Step.
func (t *attempt) author() (author trail.Step, err error) {
	for _, earlier := range slices.Backward(t.run.Steps()) {
		if !earlier.InTip || earlier.Auxiliary() {
			continue
		}
		changes, err := t.codeChanges(earlier.Commit.Tree, t.spec.given())
		if err != nil || len(changes) > 0 {
			return author, err
		}
		author = earlier
	}
	return author, nil
}
