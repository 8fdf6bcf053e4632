package models

import (
	"fmt"
	"slices"
	"strings"
)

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
