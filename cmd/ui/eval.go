package ui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"gitbaton/agents/spend"
	"gitbaton/chains/audit"
	"gitbaton/hooks/eval"
	"gitbaton/hooks/eval/stats"
)

func dollars(amount float64) string { return Cost(audit.Usage{Cost: &amount}) }

func seconds(count float64) string { return Duration(time.Duration(count * float64(time.Second))) }

// EvalEstimate prints what an evaluation has to do, and what that may cost.
func (s *Stream) EvalEstimate(e eval.Estimate) {
	s.Printf("%s and %s, with %s: %s", Count(e.Bugs, "bug"), Count(e.Clean, "clean commit"), Count(e.Setups, "set-up"), Count(e.Reviews, "review"))
	if e.Stored > 0 {
		s.Printf(", %d of them stored", e.Stored)
	}
	switch limit := spend.Format(e.MaxCost); {
	case e.Free():
		s.Printf(".\n")
	case e.Stored == e.Reviews:
		s.Printf(".\nEstimate: %s to the judge. It stops at $%s (--max-cost).\n", Count(e.Judgements, "request"), limit)
	default:
		s.Printf(".\n%s\n", s.wrap(fmt.Sprintf("Estimate: about %s if reviewers answer at once, and several times that if they look things up. It stops at $%s (--max-cost).",
			dollars(e.LeastCost), limit), 0))
	}
}

// EvalBar shows how far an evaluation is: as a bar on a terminal, and elsewhere as a line for each tenth.
type EvalBar struct {
	ui    *UI
	last  eval.Progress
	drawn bool
}

// EvalBar returns a bar, which the caller closes.
func (u *UI) EvalBar() *EvalBar { return &EvalBar{ui: u} }

// Show draws the bar anew.
func (b *EvalBar) Show(p eval.Progress) {
	const cells, steps = 24, 10
	s, before := b.ui.Err, b.last
	b.last = p
	text := fmt.Sprintf("%d of %s · %s", p.Done, Count(p.Total, "review"), dollars(p.Spent))
	if s.live {
		b.Close()
		full := cells * p.Done / p.Total
		bar := Sprintf("%s%s %s", s.Cyan(strings.Repeat("━", full)), s.Faint(strings.Repeat("─", cells-full)), text)
		s.Printf("%s", Align([]Row{{bar}}, max(s.Width()-1, 0))[0])
		b.drawn = true
	} else if p.Spent > 0 && steps*p.Done/p.Total > steps*before.Done/p.Total {
		s.Printf("%s\n", text)
	}
}

// Warn prints a warning above the bar.
func (b *EvalBar) Warn(text string) {
	drawn := b.drawn
	b.Close()
	b.ui.Warn(text)
	if drawn {
		b.Show(b.last)
	}
}

// Close takes the bar away.
func (b *EvalBar) Close() {
	if b.drawn {
		b.ui.Err.Printf("%s", Styled("\r"+ansi.EraseEntireLine))
	}
	b.drawn = false
}

// figure is a value as people read it, and its interval.
type figure struct{ Value, Interval string }

// evalColumns name the figures of a set-up.
var evalColumns = []string{"bugs caught", "false blocks", "no verdict", "cost/review", "time/review"}

func evalFigures(r eval.Result) []figure {
	return []figure{
		shareFigure(r.Caught, r.Bugs, r.CatchRate), shareFigure(r.FalseBlocks, r.Clean, r.FalseBlockRate), {Value: fmt.Sprint(r.NoVerdict)},
		meanFigure(r.CostPerReview, dollars), meanFigure(r.SecondsPerReview, seconds),
	}
}

func shareFigure(k, n int, share stats.Estimate) figure {
	if n == 0 {
		return figure{Value: "-"}
	}
	return figure{fmt.Sprintf("%d/%d %.0f%%", k, n, 100*share.Value), fmt.Sprintf("%.0f–%.0f%%", 100*share.Low, 100*share.High)}
}

func meanFigure(mean *stats.Estimate, format func(float64) string) figure {
	if mean == nil {
		return figure{Value: "-"}
	}
	return figure{format(mean.Value), format(mean.Low) + "–" + strings.TrimPrefix(format(mean.High), "$")}
}

// evalNotes returns what the table does not say of the set-ups.
func evalNotes(report eval.Report) (notes []string) {
	for _, r := range report.Results {
		if mild := r.Caught - r.CaughtBlocking; mild > 0 {
			notes = append(notes, fmt.Sprintf("%s: %d of the bugs caught were rated below fail_on, and would not have stopped the push.", r.Name, mild))
		}
		if i := slices.IndexFunc(r.Reviews, func(review eval.Review) bool { return review.Outcome == eval.NoVerdict }); i >= 0 {
			reason, _, _ := strings.Cut(r.Reviews[i].Reason, "\n")
			notes = append(notes, fmt.Sprintf("%s: %s got no verdict, and count in neither share. The first, of %s: %s",
				r.Name, Count(r.NoVerdict, "review"), shortHash(r.Reviews[i].Commit), reason))
		}
		if r.NotReviewed > 0 {
			notes = append(notes, fmt.Sprintf("%s: %s not reviewed yet.", r.Name, Count(r.NotReviewed, "case")))
		}
		if r.Unpriced {
			notes = append(notes, fmt.Sprintf("%s: the price of a model is unknown, so %d of its tokens count as $1.", r.Name, spend.TokensPerDollar))
		}
	}
	return notes
}

// Eval prints the scores of the set-ups, and what can be said from them.
func (s *Stream) Eval(report eval.Report) {
	rows := []Row{{s.Faint("set-up")}}
	for _, name := range evalColumns {
		rows[0] = append(rows[0], s.Faint(name))
	}
	for _, r := range report.Results {
		values, intervals := Row{s.Bold(r.Name)}, Row{s.Faint("  95% interval")}
		for _, f := range evalFigures(r) {
			values, intervals = append(values, Safe(f.Value)), append(intervals, s.Faint(f.Interval))
		}
		rows = append(rows, values, intervals)
	}
	s.Printf("%s", joined(Align(rows, 0))) // a figure that is cut would mislead
	var said []string
	for _, comparison := range report.Comparisons {
		said = append(said, comparison.String())
	}
	for _, paragraph := range [][]string{said, evalNotes(report), report.Caveats} {
		if len(paragraph) > 0 {
			s.Printf("\n%s\n", s.wrap(strings.Join(paragraph, "\n"), 0))
		}
	}
}
