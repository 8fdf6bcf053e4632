package step

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"gitbaton/agents/models"
	"gitbaton/agents/session"
	"gitbaton/chains"
	"gitbaton/chains/trail"
)

const correctionsSuffix = ".corrections"

// correction is what the user told an unfinished step as they resumed it.
type correction struct {
	Text string
	// After is how many messages its conversation had then.
	After int
}

// Correct puts by's words, whose keys must be masked, on an unfinished
// step's record. The step hears them when it goes on.
func Correct(run *trail.Run, id chains.StepID, by trail.Speaker, text string) error {
	d, err := readDecisions(run, id)
	if err != nil {
		return fmt.Errorf("read the decisions of %s: %w", id, err)
	}
	var all []correction
	if err := readLocal(run.LocalFile(id, correctionsSuffix), &all); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read the corrections of %s: %w", id, err)
	}
	messages, _ := session.History(run.Transcript(id)) // another clone has none
	if err := writeLocal(run.LocalFile(id, correctionsSuffix), append(all, correction{Text: text, After: len(messages)})); err != nil {
		return err
	}
	d.Text = strings.TrimSpace(d.Text + "\n\n## Correction\n" + text)
	d.Trailers = append(d.Trailers, "The "+by.Name()+"'s correction → "+text)
	return writeLocal(run.LocalFile(id, decisionsSuffix), d)
}

// Corrections returns those that a step's conversation does not hold yet. A step
// with no conversation finds them among the decisions in its first message.
func Corrections(run *trail.Run, id chains.StepID) (texts []string) {
	var all []correction
	if readLocal(run.LocalFile(id, correctionsSuffix), &all) != nil {
		return nil
	}
	messages, _ := session.History(run.Transcript(id))
	for _, c := range all {
		holds := func(m models.Message) bool { return m.Role == models.User && strings.Contains(m.Text(), c.Text) }
		if len(messages) > 0 && !slices.ContainsFunc(messages[min(c.After, len(messages)):], holds) {
			texts = append(texts, c.Text)
		}
	}
	return texts
}
