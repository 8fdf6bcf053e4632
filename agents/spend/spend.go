// Package spend holds model requests to a cost cap.
package spend

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"sync"

	"github.com/dustin/go-humanize"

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
	price := model.PriceAt(input)
	return Amount{Dollars: (float64(input)*price.Input + float64(output)*price.Output) / 1e6}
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

// A Limit is a cap that any number of concurrent requests share. Each reserves
// its expected cost before it starts, so that together they pass the cap by
// about as much as one would. Requests in flight finish, since they are paid for.
type Limit struct {
	dollars float64
	remedy  Remedy
	// outer, if set, is a wider cap that requests count against as well.
	outer *Limit

	mu       sync.Mutex
	spent    Amount
	inFlight int
	reserved float64
	// latest is what the last request came to. It corrects estimates, which
	// cannot know how long replies are.
	latest float64
	// settled is closed and replaced whenever a request ends.
	settled chan struct{}
}

// A Remedy tells the user how to go on, given a cap that would leave room to.
type Remedy func(higherCap string) string

// NewLimit returns a cap of so many dollars, with nothing spent.
func NewLimit(dollars float64, remedy Remedy) *Limit {
	return &Limit{dollars: dollars, remedy: remedy, settled: make(chan struct{})}
}

// Within has requests count against a wider cap too. It must come before the first request.
func (l *Limit) Within(outer *Limit) { l.outer = outer }

// Add counts what was spent elsewhere or earlier.
func (l *Limit) Add(amount Amount) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spent = l.spent.Plus(amount)
}

// Charge counts a request that was made without a reservation, against a wider cap too.
func (l *Limit) Charge(amount Amount) {
	l.Add(amount)
	if l.outer != nil {
		l.outer.Charge(amount)
	}
}

// Spent returns what has counted against the cap so far.
func (l *Limit) Spent() Amount {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.spent
}

// Left returns how many dollars of the cap are not spent.
func (l *Limit) Left() float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(l.dollars-l.spent.Total(), 0)
}

// Check returns a *CapError once the cap is reached.
func (l *Limit) Check() error {
	if l.outer != nil {
		if err := l.outer.Check(); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.check()
}

func (l *Limit) check() error {
	total := l.spent.Total()
	if total < l.dollars {
		return nil
	}
	return &CapError{Cap: l.dollars, Spent: l.spent, Remedy: l.remedy(Format(math.Ceil(total) + math.Ceil(l.dollars)))}
}

// Reserve admits a request, or returns a *CapError. While the requests in
// flight are expected to reach the cap it waits to see whether they do. The
// caller calls settle once, with what the request came to.
func (l *Limit) Reserve(ctx context.Context, expected Amount) (settle func(Amount), err error) {
	own, err := l.reserve(ctx, expected)
	if err != nil || l.outer == nil {
		return own, err
	}
	outer, err := l.outer.Reserve(ctx, expected)
	if err != nil {
		own(Amount{})
		return nil, err
	}
	return func(actual Amount) {
		outer(actual)
		own(actual)
	}, nil
}

func (l *Limit) reserve(ctx context.Context, expected Amount) (settle func(Amount), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		if err := l.check(); err != nil {
			return nil, err
		}
		pending := max(l.reserved, float64(l.inFlight)*l.latest)
		if l.inFlight == 0 || l.spent.Total()+pending < l.dollars {
			break
		}
		if err := l.awaitSettled(ctx); err != nil {
			return nil, err
		}
	}
	held := expected.Total()
	l.inFlight++
	l.reserved += held
	return func(actual Amount) { l.settle(held, actual) }, nil
}

// awaitSettled releases the lock until a request has ended.
func (l *Limit) awaitSettled(ctx context.Context) error {
	settled := l.settled
	l.mu.Unlock()
	defer l.mu.Lock()
	select {
	case <-settled:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *Limit) settle(held float64, actual Amount) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inFlight--
	l.reserved -= held
	l.spent = l.spent.Plus(actual)
	if actual.Total() > 0 {
		l.latest = actual.Total()
	}
	close(l.settled)
	l.settled = make(chan struct{})
}

// CapError says that a cap is reached, and how to go on.
type CapError struct {
	Cap    float64
	Spent  Amount
	Remedy string
}

func (e *CapError) Error() string {
	spent := fmt.Sprintf("$%.4f is spent", e.Spent.Dollars)
	if e.Spent.Tokens > 0 {
		tokens := fmt.Sprintf("%s tokens of unknown cost or on a plan, which count as $1 per %s",
			humanize.Comma(int64(e.Spent.Tokens)), humanize.Comma(TokensPerDollar))
		spent += ", and " + tokens
		if e.Spent.Dollars == 0 {
			spent = "by " + tokens
		}
	}
	return fmt.Sprintf("the cost cap of $%s is reached (%s); %s", Format(e.Cap), spent, e.Remedy)
}
