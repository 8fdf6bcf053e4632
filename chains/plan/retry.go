package plan

import (
	"fmt"

	"gitbaton/chains/trail"
)

// warnOfMissing says so if the run starts another chain on a result that lacks items, which that chain cannot retry.
func (p *Plan) warnOfMissing() error {
	if p.Line == nil || p.inherits() {
		return nil
	}
	missing, err := trail.MissingFrom(p.Line.Run.Line())
	if len(missing) > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("this starts from a result that lacks the work on %s; `git baton continue %s` tries that again",
			trail.ShortList(trail.ItemsOf(missing)), p.Line.Run.ID.Short()))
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
