package ui

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
	"gitbaton/chains/verdict"
	"gitbaton/gitops"
)

//go:embed report
var reportFiles embed.FS

// page is a report with what the report's templates work out from it.
type page struct {
	audit.Report
	Title          string
	Elapsed        time.Duration
	Added, Removed int
}

func pageOf(report audit.Report) page {
	const longestTitle = 120
	line, _, _ := strings.Cut(strings.TrimSpace(report.Task), "\n")
	p := page{Report: report, Title: cmp.Or(trail.Brief(line, longestTitle), report.Name)}
	if report.Description != nil {
		p.Title = report.Description.Subject
	}
	for _, step := range report.Steps {
		if !step.Started.IsZero() {
			p.Elapsed = max(p.Elapsed, step.Started.Add(step.Took()).Sub(report.Created))
		}
	}
	for _, file := range report.Changed {
		p.Added, p.Removed = p.Added+file.Added, p.Removed+file.Removed
	}
	return p
}

// Reviewed reports whether the run ended in a verdict, with findings or none.
func (p page) Reviewed() bool { return p.Findings != nil }

// Standing returns the run's state, with the verdict on it.
func (p page) Standing() string {
	if p.Verdict == nil {
		return string(p.Status)
	}
	return string(p.Status) + ", " + verdictWords(*p.Verdict)
}

// Tone returns the state in whose colour the run is shown.
func (p page) Tone() trail.Status {
	if p.Status == trail.Incomplete || p.Status == trail.Done && p.NotReady() {
		return trail.Paused
	}
	return p.Status
}

// OutputIsDescription reports whether the description already says all that the run answered.
func (p page) OutputIsDescription() bool {
	return p.Description != nil && strings.Contains(gitops.OneLine(p.Description.Subject+" "+p.Description.Body), gitops.OneLine(p.Output))
}

// FollowUps returns what the user asked after the line's first run.
func (p page) FollowUps() (texts []string) {
	for _, run := range append(slices.Clone(p.Earlier), audit.EarlierRun{Parent: p.Parent, Task: p.Task}) {
		if run.Parent != nil && run.Parent.Text != "" {
			texts = append(texts, run.Parent.Text)
		}
	}
	return texts
}

// LineSteps returns the steps of all the line's runs, each once.
func (p page) LineSteps() (steps []audit.StepDetails) {
	for _, run := range p.Earlier {
		steps = append(steps, run.Steps...)
	}
	return append(steps, p.AfterEarlier()...)
}

// AgentSteps is LineSteps without the commits that stand for a group.
func (p page) AgentSteps() []audit.StepDetails {
	return slices.DeleteFunc(p.LineSteps(), func(step audit.StepDetails) bool { return step.Agent == "" })
}

// stepState returns what is to be said of a step beyond that it is done.
func stepState(step audit.StepDetails) string {
	switch {
	case step.NotPicked && step.Status != trail.Failed:
		return "not picked"
	case step.Status != trail.Done:
		return string(step.Status)
	}
	return verdictWords(step.Verdict)
}

// stepTone returns the state in whose colour a step is shown.
func stepTone(step audit.StepDetails) trail.Status {
	switch {
	case step.NotPicked && step.Status != trail.Failed:
		return trail.Skipped
	case step.Status == trail.Done && step.Verdict == verdict.NotReady:
		return trail.Paused
	}
	return step.Status
}

// reportFuncs are the functions of both templates.
func reportFuncs() map[string]any {
	return map[string]any{
		"cost": Cost, "spent": Spent, "tokens": Tokens, "duration": Duration, "count": Count, "short": shortHash, "some": trail.ShortList,
		"state": stepState, "tone": stepTone, "picked": pickWords, "relation": relation,
		"utc":   func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") },
		"names": func(versions []audit.Version) string { return trail.ShortList(versionNames(versions, false)) },
	}
}

// ReportHTML returns a run as one page that runs no script and fetches nothing.
func ReportHTML(report audit.Report) ([]byte, error) {
	t, err := template.New("page.html").Funcs(reportFuncs()).Funcs(template.FuncMap{
		"prose": renderProse, "file": renderFile, "picture": pictureOf, "diffs": diffsOf, "lower": strings.ToLower,
		"comma": func(n int) string { return humanize.Comma(int64(n)) },
	}).ParseFS(reportFiles, "report/page.html", "report/page.css")
	if err != nil {
		return nil, err
	}
	return fill(t.Execute, report)
}

// fill runs either template on a report.
func fill(execute func(io.Writer, any) error, report audit.Report) ([]byte, error) {
	var b bytes.Buffer
	if err := execute(&b, pageOf(report)); err != nil {
		return nil, fmt.Errorf("write the report of run %s: %w", report.ID, err)
	}
	// Characters that reorder text could make a line read as what it is not.
	return []byte(Safe(b.String())), nil
}

// bar is a step on the timeline, placed in percent of the run's time.
type bar struct {
	audit.StepDetails
	Left, Width float64
}

// Timeline places the steps that ran.
func (p page) Timeline() (bars []bar) {
	percent := func(d time.Duration) float64 { return math.Round(1e4*d.Seconds()/p.Elapsed.Seconds()) / 100 }
	for _, step := range p.Steps {
		if !step.Started.IsZero() && step.Status != trail.Skipped && p.Elapsed > 0 {
			bars = append(bars, bar{step, percent(step.Started.Sub(p.Created)), percent(step.Took())})
		}
	}
	return bars
}

// Ticks labels the timeline's quarters.
func (p page) Ticks() []string {
	return []string{"0", Duration(p.Elapsed / 4), Duration(p.Elapsed / 2), Duration(p.Elapsed * 3 / 4), Duration(p.Elapsed)}
}

// Share returns a part of the known cost, in percent.
func (p page) Share(part audit.Spending) string {
	if p.Costs.Total.KnownCost == 0 {
		return "0"
	}
	return fmt.Sprintf("%.1f", 100*part.KnownCost/p.Costs.Total.KnownCost)
}
