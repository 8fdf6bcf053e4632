package doctor

import (
	"slices"

	"gitbaton/cmd/app"
)

func (x *exam) definitions(d app.Definitions) {
	const area = "definitions"
	checked := d.Check()
	if checked.Problems.Err() == nil {
		x.ok(area, "the settings, %d agents and %d chains can be read", checked.Agents, len(checked.Chains))
	}
	for _, problem := range checked.Problems {
		level := Problem
		if problem.Warning {
			level = Warning
		}
		x.add(area, level, problem.Error(), "")
	}
	for _, approval := range slices.DeleteFunc(d.Approvals(), d.Settings.Approved) {
		x.add("trust", Warning, "the project asks to "+approval.What, "read what it asks for, then `git baton trust`")
	}
}
