package main

import (
	"math/bits"
	"regexp/syntax"
	"slices"
	"unicode"
)

// run is a number of consecutive characters from a set of ASCII characters.
type run struct {
	length int
	of     [2]uint64
}

// neededRun returns a run that every match of the pattern contains. Looking for
// it is far cheaper than compiling the pattern, and rules most text out.
func neededRun(pattern string) (run, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return run{}, err
	}
	return longestRun(tree), nil
}

func longestRun(re *syntax.Regexp) run {
	switch re.Op {
	case syntax.OpCapture, syntax.OpPlus:
		return longestRun(re.Sub[0])
	case syntax.OpRepeat:
		if re.Sub[0].Op == syntax.OpCharClass {
			return classRun(re.Sub[0].Rune, re.Min)
		}
	case syntax.OpConcat:
		return slices.MaxFunc(runsOf(re.Sub), func(a, b run) int { return a.rarity() - b.rarity() })
	case syntax.OpAlternate:
		runs := runsOf(re.Sub)
		either := runs[0]
		for _, r := range runs[1:] {
			either = run{min(either.length, r.length), [2]uint64{either.of[0] | r.of[0], either.of[1] | r.of[1]}}
		}
		return either
	}
	return run{}
}

func runsOf(parts []*syntax.Regexp) (runs []run) {
	for _, part := range parts {
		runs = append(runs, longestRun(part))
	}
	return runs
}

func (r run) rarity() int {
	return r.length * (128 - bits.OnesCount64(r.of[0]) - bits.OnesCount64(r.of[1]))
}

// classRun reads a class as pairs of bounds. A negated class, which takes in
// all of Unicode, gives no run.
func classRun(bounds []rune, length int) run {
	r := run{length: length}
	for pair := range slices.Chunk(bounds, 2) {
		if pair[1] == unicode.MaxRune {
			return run{}
		}
		for c := pair[0]; c <= min(pair[1], unicode.MaxASCII); c++ {
			r.of[c/64] |= 1 << (c % 64)
		}
	}
	return r
}
