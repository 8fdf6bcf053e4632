package catalogue

import (
	"encoding/json"
	"slices"
	"strings"

	"gitbaton/agents/source"
)

// Model is one model of a provider. Its fields have the names that Pi gives them.
type Model struct {
	ID string `json:"id"`
	// API is the protocol in which Pi speaks to it.
	API           string   `json:"api,omitempty"`
	Reasoning     bool     `json:"reasoning,omitempty"`
	Input         []string `json:"input,omitempty"`
	ContextWindow int      `json:"contextWindow"`
	MaxTokens     int      `json:"maxTokens"`
	Cost          Cost     `json:"cost,omitzero"`
	// ThinkingLevelMap gives the provider's word for a level, or nil for one that the model lacks.
	ThinkingLevelMap map[string]*string `json:"thinkingLevelMap,omitempty"`
	Compat           Compat             `json:"compat,omitzero"`
}

// Compat is the part of Pi's compat that a catalogue may set: how to ask for
// thinking and how to send it back. Routing is for the user alone to set.
type Compat struct {
	ThinkingFormat                              string `json:"thinkingFormat,omitempty"`
	ThinkingConfig                              string `json:"thinkingConfig,omitempty"`
	SupportsReasoningEffort                     *bool  `json:"supportsReasoningEffort,omitempty"`
	RequiresReasoningContentOnAssistantMessages *bool  `json:"requiresReasoningContentOnAssistantMessages,omitempty"`
	RequiresNonNullAssistantContent             bool   `json:"requiresNonNullAssistantContent,omitempty"`
	ForceAdaptiveThinking                       bool   `json:"forceAdaptiveThinking,omitempty"`
	AllowEmptySignature                         bool   `json:"allowEmptySignature,omitempty"`
	ZaiToolStream                               bool   `json:"zaiToolStream,omitempty"`

	ChatTemplateArgs map[string]json.RawMessage `json:"chatTemplateArgs,omitempty"`
}

// Rates are in dollars per million tokens. A cache rate of 0 is not known.
type Rates struct {
	Input      float64 `json:"input,omitempty"`
	Output     float64 `json:"output,omitempty"`
	CacheRead  float64 `json:"cacheRead,omitempty"`
	CacheWrite float64 `json:"cacheWrite,omitempty"`
}

// Cost is a model's price, which may rise with the length of a request.
type Cost struct {
	Rates
	Tiers []Tier `json:"tiers,omitempty"`
}

// Tier is the price of a request with more than so many input tokens.
type Tier struct {
	Rates
	InputTokensAbove int `json:"inputTokensAbove"`
}

// Filled returns the rates with cached tokens at the price of plain input where theirs is not known.
func (r Rates) Filled() Rates {
	if r.CacheRead == 0 {
		r.CacheRead = r.Input
	}
	if r.CacheWrite == 0 {
		r.CacheWrite = r.Input
	}
	return r
}

func (r Rates) atLeast(floor Rates) Rates {
	r, floor = r.Filled(), floor.Filled()
	return Rates{max(r.Input, floor.Input), max(r.Output, floor.Output), max(r.CacheRead, floor.CacheRead), max(r.CacheWrite, floor.CacheWrite)}
}

// Filled returns a copy of the cost with the rates of every tier filled.
func (c Cost) Filled() Cost {
	filled := Cost{Rates: c.Rates.Filled()}
	for _, tier := range c.Tiers {
		filled.Tiers = append(filled.Tiers, Tier{tier.Filled(), tier.InputTokensAbove})
	}
	return filled
}

// At returns the rates of a request with so many input tokens.
func (c Cost) At(input int) Rates {
	rates, from := c.Rates, -1
	for _, tier := range c.Tiers {
		if input > tier.InputTokensAbove && tier.InputTokensAbove > from {
			rates, from = tier.Rates, tier.InputTokensAbove
		}
	}
	return rates
}

// atLeast returns the higher of two costs at every length of request.
func (c Cost) atLeast(floor Cost) Cost {
	higher := Cost{Rates: c.Rates.atLeast(floor.Rates)}
	for _, tier := range slices.Concat(c.Tiers, floor.Tiers) {
		first := tier.InputTokensAbove + 1
		tier.Rates = c.At(first).atLeast(floor.At(first))
		if !slices.Contains(higher.Tiers, tier) {
			higher.Tiers = append(higher.Tiers, tier)
		}
	}
	return higher
}

// Priced reports whether the model's price is known. Routers and plans are
// listed at 0 too, so only a model that is named as free counts as free.
func (m Model) Priced() bool {
	return m.Cost.Input > 0 && m.Cost.Output > 0 || strings.HasSuffix(m.ID, "free")
}

var (
	idPattern      = source.Pattern(`^[\w~@][\w~@.:/+()-]{0,199}$`)
	versionPattern = source.Pattern(`^\d{1,9}\.\d{1,9}\.\d{1,9}(-[\w.]{1,30})?$`)
)

// unsound reports whether an entry cannot be true. Its id is shown in terminals and commits.
func (m Model) unsound() bool {
	const mostTokens, mostDollars = 1 << 30, 1e6
	for _, tier := range append([]Tier{{Rates: m.Cost.Rates}}, m.Cost.Tiers...) {
		rates := []float64{tier.Input, tier.Output, tier.CacheRead, tier.CacheWrite}
		if slices.Min(rates) < 0 || slices.Max(rates) > mostDollars || tier.InputTokensAbove < 0 {
			return true
		}
	}
	return !idPattern().MatchString(m.ID) || len(m.Cost.Tiers) > 16 ||
		min(m.ContextWindow, m.MaxTokens) < 0 || max(m.ContextWindow, m.MaxTokens) > mostTokens
}

// Listing is a provider's models.
type Listing struct {
	Models []Model `json:"models"`
	// Gone names the models that an earlier listing had.
	Gone []string `json:"gone,omitempty"`
}

// Find looks a model up by its id.
func (l Listing) Find(id string) (found Model, ok bool) {
	for _, m := range l.Models {
		if m.ID == id {
			return m, true
		}
		if isUndated(id, m.ID) {
			found, ok = m, true
		}
	}
	return found, ok
}

// isUndated reports whether id is the name under which makers also serve a dated
// model, as claude-haiku-4-5 is for claude-haiku-4-5-20251001.
func isUndated(id, dated string) bool {
	rest, cut := strings.CutPrefix(dated, id)
	return cut && len(rest) == 9 && strings.HasPrefix(rest, "-20") && strings.Trim(rest, "0123456789") == "-"
}

// IsGone reports whether a model was listed once and is no more.
func (l Listing) IsGone(id string) bool {
	_, listed := l.Find(id)
	return !listed && slices.ContainsFunc(l.Gone, func(gone string) bool { return gone == id || isUndated(id, gone) })
}

// IDs returns the ids of the models.
func (l Listing) IDs() []string {
	ids := make([]string, len(l.Models))
	for i, m := range l.Models {
		ids[i] = m.ID
	}
	return ids
}

// After returns the listing as the successor of an earlier one: what it lacks of that one is gone.
func (l Listing) After(earlier Listing) Listing {
	listed := map[string]bool{}
	for _, m := range l.Models {
		listed[m.ID] = true
	}
	// What follows a colon chooses a route to a model, and routes are seldom listed.
	stays := func(id string) bool {
		base, _, _ := strings.Cut(id, ":")
		return listed[id] || listed[base] && !strings.HasSuffix(id, ":free")
	}
	gone := slices.DeleteFunc(slices.Concat(l.Gone, earlier.Gone, earlier.IDs()), stays)
	slices.Sort(gone)
	return Listing{Models: l.Models, Gone: slices.Compact(gone)}
}

// keepPrices raises each price to the built-in one, so that no download can loosen a cost cap.
func (l Listing) keepPrices(builtin Listing) {
	for i, m := range l.Models {
		if known, ok := builtin.Find(m.ID); ok {
			l.Models[i].Cost = m.Cost.atLeast(known.Cost)
		}
	}
}
