package trail

import (
	"context"
	"errors"
	"strings"

	"gitbaton/chains"
	"gitbaton/gitops"
)

// Dossier is all that a report says of a run.
type Dossier struct {
	Account
	// Texts holds each step's task and output, by its id.
	Texts    map[chains.StepID]StepTexts `json:"texts"`
	Handoffs []Version                   `json:"handoffs"`
	// Findings is nil unless the run has given some, or has ended with none.
	Findings []Finding `json:"findings,omitzero"`
	Patch    string    `json:"patch"`
	Costs    Costs     `json:"costs"`
}

// Dossier gathers the texts and the diff that go with the run's account.
func (r *Run) Dossier(ctx context.Context, account Account) (Dossier, error) {
	d := Dossier{Account: account, Texts: map[chains.StepID]StepTexts{}, Handoffs: []Version{}, Costs: CostsOf([]Logged{{Summary: account.Summary}}, "")}
	for _, step := range account.Steps {
		var err error
		if d.Texts[step.ID], err = r.Texts(step.ID); err != nil {
			return d, err
		}
	}
	for _, name := range r.Handoffs() {
		handoff, err := r.File(name, "")
		if err != nil && !errors.Is(err, gitops.ErrNotFound) {
			return d, err
		} else if err == nil {
			d.Handoffs = append(d.Handoffs, handoff)
		}
	}
	d.Findings = r.reportedFindings()
	var patch strings.Builder
	before, after, err := r.Change()
	if err == nil {
		err = r.Repo.Patch(ctx, &patch, before, after)
	}
	d.Patch = patch.String()
	return d, err
}

// reportedFindings returns what a report lists. An empty list says that nothing
// was found, which only a complete run whose answers can all be read can say.
func (r *Run) reportedFindings() []Finding {
	findings, err := r.Findings()
	switch {
	case err != nil && !r.Options.Review, len(findings) == 0 && (err != nil || !r.Complete()):
		return nil
	case findings == nil && r.Options.Review:
		return []Finding{}
	}
	return findings
}
