package ui

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"

	"gitbaton/agents/spend"
	"gitbaton/hooks/eval"
	"gitbaton/hooks/eval/mine"
)

// evalPage is what report/eval.html shows.
type evalPage struct {
	eval.Report
	Bugs, Clean int
	Columns     []string
	Notes       []string
	Chart       evalChart
	// Misses and FalseBlocks have each case once.
	Misses, FalseBlocks []wrongCase
}

// wrongCase is a case that some set-up got wrong, with what each made of it.
type wrongCase struct {
	mine.Case
	Mend    eval.Fix
	Reviews []namedReview
	// By names the set-ups that got it wrong.
	By []string
}

type namedReview struct {
	Name string
	eval.Review
}

// EvalHTML returns a measurement as a page that runs no script and fetches
// nothing. fixes are those of the missed bugs, by the bug's commit.
func EvalHTML(report eval.Report, fixes map[string]eval.Fix) ([]byte, error) {
	page := evalPage{Report: report, Columns: evalColumns, Notes: evalNotes(report), Chart: drawEvalChart(report.Results)}
	for i, first := range report.Results[0].Reviews {
		c := wrongCase{Case: first.Case, Mend: fixes[first.Commit]}
		for _, result := range report.Results {
			review := result.Reviews[i]
			c.Reviews = append(c.Reviews, namedReview{result.Name, review})
			if review.Outcome == eval.Missed || review.Outcome == eval.FalseBlock {
				c.By = append(c.By, result.Name)
			}
		}
		count, wrong := &page.Bugs, &page.Misses
		if c.Kind == mine.Clean {
			count, wrong = &page.Clean, &page.FalseBlocks
		}
		*count++
		if len(c.By) > 0 {
			*wrong = append(*wrong, c)
		}
	}
	t, err := template.New("eval.html").Funcs(template.FuncMap{
		"figures": evalFigures, "short": shortHash, "count": Count, "join": strings.Join, "colour": seriesColour,
		"patch": patchRows, "outcome": outcomeWords,
	}).ParseFS(reportFiles, "report/eval.html", "report/eval.css", "report/page.css")
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = t.Execute(&text, page)
	return []byte(Safe(text.String())), err
}

func outcomeWords(outcome eval.Outcome) string {
	words := map[eval.Outcome]string{eval.FalseBlock: "blocked", eval.NoVerdict: "no verdict", eval.NotReviewed: "not reviewed"}
	return cmp.Or(words[outcome], string(outcome))
}

// patchRow is a line of a patch, with its class in eval.css.
type patchRow struct{ Class, Text string }

func patchRows(patch string) (rows []patchRow) {
	classes := map[patchPart]string{fileLine: "file", headerLine: "skip", hunkLine: "soft", addedLine: "in", removedLine: "out"}
	for part, line := range patchLines(patch) {
		rows = append(rows, patchRow{classes[part], line})
	}
	return rows
}

func seriesColour(index int) string {
	const colours = 6
	return fmt.Sprint("series-", index%colours)
}

// The edges of the chart's plot, in the units of its view box.
const chartLeft, chartRight, chartTop, chartBottom = 64.0, 880.0, 20.0, 320.0

// evalChart draws the share of bugs caught against the cost of a review.
type evalChart struct {
	Left, Right, Top, Bottom float64
	XTicks, YTicks           []chartTick
	Points                   []chartPoint
}

type chartTick struct {
	At    float64
	Label string
}

// chartPoint is a set-up, with the ends of its intervals.
type chartPoint struct {
	Name, Colour                   string
	X, Y, XLow, XHigh, YLow, YHigh float64
	// LabelY keeps clear of other labels, and Leftward of the right edge.
	LabelY   float64
	Leftward bool
}

func drawEvalChart(results []eval.Result) evalChart {
	const ticks, lineHeight = 4, 17
	chart := evalChart{Left: chartLeft, Right: chartRight, Top: chartTop, Bottom: chartBottom}
	dearest := 0.0001
	for _, r := range results {
		if r.CostPerReview != nil {
			dearest = max(dearest, r.CostPerReview.High)
		}
	}
	step := roundStep(dearest * 1.05 / ticks)
	x := func(cost float64) float64 { return math.Round(chartLeft + cost/(ticks*step)*(chartRight-chartLeft)) }
	y := func(share float64) float64 { return math.Round(chartBottom - share*(chartBottom-chartTop)) }
	for i := range ticks + 1 {
		cost, share := float64(i)*step, float64(i)/ticks
		chart.XTicks = append(chart.XTicks, chartTick{x(cost), "$" + spend.Format(cost)})
		chart.YTicks = append(chart.YTicks, chartTick{y(share), fmt.Sprintf("%.0f%%", 100*share)})
	}
	for i, r := range results {
		cost, caught := r.CostPerReview, r.CatchRate
		if cost == nil || r.Bugs == 0 {
			continue
		}
		p := chartPoint{
			Name: r.Name, Colour: seriesColour(i), X: x(cost.Value), XLow: x(cost.Low), XHigh: x(cost.High),
			Y: y(caught.Value), YLow: y(caught.Low), YHigh: y(caught.High),
		}
		p.LabelY, p.Leftward = p.Y-8, p.X > (chartLeft+chartRight)*2/3
		for slices.ContainsFunc(chart.Points, func(other chartPoint) bool {
			return math.Abs(other.LabelY-p.LabelY) < lineHeight && math.Abs(other.X-p.X) < float64(8*(len(other.Name)+len(p.Name)))
		}) {
			p.LabelY += lineHeight + 8
		}
		chart.Points = append(chart.Points, p)
	}
	return chart
}

// roundStep returns the first of 1, 2, 2.5 and 5 times a power of ten that is at least least.
func roundStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 2.5, 5} {
		if factor*power >= least {
			return factor * power
		}
	}
	return 10 * power
}
