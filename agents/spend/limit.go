package spend

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/dustin/go-humanize"
)

// A Limit is a cap that any number of concurrent requests share. Each reserves
// its expected cost before it starts, so that together they pass the cap by
// about as much as one would. Requests in flight finish, since they are paid for.
type Limit struct {
	dollars float64
	remedy  Remedy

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

// Add counts what was spent elsewhere or earlier.
func (l *Limit) Add(amount Amount) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spent = l.spent.Plus(amount)
}

// Left returns how many dollars of the cap are not spent.
func (l *Limit) Left() float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(l.dollars-l.spent.Total(), 0)
}

// Check returns a *CapError once the cap is reached.
func (l *Limit) Check() error {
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
		spent += fmt.Sprintf(", and %s tokens of unknown cost, which count as $1 per %s",
			humanize.Comma(int64(e.Spent.Tokens)), humanize.Comma(TokensPerDollar))
	}
	return fmt.Sprintf("the cost cap of $%s is reached (%s); %s", Format(e.Cap), spent, e.Remedy)
}
