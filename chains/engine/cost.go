package engine

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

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
	x.options.MaxCost = min(x.Cap(x.options), Spent(x.Trail).Total()+further)
}

// HookLimit returns a cap for all the runs of one call of a hook. A maxCost
// above 0 is the user's --max-cost, which replaces that of the settings.
func (e *Engine) HookLimit(hook string, maxCost float64) *spend.Limit {
	if maxCost > 0 {
		return spend.NewLimit(maxCost, func(higher string) string { return "run it again to go on, or give --max-cost " + higher })
	}
	set := e.Settings.HookCap(hook)
	return spend.NewLimit(set.Dollars, func(string) string {
		return fmt.Sprintf("run it again to go on for another $%s, or raise %s in %s", spend.Format(set.Dollars), set.Key, set.File)
	})
}

// ownLimit returns the run's cap, less what it has spent before.
func (x *Execution) ownLimit() *spend.Limit {
	limit := spend.NewLimit(x.Cap(x.options), func(higher string) string {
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
