package trail

import (
	"encoding/json"
	"fmt"

	"gitbaton/chains"
)

// SampleFile, in the folder of the pause after a sample, holds the Sample.
const SampleFile = "sample.json"

// Sample is the first items of a fan-out, and what the rest would cost at their rate.
type Sample struct {
	// Entry is the fan-out, and Items counts all its items.
	Entry chains.Position `json:"entry"`
	Items int             `json:"items"`
	Steps []SampledItem   `json:"steps"`
	// Cost is the dollars that the sample cost, and Projected those that the run will
	// have cost after all the items. Both are null if the price is not known.
	Cost      *float64 `json:"cost"`
	Projected *float64 `json:"projected"`
	// ProjectedTokens counts those that the other items would take.
	ProjectedTokens int     `json:"projectedTokens"`
	Cap             float64 `json:"cap"`
}

// SampledItem is how one item of a sample went.
type SampledItem struct {
	Step   chains.StepID `json:"step"`
	Item   string        `json:"item"`
	Status Status        `json:"status"`
	Error  string        `json:"error,omitempty"`
	// Answer and Patch are the starts of its output and of its change.
	Answer string `json:"answer,omitempty"`
	Patch  string `json:"patch,omitempty"`
}

// OverCap reports whether the run is likely to reach its cap.
func (s *Sample) OverCap() bool { return s.Projected != nil && *s.Projected > s.Cap }

// SampleStep returns the step, yet to be committed, by which the user lets a fan-out go on after its sample.
func SampleStep(fanOut chains.Position) Step {
	return Step{ID: fanOut.In(chains.Sampled, 1).Step(userName), Agent: userName, Status: Done}
}

// Sampling returns the fan-out of which the run has begun the sample and no more, or "".
func (r *Run) Sampling() chains.Position {
	for position, entry := range chains.Walk("", r.Chain.Entries) {
		if entry.FanOut == nil || entry.FanOut.Sample == 0 || r.Retries(position) {
			continue
		}
		_, approved := r.Step(SampleStep(position).ID)
		if group, _ := r.Step(position.ID()); !approved && !group.InTip && len(r.Members(position)) > 0 {
			return position
		}
	}
	return ""
}

// AwaitedSample returns the sample after which the run is paused, or nil.
func (r *Run) AwaitedSample() (sample *Sample, err error) {
	position := r.Sampling()
	pause, paused := r.Step(position.In(chains.Sampled, 1).ID())
	if position == "" || !paused {
		return nil, nil
	}
	text, err := r.StepText(pause, SampleFile)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(text), &sample); err != nil {
		return nil, fmt.Errorf("the %s of run %s is damaged: %w", SampleFile, r.ID, err)
	}
	if sample != nil {
		sample.Entry = position
	}
	return sample, nil
}
