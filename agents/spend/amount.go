// Package spend holds model requests to a cost cap.
package spend

import (
	"math"
	"strconv"

	"gitbaton/agents/models"
)

// TokensPerDollar is how many tokens of unknown cost a cap allows for each of
// its dollars, so that one number bounds every model.
const TokensPerDollar = 500_000

// cachedPerToken tokens read from a cache count as one, as providers price them.
const cachedPerToken = 10

// Amount is what counts against a cap.
type Amount struct {
	Dollars float64 `json:"dollars,omitempty"`
	// Tokens are those whose cost is unknown.
	Tokens int `json:"tokens,omitempty"`
}

// Of returns what a usage counts for.
func Of(usage models.Usage) Amount {
	amount := Amount{Dollars: usage.Cost}
	if usage.Unpriced {
		amount.Tokens = usage.Input + usage.CacheWrite + usage.Output + usage.CacheRead/cachedPerToken
	}
	return amount
}

// Estimate returns what a request of so many tokens is expected to count for.
func Estimate(model models.Model, input, output int) Amount {
	if model.Price == nil {
		return Amount{Tokens: input + output}
	}
	return Amount{Dollars: (float64(input)*model.Price.Input + float64(output)*model.Price.Output) / 1e6}
}

// Plus returns the sum of two amounts.
func (a Amount) Plus(b Amount) Amount {
	return Amount{Dollars: a.Dollars + b.Dollars, Tokens: a.Tokens + b.Tokens}
}

// Minus returns what a has more than b.
func (a Amount) Minus(b Amount) Amount {
	return Amount{Dollars: a.Dollars - b.Dollars, Tokens: a.Tokens - b.Tokens}
}

// Total returns how many dollars of a cap the amount takes.
func (a Amount) Total() float64 { return a.Dollars + float64(a.Tokens)/TokensPerDollar }

// Format writes dollars as people type them, to the precision of a trailer.
func Format(dollars float64) string {
	return strconv.FormatFloat(math.Round(dollars*1e6)/1e6, 'f', -1, 64)
}
