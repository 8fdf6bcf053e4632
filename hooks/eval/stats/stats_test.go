package stats

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 0.0006)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// The first three are the examples of Newcombe (1998).
func TestShare(t *testing.T) {
	same(t, Estimate{0.3080, 0.2553, 0.3662}, Share(81, 263))
	same(t, Estimate{0, 0, 0.1611}, Share(0, 20))
	same(t, Estimate{0.0345, 0.0061, 0.1718}, Share(1, 29))
	same(t, Estimate{1, 0.8389, 1}, Share(20, 20))
	same(t, Estimate{0, 0, 1}, Share(0, 0))
}

func TestMean(t *testing.T) {
	same(t, nil, Mean([]float64{3}))
	same(t, &Estimate{3, 1.037, 4.963}, Mean([]float64{1, 2, 3, 4, 5}))
	same(t, &Estimate{1, 0, 13.706}, Mean([]float64{0, 2}))
	for freedom, want := range map[int]float64{10: 2.228, 23: 2.069, 100: 1.984} {
		if got := student(freedom); math.Abs(got-want) > 0.005 {
			t.Errorf("student(%d) = %g, want %g", freedom, got, want)
		}
	}
}

func TestMcNemar(t *testing.T) {
	same(t, []float64{1, 1, 0.0625, 0.03125, 0.0215, 0}, []float64{McNemar(0, 0), McNemar(4, 4), McNemar(5, 0), McNemar(0, 6), McNemar(9, 1), McNemar(3000, 2000)})
}

// Two set-ups that are alike split the cases on which they differ as a coin would.
func TestMcNemarHoldsItsLevel(t *testing.T) {
	for n := range 60 {
		wrongly, chance := 0.0, math.Pow(0.5, float64(n))
		for k := range n + 1 {
			if McNemar(k, n-k) < Level {
				wrongly += chance
			}
			chance *= float64(n-k) / float64(k+1)
		}
		if wrongly > Level {
			t.Errorf("on %d cases, set-ups that are alike differ with a chance of %g", n, wrongly)
		}
	}
}

func TestHolm(t *testing.T) {
	same(t, []float64{0.06, 0.03, 0.06}, Holm([]float64{0.04, 0.01, 0.03}))
}
