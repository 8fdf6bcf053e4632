package plan

import (
	"fmt"

	"gitbaton/chains/trail"
)

// warnOfMissing says what the items that a parent set aside mean for the run.
func (p *Plan) warnOfMissing() error {
	if p.Line == nil {
		return nil
	}
	if fanOut := (trail.Record{Parent: &p.Line.Parent, Chain: p.Chain}).RepeatedFanOut(); fanOut != "" {
		p.Warnings = append(p.Warnings, fmt.Sprintf("if the retry finishes an item, step %s does all its items again, since they may depend on that work", fanOut))
	}
	if p.inherits() {
		return nil
	}
	missing, err := p.Line.Run.LacksForNewChain()
	if len(missing) > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("this starts from a result that lacks the work on %s, and so ends as incomplete; `git baton continue %s` tries that again",
			trail.ShortList(trail.ItemsOf(missing)), trail.ToRetry(p.Line.Run.ID, missing).Short()))
	}
	return err
}

// Retry returns the request that runs, on parent's result, the members that
// missing lists for the first of its groups to lack any, and then again what
// follows that group. Their agents are told text.
func Retry(parent *trail.Run, missing []trail.Missing, text string) (Request, error) {
	request, err := childOf(parent, trail.Parent{Kind: trail.Retried, Text: text})
	if err != nil {
		return request, err
	}
	group := missing[0].Step.Position().Parent()
	request.Line.Parent.Step, request.Line.Parent.Entries = group.ID(), trail.EntryOf(group)-1
	return request, nil
}
