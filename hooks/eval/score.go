package eval

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gitbaton/agents/spend"
	"gitbaton/hooks/eval/mine"
	"gitbaton/hooks/eval/stats"
	"gitbaton/hooks/review"
)

const (
	// Near is how many lines a finding may be off.
	Near = 3
	// widest is how many of a finding's lines count, so that one about a whole file catches nothing.
	widest = 20
)

// Outcome is the score of one review.
type Outcome string

// The outcomes. NotReviewed means that the cost cap or an interrupt came first.
const (
	Caught      Outcome = "caught"
	Missed      Outcome = "missed"
	Passed      Outcome = "passed"
	FalseBlock  Outcome = "falseBlock"
	NoVerdict   Outcome = "noVerdict"
	NotReviewed Outcome = "notReviewed"
)

// Report is a measurement, as --json prints it.
type Report struct {
	Results     []Result     `json:"results"`
	Comparisons []Comparison `json:"comparisons"`
	Judge       string       `json:"judge,omitempty"`
	// Spent is what this call has paid, the judge included.
	Spent float64 `json:"spent"`
	// Caveats say what the figures cannot show.
	Caveats []string `json:"caveats"`
}

// Result is the score of a set-up.
type Result struct {
	Setup
	// Bugs and Clean count the cases that got a verdict.
	Bugs   int `json:"bugs"`
	Caught int `json:"caught"`
	// CaughtBlocking counts the catches that were severe enough to stop the push.
	CaughtBlocking int `json:"caughtBlocking"`
	Clean          int `json:"clean"`
	FalseBlocks    int `json:"falseBlocks"`
	NoVerdict      int `json:"noVerdict"`
	NotReviewed    int `json:"notReviewed"`
	// Cost is that of all its reviews, whenever they were paid for. Unpriced means
	// that it counts tokens of unknown cost, as a cap does.
	Cost     float64 `json:"cost"`
	Unpriced bool    `json:"unpriced,omitempty"`

	CatchRate        stats.Estimate  `json:"catchRate"`
	FalseBlockRate   stats.Estimate  `json:"falseBlockRate"`
	CostPerReview    *stats.Estimate `json:"costPerReview,omitempty"`
	SecondsPerReview *stats.Estimate `json:"secondsPerReview,omitempty"`

	// Reviews are in the order of the cases.
	Reviews []Review `json:"reviews"`
}

// Review is a case with what a set-up made of it.
type Review struct {
	mine.Case
	Outcome  Outcome   `json:"outcome"`
	Findings []Finding `json:"findings"`
	// Reason is why there is no verdict, or what the judge said.
	Reason  string  `json:"reason,omitempty"`
	Cost    float64 `json:"cost"`
	Seconds float64 `json:"seconds"`
}

// Unfinished counts the reviews that the cost cap or an interrupt left undone.
func (r Report) Unfinished() (count int) {
	for _, result := range r.Results {
		count += result.NotReviewed
	}
	return count
}

// hits returns the findings that land on the bug.
func (t *trial) hits() []Finding {
	return slices.DeleteFunc(slices.Clone(t.record.Findings), func(f Finding) bool {
		last := min(max(f.EndLine, f.Line), f.Line+widest-1)
		return f.Line == 0 || !slices.ContainsFunc(t.Lines, func(l mine.Lines) bool {
			return l.Path == f.Path && f.Line <= l.Last+Near && last >= l.First-Near
		})
	})
}

// catches returns the hits that the judge, if there is one, has confirmed.
func (t *trial) catches() (confirmed []Finding) {
	for i, hit := range t.hits() {
		if t.judgement == nil || slices.Contains(t.judgement.Same, i+1) {
			confirmed = append(confirmed, hit)
		}
	}
	return confirmed
}

func (t *trial) outcome() (outcome Outcome, reason string) {
	if t.judgement != nil {
		reason = t.judgement.Reason
	}
	_, capped := errors.AsType[*spend.CapError](t.judgeErr)
	switch verdict := t.record.Verdict; {
	case verdict == "" || capped || errors.Is(t.judgeErr, context.Canceled):
		return NotReviewed, ""
	case verdict == review.NoVerdict:
		return NoVerdict, t.record.Error
	case t.judgeErr != nil:
		return NoVerdict, "the judge: " + t.judgeErr.Error()
	case t.Kind == mine.Clean && verdict == review.Blocked:
		return FalseBlock, ""
	case t.Kind == mine.Clean:
		return Passed, ""
	case len(t.catches()) > 0:
		return Caught, reason
	}
	return Missed, reason
}

func (v *Evaluation) score() Report {
	report := Report{Judge: v.request.Judge, Spent: v.limit.Spent().Total(), Caveats: v.caveats()}
	byName := map[[2]string]*trial{}
	for _, t := range v.trials {
		byName[[2]string{t.setup.Name, t.Commit}] = t
	}
	for _, setup := range v.request.Setups {
		result := Result{Setup: setup}
		var costs, seconds []float64
		for _, c := range v.request.Cases {
			t := byName[[2]string{setup.Name, c.Commit}]
			result.add(t, v.user.Models.Mask)
			// A review that an outage cut short would make a set-up look cheap and quick.
			if t.record.Final {
				costs, seconds = append(costs, t.record.Spent.Total()), append(seconds, t.record.Seconds)
			}
		}
		result.CatchRate, result.FalseBlockRate = stats.Share(result.Caught, result.Bugs), stats.Share(result.FalseBlocks, result.Clean)
		result.CostPerReview, result.SecondsPerReview = stats.Mean(costs), stats.Mean(seconds)
		report.Results = append(report.Results, result)
	}
	report.Comparisons = compare(report.Results)
	return report
}

func (r *Result) add(t *trial, mask func(string) string) {
	outcome, reason := t.outcome()
	cost := t.record.Spent.Total()
	r.Reviews = append(r.Reviews, Review{
		Case: t.Case, Outcome: outcome, Reason: mask(reason), Findings: append([]Finding{}, t.record.Findings...), Cost: cost, Seconds: t.record.Seconds,
	})
	r.Cost += cost
	r.Unpriced = r.Unpriced || t.record.Spent.Tokens > 0
	switch outcome {
	case Caught:
		r.Bugs++
		r.Caught++
		if slices.ContainsFunc(t.catches(), func(f Finding) bool { return f.Blocking }) {
			r.CaughtBlocking++
		}
	case Missed:
		r.Bugs++
	case FalseBlock:
		r.Clean++
		r.FalseBlocks++
	case Passed:
		r.Clean++
	case NoVerdict:
		r.NoVerdict++
	case NotReviewed:
		r.NotReviewed++
	}
}

func (v *Evaluation) caveats() []string {
	caveats := []string{
		`A "clean" commit may hold a bug that nobody has fixed, so a false block may be a true one.`,
		"A model may have seen a public fix in its training, and so catch more here than in new code.",
	}
	if v.judge == nil {
		caveats = append(caveats, fmt.Sprintf("A catch is a finding within %d lines of what the fix changed. It may be about another fault; --judge MODEL checks that.", Near))
	}
	if slices.ContainsFunc(v.request.Setups, func(s Setup) bool { return s.Rules != "" }) {
		caveats = append(caveats, "A rule of --rules that was written after a bug may give that bug away.")
	}
	return caveats
}
