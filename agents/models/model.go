package models

import (
	"fmt"
	"slices"
	"strings"
)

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

	tiers *tieredPrice
}

// PriceAt returns the price of a request with so many input tokens, for a model that has a Price.
func (m Model) PriceAt(input int) Price {
	if m.tiers == nil {
		return *m.Price
	}
	return m.tiers.at(input)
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
	Tiers []priceTier
}

type priceTier struct {
	Price
	InputTokensAbove int
}

func (t *tieredPrice) at(input int) Price {
	p, above := t.Price, -1
	for _, tier := range t.Tiers {
		if input > tier.InputTokensAbove && tier.InputTokensAbove > above {
			p, above = tier.Price, tier.InputTokensAbove
		}
	}
	return p
}

func (t *tieredPrice) cost(u Usage) float64 {
	p := t.at(u.InputTotal())
	return (float64(u.Input)*p.Input + float64(u.Output)*p.Output + float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite)*p.CacheWrite) / 1e6
}

// Thinking is a level of reasoning effort. Empty leaves it to the provider.
type Thinking string

// The levels, from least to most.
const (
	Off     Thinking = "off"
	Minimal Thinking = "minimal"
	Low     Thinking = "low"
	Medium  Thinking = "medium"
	High    Thinking = "high"
	XHigh   Thinking = "xhigh"
	Max     Thinking = "max"
)

// ThinkingLevels returns the levels, from least to most.
func ThinkingLevels() []Thinking { return []Thinking{Off, Minimal, Low, Medium, High, XHigh, Max} }

// ParseThinking reads a level in any letter case. Empty text is the unset level.
func ParseThinking(text string) (Thinking, error) {
	level := Thinking(strings.ToLower(strings.TrimSpace(text)))
	if level != "" && !slices.Contains(ThinkingLevels(), level) {
		return "", fmt.Errorf("unknown thinking level %q; use off, minimal, low, medium, high, xhigh or max", text)
	}
	return level, nil
}

// Nearest returns the level nearest to t that a model has, looking upward first, or "".
func (t Thinking) Nearest(has func(Thinking) bool) Thinking {
	levels := ThinkingLevels()
	at := max(slices.Index(levels, t), 0)
	slices.Reverse(levels[:at])
	for _, near := range slices.Concat(levels[at:], levels[:at]) {
		if has(near) {
			return near
		}
	}
	return ""
}

// clamp returns the nearest level that the model has.
func (e *endpoint) clamp(level Thinking) Thinking {
	switch {
	case e.model.Subscription:
		return level // Pi runs this model, and picks the nearest level itself.
	case !slices.Contains(ThinkingLevels(), level) || !e.entry.Reasoning:
		return ""
	}
	return level.Nearest(func(near Thinking) bool {
		word, mapped := e.entry.ThinkingLevelMap[near]
		return word != nil || !mapped && near != XHigh && near != Max
	})
}

// effort returns the provider's word for a level, which for Off may be none.
func (e *endpoint) effort(level Thinking) string {
	if word := e.entry.ThinkingLevelMap[level]; word != nil {
		return *word
	}
	if level == Off {
		return ""
	}
	return string(level)
}

// budget returns a level in tokens, for models that take no word for it.
func (t Thinking) budget() int {
	return map[Thinking]int{Minimal: 1024, Low: 2048, Medium: 8192, High: 16384, XHigh: 24576, Max: 24576}[t]
}
