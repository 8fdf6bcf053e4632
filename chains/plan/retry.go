package plan

import (
	"gitbaton/chains/trail"
)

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
