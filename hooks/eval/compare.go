package eval

import (
	"fmt"

	"gitbaton/hooks/eval/stats"
)

// Comparison says whether two set-ups differ in one measure, on the cases for
// which both have a verdict.
type Comparison struct {
	A string `json:"a"`
	B string `json:"b"`
	// Measure is Caught or FalseBlock.
	Measure Outcome `json:"measure"`
	Cases   int     `json:"cases"`
	// OnlyA and OnlyB count the cases that had that outcome with one set-up alone.
	OnlyA int `json:"onlyA"`
	OnlyB int `json:"onlyB"`
	// P is that of McNemar's exact test, adjusted for the number of pairs of set-ups.
	P float64 `json:"p"`
	// Differ means that chance does not explain it.
	Differ bool `json:"differ"`
}

// String says what the comparison shows.
func (c Comparison) String() string {
	measure, verb, noun := "Bugs caught", "catches", "bugs"
	if c.Measure == FalseBlock {
		measure, verb, noun = "False blocks", "blocks", "clean commits"
	}
	counts := fmt.Sprintf("of %d %s, %d by %s alone and %d by %s alone, p = %.2g", c.Cases, noun, c.OnlyA, c.A, c.OnlyB, c.B, c.P)
	if !c.Differ {
		return fmt.Sprintf("%s: too few cases to tell %s from %s (%s).", measure, c.A, c.B, counts)
	}
	more, fewer := c.A, c.B
	if c.OnlyB > c.OnlyA {
		more, fewer = fewer, more
	}
	return fmt.Sprintf("%s: %s %s more than %s (%s).", measure, more, verb, fewer, counts)
}

// compare tests each pair of set-ups in each measure.
func compare(results []Result) []Comparison {
	all := []Comparison{}
	for _, measure := range [][2]Outcome{{Caught, Missed}, {FalseBlock, Passed}} {
		var pairs []Comparison
		var p []float64
		for i, a := range results {
			for _, b := range results[i+1:] {
				pair := pairUp(a, b, measure[0], measure[1])
				pairs, p = append(pairs, pair), append(p, stats.McNemar(pair.OnlyA, pair.OnlyB))
			}
		}
		for i, adjusted := range stats.Holm(p) {
			pairs[i].P, pairs[i].Differ = adjusted, adjusted < stats.Level
		}
		all = append(all, pairs...)
	}
	return all
}

func pairUp(a, b Result, yes, no Outcome) Comparison {
	c := Comparison{A: a.Name, B: b.Name, Measure: yes}
	for i := range a.Reviews {
		switch [2]Outcome{a.Reviews[i].Outcome, b.Reviews[i].Outcome} {
		case [2]Outcome{yes, no}:
			c.OnlyA++
		case [2]Outcome{no, yes}:
			c.OnlyB++
		case [2]Outcome{yes, yes}, [2]Outcome{no, no}:
		default:
			continue
		}
		c.Cases++
	}
	return c
}
