package spend

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func newLimit(dollars float64) *Limit {
	return NewLimit(dollars, func(higher string) string { return "raise it to " + higher })
}

func TestConcurrentRequestsPassTheCapByOne(t *testing.T) {
	for name, c := range map[string]struct{ expected, actual, most float64 }{
		"as expected":           {2, 2, 10},
		"cheaper than expected": {3, 0.5, 10},
		"dearer than expected":  {0.01, 0.3, 10.3},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				limit := newLimit(10)
				var steps sync.WaitGroup
				for i := range 20 {
					steps.Go(func() {
						for {
							settle, err := limit.Reserve(t.Context(), Amount{Dollars: c.expected})
							if err != nil {
								return
							}
							time.Sleep(time.Second + time.Duration(i))
							settle(Amount{Dollars: c.actual})
						}
					})
				}
				steps.Wait()
				reached, ok := errors.AsType[*CapError](limit.Check())
				if !ok || reached.Spent.Dollars > c.most {
					t.Errorf("%v, want at most $%v", limit.Check(), c.most)
				}
			})
		})
	}
}

func TestWaitingEndsWithItsContext(t *testing.T) {
	limit := newLimit(1)
	if _, err := limit.Reserve(t.Context(), Amount{Tokens: TokensPerDollar}); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := limit.Reserve(ctx, Amount{}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
