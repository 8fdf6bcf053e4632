package trail

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Spending is what one run, agent, model or day has cost.
type Spending struct {
	Key   string `json:"key"`
	Runs  int    `json:"runs"`
	Steps int    `json:"steps"`
	// Usage has no cost if any step's is unknown. KnownCost is that of the rest.
	Usage
	KnownCost    float64 `json:"knownCost"`
	UnknownSteps int     `json:"unknownSteps"`

	lastRun ID
}

// Costs is spending, summed in each of the ways that it can be.
type Costs struct {
	Total   Spending   `json:"total"`
	ByRun   []Spending `json:"byRun"`
	ByAgent []Spending `json:"byAgent"`
	ByModel []Spending `json:"byModel"`
	ByDay   []Spending `json:"byDay"`
}

// CostsOf sums the steps that used a model, only those of agent if it is set.
// A step counts on the local day that its run started. Runs and days come
// newest first, agents and models dearest first.
func CostsOf(runs []Logged, agent string) Costs {
	total, byRun, byAgent, byModel, byDay := tally{}, tally{}, tally{}, tally{}, tally{}
	for _, run := range runs {
		day := run.Created.Local().Format(time.DateOnly)
		for _, step := range run.Steps {
			if !step.usedModel() || agent != "" && step.Agent != agent {
				continue
			}
			total.add("total", run.ID, step.Usage)
			byRun.add(string(run.ID), run.ID, step.Usage)
			byAgent.add(step.Agent, run.ID, step.Usage)
			byModel.add(cmp.Or(step.Model, "unknown"), run.ID, step.Usage)
			byDay.add(day, run.ID, step.Usage)
		}
	}
	dearest := func(a, b Spending) int {
		return cmp.Or(cmp.Compare(b.KnownCost, a.KnownCost), cmp.Compare(a.Key, b.Key))
	}
	return Costs{
		Total:   cmp.Or(total["total"], Spending{Key: "total"}).settled(),
		ByRun:   byRun.sorted(func(a, b Spending) int { return ID(b.Key).Compare(ID(a.Key)) }),
		ByAgent: byAgent.sorted(dearest), ByModel: byModel.sorted(dearest),
		ByDay: byDay.sorted(func(a, b Spending) int { return cmp.Compare(b.Key, a.Key) }),
	}
}

func (s StepSummary) usedModel() bool { return s.Model != "" || s.Usage.InputTokens > 0 }

type tally map[string]Spending

func (t tally) add(key string, run ID, usage Usage) {
	s := t[key]
	if s.lastRun != run {
		s.Runs++
	}
	s.Key, s.lastRun, s.Steps = key, run, s.Steps+1
	s.InputTokens, s.OutputTokens = s.InputTokens+usage.InputTokens, s.OutputTokens+usage.OutputTokens
	if usage.Cost == nil {
		s.UnknownSteps++
	} else {
		s.KnownCost += *usage.Cost
	}
	t[key] = s
}

func (t tally) sorted(order func(a, b Spending) int) []Spending {
	list := make([]Spending, 0, len(t))
	for _, s := range t {
		list = append(list, s.settled())
	}
	slices.SortFunc(list, order)
	return list
}

// settled rounds to the precision of a trailer, and fills in the cost.
func (s Spending) settled() Spending {
	if s.KnownCost = math.Round(s.KnownCost*1e6) / 1e6; s.UnknownSteps == 0 {
		s.Cost = new(s.KnownCost)
	}
	return s
}
