package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/commitmsg"
	"gitbaton/chains/findings"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// StepTexts is the files of a step's folder.
type StepTexts struct {
	Task   string `json:"task"`
	Output string `json:"output"`
	Answer string `json:"answer,omitempty"`
	// Exchange is its questions to the supervisor, with their answers.
	Exchange string `json:"exchange,omitempty"`
	// Obstacle is why it is not done, in full.
	Obstacle string `json:"obstacle,omitempty"`
	// Reason is why a group picked its member, in full.
	Reason string `json:"reason,omitempty"`
}

// Texts reads a step's folder. A step with no commit has none.
func Texts(run *trail.Run, id chains.StepID) (StepTexts, error) {
	step, _ := run.Step(id)
	return textsOf(run, step)
}

func textsOf(run *trail.Run, step trail.Step) (texts StepTexts, err error) {
	for name, text := range map[string]*string{
		trail.TaskFile: &texts.Task, trail.OutputFile: &texts.Output, trail.AnswerFile: &texts.Answer,
		trail.DecisionsFile: &texts.Exchange, trail.ErrorFile: &texts.Obstacle, trail.ReasonFile: &texts.Reason,
	} {
		if *text, err = run.StepText(step, name); err != nil {
			break
		}
	}
	return texts, err
}

// Report is all that a report says of a run.
type Report struct {
	Details
	// Description tells of the line's change as its landing would. It is nil if nothing changed.
	Description *Description `json:"description,omitempty"`
	// Objection is the answer of the step that finds the work not ready.
	Objection string                      `json:"objection,omitempty"`
	Texts     map[chains.StepID]StepTexts `json:"texts"`
	Handoffs  []Version                   `json:"handoffs"`
	// Findings is nil unless the run has given some, or has ended with none.
	Findings []findings.Finding `json:"findings,omitzero"`
	Patch    string             `json:"patch"`
	// Costs are those of the whole line.
	Costs Costs `json:"costs"`
}

// Description is a change in words.
type Description struct {
	Subject string `json:"subject"`
	Body    string `json:"body"`
}

// NewReport gathers the texts and the diff that go with a run's details.
func NewReport(ctx context.Context, run *trail.Run, details Details) (report Report, err error) {
	report = Report{
		Details: details, Texts: map[chains.StepID]StepTexts{}, Handoffs: []Version{},
		Findings: reportedFindings(run),
	}
	line, err := withEarlier(ctx, run.Trail, details.Summary)
	if err != nil {
		return report, err
	}
	report.Costs = CostsOf(line, "")
	if len(details.Changed) > 0 && !run.Options.Review {
		message, err := commitmsg.OfRun(run)
		if err != nil {
			return report, fmt.Errorf("describe the change of run %s: %w", run.ID, err)
		}
		report.Description = &Description{Subject: message.Subject, Body: message.Body}
	}
	if at := slices.IndexFunc(run.Line(), func(r *trail.Run) bool { return r.ID == details.VerdictRun }); details.NotReady() && at >= 0 {
		texts, err := Texts(run.Line()[at], details.VerdictStep)
		if err != nil {
			return report, err
		}
		report.Objection = texts.Output
	}
	for _, step := range details.Steps {
		if report.Texts[step.ID], err = Texts(run, step.ID); err != nil {
			return report, err
		}
	}
	for _, name := range Handoffs(run) {
		if handoff, err := File(run, name, ""); err == nil {
			report.Handoffs = append(report.Handoffs, handoff)
		} else if !errors.Is(err, gitops.ErrNotFound) {
			return report, fmt.Errorf("read the handoff %s: %w", name, err)
		}
	}
	var patch strings.Builder
	before, after, _, err := Change(ctx, run)
	if err == nil {
		err = run.Repo.Patch(ctx, &patch, before, after)
	}
	report.Patch = patch.String()
	return report, err
}

// reportedFindings returns what a report lists. An empty list says that nothing
// was found, which only a complete run whose answers can all be read can say.
func reportedFindings(run *trail.Run) []findings.Finding {
	found, err := findings.Read(run)
	switch {
	case err != nil && !run.Options.Review, len(found) == 0 && (err != nil || !run.Complete()):
		return nil
	case found == nil && run.Options.Review:
		return []findings.Finding{}
	}
	return found
}
