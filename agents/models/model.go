package models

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

// Choice is a model and how hard it should think.
type Choice struct {
	Model
	Thinking Thinking
}

// tieredPrice is a price that may rise with the length of the request.
type tieredPrice struct {
	Price
	Tiers []struct {
		Price
		InputTokensAbove int
	}
}

func (t *tieredPrice) cost(u Usage) float64 {
	p, above := t.Price, -1
	for _, tier := range t.Tiers {
		if u.InputTotal() > tier.InputTokensAbove && tier.InputTokensAbove > above {
			p, above = tier.Price, tier.InputTokensAbove
		}
	}
	return (float64(u.Input)*p.Input + float64(u.Output)*p.Output + float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite)*p.CacheWrite) / 1e6
}
