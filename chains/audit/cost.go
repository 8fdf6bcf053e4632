package audit

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"gitbaton/agents/models"
	"gitbaton/chains/trail"
)

// Usage is tokens and dollars. An unknown cost is nil.
type Usage struct {
	InputTokens  int      `json:"inputTokens"`
	OutputTokens int      `json:"outputTokens"`
	Cost         *float64 `json:"cost"`
	// Plan means that there is no cost because a subscription paid, and nothing else did.
	Plan bool `json:"plan,omitempty"`
}

// UsageOf puts usage in the form that is printed.
func UsageOf(usage models.Usage) Usage {
	printed := Usage{InputTokens: usage.InputTotal(), OutputTokens: usage.Output, Plan: usage.Plan && usage.Cost == 0}
	if !usage.Unpriced {
		printed.Cost = &usage.Cost
	}
	return printed
}

// planBits takes the place of a cost for Plan. It is the bits of no number.
const planBits = math.MaxUint64

// GobEncode keeps a cost of zero apart from an unknown one, which gob would not.
func (u Usage) GobEncode() ([]byte, error) {
	data := binary.AppendVarint(binary.AppendVarint(nil, int64(u.InputTokens)), int64(u.OutputTokens))
	if u.Cost != nil {
		data = binary.AppendUvarint(data, math.Float64bits(*u.Cost))
	} else if u.Plan {
		data = binary.AppendUvarint(data, planBits)
	}
	return data, nil
}

// GobDecode undoes GobEncode.
func (u *Usage) GobDecode(data []byte) error {
	r := bytes.NewReader(data)
	input, _ := binary.ReadVarint(r)
	output, err := binary.ReadVarint(r)
	*u = Usage{InputTokens: int(input), OutputTokens: int(output)}
	if bits, err := binary.ReadUvarint(r); err == nil && bits == planBits {
		u.Plan = true
	} else if err == nil {
		u.Cost = new(math.Float64frombits(bits))
	}
	return err
}

// Spending is what one run, agent, model or day has cost.
type Spending struct {
	Key   string `json:"key"`
	Runs  int    `json:"runs"`
	Steps int    `json:"steps"`
	// Usage has no cost if any step's is unknown. KnownCost is that of the rest.
	Usage
	KnownCost    float64 `json:"knownCost"`
	UnknownSteps int     `json:"unknownSteps"`
	// PlanSteps are those that a subscription paid for. They add no dollars.
	PlanSteps int `json:"planSteps,omitempty"`

	lastRun trail.ID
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
// newest first, agents and models costliest first.
func CostsOf(runs []Summary, agent string) Costs {
	total, byRun, byAgent, byModel, byDay := totals{}, totals{}, totals{}, totals{}, totals{}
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
	costliest := func(a, b Spending) int {
		return cmp.Or(cmp.Compare(b.KnownCost, a.KnownCost), cmp.Compare(a.Key, b.Key))
	}
	return Costs{
		Total:   cmp.Or(total["total"], Spending{Key: "total"}).rounded(),
		ByRun:   byRun.sorted(func(a, b Spending) int { return trail.ID(b.Key).Compare(trail.ID(a.Key)) }),
		ByAgent: byAgent.sorted(costliest), ByModel: byModel.sorted(costliest),
		ByDay: byDay.sorted(func(a, b Spending) int { return cmp.Compare(b.Key, a.Key) }),
	}
}

// usedModel is false for a step that was kept from an earlier run, where it counts.
func (s StepSummary) usedModel() bool {
	return s.From == "" && (s.Model != "" || s.Usage.InputTokens > 0)
}

// totals is spending by key.
type totals map[string]Spending

func (t totals) add(key string, run trail.ID, usage Usage) {
	s := t[key]
	if s.lastRun != run {
		s.Runs++
	}
	s.Key, s.lastRun, s.Steps = key, run, s.Steps+1
	s.InputTokens, s.OutputTokens = s.InputTokens+usage.InputTokens, s.OutputTokens+usage.OutputTokens
	switch {
	case usage.Plan:
		s.PlanSteps++
	case usage.Cost == nil:
		s.UnknownSteps++
	default:
		s.KnownCost += *usage.Cost
	}
	t[key] = s
}

func (t totals) sorted(order func(a, b Spending) int) []Spending {
	list := make([]Spending, 0, len(t))
	for _, s := range t {
		list = append(list, s.rounded())
	}
	slices.SortFunc(list, order)
	return list
}

// rounded cuts the sum to the precision of a trailer, and fills in the cost.
func (s Spending) rounded() Spending {
	s.KnownCost = math.Round(s.KnownCost*1e6) / 1e6
	s.Plan = s.PlanSteps > 0 && s.PlanSteps == s.Steps
	if s.UnknownSteps == 0 && !s.Plan {
		s.Cost = new(s.KnownCost)
	}
	return s
}
