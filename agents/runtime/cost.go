package runtime

import (
	"context"
	"encoding/json"

	"gitbaton/agents/models"
	"gitbaton/agents/spend"
)

// usualReplyTokens stands for the length of a reply that has yet to come.
const usualReplyTokens = 1000

// A reservation is the part of the cap that the request in flight holds.
type reservation struct {
	expected spend.Amount
	settle   func(spend.Amount)
}

// reserve waits until the cap admits the next request to the current model.
func (r *run) reserve(ctx context.Context) error {
	r.release(spend.Amount{})
	if r.Limit == nil {
		return nil
	}
	model := r.Models[0].Model
	input := r.window.tokens(r.nextRequest())
	if model.ContextWindow > 0 {
		input = min(input, model.ContextWindow) // Pi sends a summary in place of the rest
	}
	expected := spend.Estimate(model, input, usualReplyTokens)
	settle, err := r.Limit.Reserve(ctx, expected)
	if err != nil {
		return err
	}
	r.reserved = &reservation{expected: expected, settle: settle}
	return nil
}

// charge counts what the request in flight came to. Where the provider has not
// said, the estimate counts, and is noted for a job that resumes this one.
func (r *run) charge(usage models.Usage) error {
	if r.reserved == nil || !usage.Unpriced || usage.InputTotal() > 0 {
		r.release(spend.Of(usage))
		return nil
	}
	expected := r.reserved.expected
	r.release(spend.Of(usage).Plus(expected))
	return r.log.mark(markEstimated, markData{Estimate: expected})
}

// release ends the reservation, if there is one.
func (r *run) release(actual spend.Amount) {
	if r.reserved != nil {
		r.reserved.settle(actual)
		r.reserved = nil
	}
}

// Charged sums what a session counts for against a cap. One that cannot be
// read counts for nothing.
func Charged(path string) (total spend.Amount) {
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
