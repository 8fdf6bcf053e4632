package engine

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"gitbaton/agents/runtime"
	"gitbaton/agents/session"
	"gitbaton/agents/spend"
	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

// Cap returns the dollars that a run with these options may spend.
func (e *Engine) Cap(options trail.Options) float64 {
	return cmp.Or(options.MaxCost, e.Settings.RunCap().Dollars)
}

// LowerCap lets the run spend no more than so many further dollars, in this
// process and in any that resumes it.
func (x *Execution) LowerCap(further float64) {
	x.options.MaxCost = min(x.engine.Cap(x.options), Spent(x.Trail).Total()+further)
}

// ownLimit returns the run's cap, less what it has spent before.
func (x *Execution) ownLimit() *spend.Limit {
	limit := spend.NewLimit(x.engine.Cap(x.options), func(higher string) string {
		return fmt.Sprintf("go on with `git baton resume %s --max-cost %s`", x.Trail.ID.Short(), higher)
	})
	limit.Add(Spent(x.Trail))
	return limit
}

// HigherCap returns the --max-cost with which a run that has paused at its cap
// goes on, or "". The reason in its commits is the only record of that pause.
func HigherCap(summary audit.Summary) string {
	if summary.Status != trail.Paused || summary.Error == nil {
		return ""
	}
	match := regexp.MustCompile("`git baton resume \\S+ --max-cost ([0-9.]+)`").FindStringSubmatch(*summary.Error)
	if match == nil {
		return ""
	}
	return match[1]
}

// Spent returns what counts against a run's cap. A step's transcript tells more
// than its commit: it has requests made since, and the known part of a cost
// that is unknown in all. But it lacks what the step spent in another clone.
func Spent(run *trail.Run) (total spend.Amount) {
	byTranscript := map[string]spend.Amount{}
	files, _ := os.ReadDir(run.Local()) // a run that was only fetched has none
	for _, file := range files {
		if name := file.Name(); filepath.Ext(name) == ".jsonl" && name != inboxFile {
			path := filepath.Join(run.Local(), name)
			byTranscript[path] = session.Charged(path)
		}
	}
	for _, step := range run.Steps() {
		path := run.Transcript(step.ID)
		if session.Spent(path).InputTotal() < step.Usage.InputTotal() {
			byTranscript[path] = spend.Of(step.Usage)
		}
	}
	for _, amount := range byTranscript {
		total = total.Plus(amount)
	}
	return total
}

// OverBudget reports whether a step failed because its agent ran out of turns
// or time, or repeated itself.
func OverBudget(step trail.Step) bool {
	return step.Status == trail.Failed && strings.HasPrefix(step.Error, runtime.ErrBudget.Error()+": ")
}
