package runtime

import (
	"context"
	"errors"

	"gitbaton/agents/models"
	"gitbaton/agents/session"
	"gitbaton/agents/spend"
)

const (
	usualTokensPerByte = 0.25
	// usualReplyTokens stands for the length of a reply that has yet to come.
	usualReplyTokens = 1000
	// imageSize is the bytes of text that take about as many tokens as an image.
	imageSize = 8000
)

// A Meter estimates and counts what a job's requests consume, and holds them to its cost cap.
type Meter struct {
	job           *Job
	transcript    *session.Transcript
	usage         models.Usage
	tokensPerByte float64
	// The request in flight holds reserved of the cap, until settle is called.
	reserved spend.Amount
	settle   func(spend.Amount)
}

// Size returns about how many bytes the job's next request has, if it carries these messages.
func (m *Meter) Size(messages []models.Message) int {
	n := len(m.job.System)
	for _, tool := range m.job.Tools {
		n += len(tool.Description) + len(tool.Schema)
	}
	for _, message := range messages {
		for _, part := range message.Parts {
			n += len(part.Text)
			if part.Call != nil {
				n += len(part.Call.Args)
			}
			if part.Image != nil {
				n += imageSize
			}
		}
	}
	return n
}

// Calibrate learns from the tokens that the provider counted in the last request,
// since some text, such as minified code or hashes, takes far more than prose.
func (m *Meter) Calibrate(inputTokens int) {
	m.tokensPerByte = min(float64(inputTokens)/float64(max(m.Size(m.transcript.Context()), 1)), 1)
}

// TokensPerByte returns the estimate for this conversation.
func (m *Meter) TokensPerByte() float64 { return max(m.tokensPerByte, usualTokensPerByte) }

// Reserve waits until the cap admits the next request to the current model.
func (m *Meter) Reserve(ctx context.Context) (err error) {
	m.release(spend.Amount{})
	if m.job.Limit == nil {
		return nil
	}
	m.reserved = m.estimate()
	m.settle, err = m.job.Limit.Reserve(ctx, m.reserved)
	return err
}

// estimate returns what the next request is expected to count for.
func (m *Meter) estimate() spend.Amount {
	model := m.job.Models[0].Model
	input := int(float64(m.Size(m.transcript.Context())) * m.TokensPerByte())
	if model.ContextWindow > 0 {
		input = min(input, model.ContextWindow) // the runtime drops or summarises the rest
	}
	return spend.Estimate(model, input, usualReplyTokens)
}

// ChargeUnseen counts against the cap a request that the runtime may have made
// unasked, and of which no usage will be known.
func (m *Meter) ChargeUnseen() error {
	if m.job.Limit == nil {
		return nil
	}
	estimate := m.estimate()
	m.job.Limit.Charge(estimate)
	return m.transcript.MarkEstimate(estimate)
}

// Charge counts the request in flight, if there is one, against the cap. Where the
// provider gave no usage the estimate counts, and is noted for a job that resumes this one.
func (m *Meter) Charge(usage models.Usage) error {
	if m.settle == nil || !usage.Unpriced || usage.InputTotal() > 0 {
		m.release(spend.Of(usage))
		return nil
	}
	m.release(spend.Of(usage).Plus(m.reserved))
	return m.transcript.MarkEstimate(m.reserved)
}

// AddUsage records what was spent on a request that added no reply to the conversation.
func (m *Meter) AddUsage(model models.Model, usage models.Usage) error {
	if usage.InputTotal()+usage.Output == 0 {
		return nil
	}
	return errors.Join(m.count(model.String(), usage), m.transcript.AddUsage(model, usage))
}

// count adds a usage to the job's total, and charges it unless the runtime already has.
func (m *Meter) count(model string, usage models.Usage) error {
	m.usage = m.usage.Plus(usage)
	m.job.Emit(Event{Kind: SpentUsage, Model: model, Usage: usage})
	return m.Charge(usage)
}

// release ends the reservation, if there is one.
func (m *Meter) release(actual spend.Amount) {
	if m.settle != nil {
		m.settle(actual)
		m.settle = nil
	}
}
