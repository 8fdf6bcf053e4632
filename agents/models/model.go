package models

import "gitbaton/agents/models/catalogue"

// API is a wire protocol, under Pi's name for it.
type API string

// The protocols that have an adapter.
const (
	OpenAICompletions API = "openai-completions"
	OpenAIResponses   API = "openai-responses"
	AnthropicMessages API = "anthropic-messages"
	GoogleGenerative  API = "google-generative-ai"
)

// Model describes one model of one provider. It holds no key and no address.
type Model struct {
	Provider string `json:"provider"`
	ID       string `json:"id"`
	API      API    `json:"api,omitempty"`
	// ContextWindow and MaxTokens are in tokens. MaxTokens bounds one reply.
	ContextWindow int  `json:"contextWindow"`
	MaxTokens     int  `json:"maxTokens"`
	Reasoning     bool `json:"reasoning"`
	// Price is nil when it is unknown.
	Price *Price `json:"cost"`
	// Subscription means that only Pi can serve the model: it needs a login, or
	// a protocol that has no adapter here.
	Subscription bool `json:"needsPi"`
	// Program is the runtime of the [Program] that serves the model, if one does.
	Program string `json:"program,omitempty"`

	tiers *catalogue.Cost
}

// PriceAt returns the price of a request with so many input tokens, for a model that has a Price.
func (m Model) PriceAt(input int) Price {
	if m.tiers == nil {
		return *m.Price
	}
	return Price(m.tiers.At(input))
}

// String returns "provider/id".
func (m Model) String() string { return m.Provider + "/" + m.ID }

// Price is in dollars per million tokens.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
}

// costOf returns the dollars that a request's usage comes to.
func costOf(u Usage, cost *catalogue.Cost) float64 {
	p := cost.At(u.InputTotal())
	return (float64(u.Input)*p.Input + float64(u.Output)*p.Output + float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite)*p.CacheWrite) / 1e6
}

// Choice is a model and how hard it should think.
type Choice struct {
	Model
	Thinking Thinking
}
