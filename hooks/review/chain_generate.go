package review

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/hooks/review/diff"
)

//go:embed chain_generate.sh
var generateScript string

// addRegeneration puts a step before the reviewers that runs the generator's commands,
// and blocks unless they write the very files that reviewers are not shown.
func addRegeneration(request *plan.Request, commands []string, c diff.Change) {
	if len(c.Regenerated) == 0 {
		return
	}
	request.Inputs["generated"] = strings.Join(c.Regenerated, "\n")
	script := generateScript + "take_from " + request.Since.String() + "\n"
	for n, command := range commands {
		name := fmt.Sprintf("generate_%d", n+1)
		request.Inputs[name] = command
		script += "generate {" + name + "}\n"
	}
	step := chains.Entry{Step: &chains.Step{Sh: script + "compare\n", Label: "Check the generated files"}}
	request.Chain = request.Chain.Clone()
	afterChecks := 1 + slices.IndexFunc(request.Chain.Entries, func(e chains.Entry) bool { return e.Step != nil && e.Step.As == checksOutput })
	request.Chain.Entries = slices.Insert(request.Chain.Entries, afterChecks, step)
}
