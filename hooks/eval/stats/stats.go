// Package stats has the intervals and the test with which set-ups are compared.
// All are at the level of 95%.
package stats

import (
	"cmp"
	"math"
	"slices"
)

// Level is the chance that is accepted of seeing a difference where there is none.
const Level = 0.05

// Estimate is a value with its interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Share returns k of n with Wilson's interval, which unlike the usual one holds
// for few cases and at 0 and n. Of no cases, nothing is known.
func Share(k, n int) Estimate {
	if n == 0 {
		return Estimate{High: 1}
	}
	const z = 1.959964
	count, p := float64(n), float64(k)/float64(n)
	centre := p + z*z/(2*count)
	spread := z * math.Sqrt(p*(1-p)/count+z*z/(4*count*count))
	scale := 1 + z*z/count
	return Estimate{p, min(max((centre-spread)/scale, 0), p), max(min((centre+spread)/scale, 1), p)}
}

// Mean returns the mean of values that cannot be negative, with Student's
// interval, or nil for fewer than two.
func Mean(values []float64) *Estimate {
	if len(values) < 2 {
		return nil
	}
	n, sum, squares := float64(len(values)), 0.0, 0.0
	for _, value := range values {
		sum += value
	}
	mean := sum / n
	for _, value := range values {
		squares += (value - mean) * (value - mean)
	}
	spread := student(len(values)-1) * math.Sqrt(squares/(n-1)/n)
	return &Estimate{mean, max(mean-spread, 0), mean + spread}
}

// student returns the 97.5% quantile of Student's t.
func student(freedom int) float64 {
	table := []float64{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262}
	if freedom <= len(table) {
		return table[freedom-1]
	}
	// The Cornish-Fisher expansion is right to two decimals from here on.
	n := float64(freedom)
	return 1.959964 + 2.37228/n + 2.8225/(n*n)
}

// McNemar returns the two-sided p of the exact test for paired outcomes, given
// on how many cases only the one, and only the other, said yes. Cases on which
// they agree say nothing of a difference.
func McNemar(onlyOne, onlyOther int) float64 {
	n := onlyOne + onlyOther
	logFactorial := func(k int) float64 {
		value, _ := math.Lgamma(float64(k + 1))
		return value
	}
	tail := 0.0
	for k := range min(onlyOne, onlyOther) + 1 {
		tail += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
	}
	return min(2*tail, 1)
}

// Holm adjusts the p of several tests, so that Level holds for all of them together.
func Holm(p []float64) []float64 {
	order := make([]int, len(p))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(p[a], p[b]) })
	adjusted, least := make([]float64, len(p)), 0.0
	for rank, i := range order {
		least = max(least, min(float64(len(p)-rank)*p[i], 1))
		adjusted[i] = least
	}
	return adjusted
}
