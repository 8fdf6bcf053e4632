package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/session"
	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// Fix returns the step in which writer's agent mends what a check has found,
// which is to be given as {previous}. It is done when the check passes.
func Fix(writer, check *chains.Step) *chains.Step {
	return &chains.Step{
		Agent: writer.Agent, Task: prompt("fix.md", nil), Label: "Mend what the check found", Output: new(""),
		Model: writer.Model, Thinking: writer.Thinking, Reads: writer.Reads, Skills: writer.Skills, Progress: writer.Progress,
		ToolBudget: writer.ToolBudget, Retries: writer.Retries, Cwd: check.Cwd, Verify: []string{check.Sh},
	}
}

// opening is how an agent's conversation begins.
type opening struct {
	// earlier is the conversation that it carries on, if any.
	earlier []models.Message
	message string
}

// opening returns the agent's first message, with what it needs of its line:
// the work that it takes up, and what the user has added to the task.
func (t *attempt) opening(ctx context.Context, instructions *agents.Instructions) (o opening, err error) {
	known := ""
	if t.spec.Follows != nil {
		if o.earlier, err = t.earlierConversation(); err != nil {
			return o, fmt.Errorf("read the conversation of %s: %w", t.spec.Follows.Step, err)
		}
		known = textOf(o.earlier)
		if err := t.readOnlyNews(known); err != nil {
			return o, err
		}
	}
	if o.message, err = t.firstMessage(ctx, instructions); err != nil {
		return o, err
	}
	if t.spec.Follows != nil {
		o.message = prompt("follow-up.md", t.followUp(o))
	}
	news := struct{ Asked, Edited []string }{Edited: t.editedReads()}
	if !t.spec.IsChild() { // its parent says what it is to do
		asked, err := t.asked()
		if err != nil {
			return o, err
		}
		// The message says that these hold over all above, so none after the first unheard one is left out.
		if at := slices.IndexFunc(asked, func(text string) bool { return !repeats(known+"\n"+o.message, text) }); at >= 0 {
			news.Asked = asked[at:]
		}
	}
	if len(news.Asked)+len(news.Edited) > 0 {
		o.message += "\n\n" + prompt("asked.md", news)
	}
	return o, nil
}

// asked lists what the user has added to the task, oldest first: along the line,
// after reading a sample, and while the step waited in its group.
func (t *attempt) asked() ([]string, error) {
	var said []trail.Step
	for position := range chains.Walk("", t.run.Chain.Entries) {
		if approval, given := t.run.Step(trail.SampleStep(position).ID); given {
			said = append(said, approval)
		}
	}
	if inGroup(t.spec.Position) {
		said = append(said, t.run.Instructions(t.spec.Position.Parent())...)
	}
	// What was said in an earlier run comes before the text that began this one.
	earlier, own := t.run.Asked(), []string(nil)
	if last := len(earlier) - 1; last >= 0 && t.run.Parent.Text != "" {
		earlier, own = earlier[:last], []string{earlier[last]}
	}
	for _, say := range said {
		text, err := t.run.StepText(say, trail.OutputFile)
		switch {
		case err != nil:
			return nil, err
		case text == "":
		case say.DoneIn() == t.run.ID:
			own = append(own, text)
		default:
			earlier = append(earlier, text)
		}
	}
	return append(earlier, own...), nil
}

// followUp is what prompts/follow-up.md makes a message of.
type followUp struct {
	trail.FollowUp
	Carried      bool
	Dir, Message string
}

func (t *attempt) followUp(o opening) followUp {
	m := followUp{FollowUp: *t.spec.Follows, Carried: len(o.earlier) > 0, Message: o.message}
	if m.Run != t.run.ID {
		m.Dir = t.spec.fromCwd(t.run.ID.Dir())
	}
	if repeats(o.message, strings.TrimSpace(m.Answer)) {
		m.Answer = ""
	}
	m.Later = slices.DeleteFunc(slices.Clone(m.Later), func(r trail.Remark) bool { return repeats(o.message, strings.TrimSpace(r.Text)) })
	return m
}

// earlierConversation returns the conversation that the step carries on. There is
// none for another agent, in another clone, or once the step has its own.
func (t *attempt) earlierConversation() ([]models.Message, error) {
	follows := t.spec.Follows
	if follows.Agent != t.spec.Step.Agent || t.hasTranscript() {
		return nil, nil
	}
	file := t.run.Trail.Transcript(follows.Run, follows.Step)
	if info, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil, nil
	}
	messages, err := session.Read(file)
	for i := range messages {
		messages[i].Usage = models.Usage{} // the earlier step has paid for it
	}
	return closeCalls(messages), err
}

// closeCalls answers the calls that a conversation was cut short in, which must not run now.
func closeCalls(messages []models.Message) []models.Message {
	_, unanswered := (&session.Transcript{Messages: messages}).LastTurn()
	for _, call := range unanswered {
		result := session.TextMessage(models.ToolResult, "The work was interrupted, and this call has no result.")
		result.CallID, result.ToolName, result.IsError = call.ID, call.Name, true
		messages = append(messages, result)
	}
	return messages
}

func textOf(messages []models.Message) string {
	var text strings.Builder
	for _, m := range messages {
		text.WriteString(m.Text() + "\n")
	}
	return text.String()
}

// readOnlyNews adds the step's own handoff to its reads, as the user may have
// edited it, and takes out what its conversation already holds.
func (t *attempt) readOnlyNews(known string) error {
	agent := t.resolved.Agent
	if known != "" {
		agent.DefaultContext = agents.Fresh
	}
	var reads []string
	for _, name := range append(slices.Clone(agent.DefaultReads), t.files.handoff) {
		place, entry, err := t.findRead(path.Clean(cmp.Or(name, ".")))
		if err != nil {
			return fmt.Errorf("look for %s: %w", name, err)
		}
		isHandoff := strings.HasPrefix(place, t.run.ID.Dir()+"/") && entry.IsFile()
		if !isHandoff {
			if name != t.files.handoff {
				reads = append(reads, name)
			}
			continue
		}
		text, err := t.run.Repo.ReadBlob(entry.Hash)
		if err != nil {
			return fmt.Errorf("read %s: %w", name, err)
		}
		handoff, seen := trail.Handoff{Name: path.Clean(name), Blob: entry.Hash}, strings.TrimSpace(string(text))
		if t.editedByUser(handoff) {
			seen = ">\n" + seen + "\n</file>" // an edit that only cuts is also part of the old text
		}
		if repeats(known, seen) {
			t.work.Read = append(t.work.Read, handoff)
		} else {
			reads = append(reads, name)
		}
	}
	agent.DefaultReads = reads
	return nil
}

// editedReads names the handoffs that the message gives in the user's own words.
func (t *attempt) editedReads() (names []string) {
	for _, read := range t.work.Read {
		isRead := func(name string) bool { return path.Clean(name) == read.Name }
		if t.editedByUser(read) && slices.ContainsFunc(t.resolved.Agent.DefaultReads, isRead) {
			names = append(names, read.Name)
		}
	}
	return names
}

func (t *attempt) editedByUser(handoff trail.Handoff) bool {
	return slices.ContainsFunc(t.run.Done(), func(s trail.Step) bool { return s.ByUser() && slices.Contains(s.Wrote, handoff) })
}

// carryOn starts the step's transcript with the earlier conversation, if it has
// one. A kill leaves all of it, with the new message, or no transcript.
func (t *attempt) carryOn(o opening) error {
	if len(o.earlier) == 0 {
		return nil
	}
	transcript := t.run.Transcript(t.id)
	messages := append(o.earlier, session.TextMessage(models.User, t.runner.Models.Mask(o.message)))
	if err := session.Write(transcript+".new", t.files.lease.Dir(), messages); err != nil {
		return fmt.Errorf("carry on the conversation of %s: %w", t.spec.Follows.Step, err)
	}
	return os.Rename(transcript+".new", transcript)
}

// Replace gives the outputs that are a handoff's old text the new one of the
// user's step, whose file is named from the repository's root.
func (o *Outputs) Replace(old, text, file string, user trail.Step) {
	replace := func(out Output) Output {
		edited := Output{Text: text, Values: []string{text}, File: file, Names: out.Names, From: []trail.Step{user}}
		switch at := slices.Index(out.Values, old); {
		case out.Text == old && old != "":
			return edited
		case at < 0:
		case len(out.Values) == 1 && strings.Contains(out.Text, pointerWords):
			edited.Text = string(user.ID) + pointerWords + file + "."
			return edited
		default: // a member of a group wrote it
			out.Text = strings.Replace(out.Text, " ===\n"+old, " ===\n"+text, 1)
			out.Values = slices.Clone(out.Values)
			out.Values[at] = text
		}
		return out
	}
	o.Previous = replace(o.Previous)
	for name, out := range o.Named {
		o.Named[name] = replace(out)
	}
}
