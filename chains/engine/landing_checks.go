package engine

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

// landingCheck is commands that must pass in one folder.
type landingCheck struct {
	cwd     string
	scripts []string
	// values fill in the variables that the scripts still have.
	values map[string]string
	// binding is set for --verify. A step's own check may be meant only for the code of its time.
	binding bool
	// perItem is set for one command that names {path} or {dir}.
	perItem bool
	// step is one on which the commands passed, if any has run.
	step trail.Step
	// items, if there are any, are the members of fan-outs whose check it is, and nobody else's.
	items []trail.Step
}

// ChecksOwner returns the newest run of a line that has checks, or nil.
func ChecksOwner(run *trail.Run) *trail.Run {
	for _, run := range slices.Backward(run.Line()) {
		if step.HasChecks(run) {
			return run
		}
	}
	return nil
}

// checkList is a run's checks, each once.
type checkList struct {
	run    *trail.Run
	checks []landingCheck
	// index finds a check by what it runs.
	index map[string]int
	// unrepeatable are the commands that place what only the clone that ran their step knows.
	unrepeatable []string
}

func checksOf(ctx context.Context, run *trail.Run) (*checkList, error) {
	l := &checkList{run: run, index: map[string]int{}}
	for _, slot := range run.Chain.Slots() {
		if err := l.addSlot(ctx, slot); err != nil {
			return nil, fmt.Errorf("read the checks of %s: %w", slot.ID, err)
		}
	}
	return l, nil
}

// add lists a check. One that is listed already then counts wherever either would.
func (l *checkList) add(check landingCheck) {
	key := fmt.Sprintf("%q %q %q", path.Clean(check.cwd), check.scripts, check.values)
	at, listed := l.index[key]
	if !listed {
		l.index[key], l.checks = len(l.checks), append(l.checks, check)
		return
	}
	known := &l.checks[at]
	known.binding = known.binding || check.binding
	if known.items != nil && check.items != nil {
		known.items = append(known.items, check.items...)
	} else {
		known.items = nil
	}
}

func (l *checkList) addSlot(ctx context.Context, slot chains.Slot) error {
	commands := slot.Step.Verify
	if trail.IsCheck(slot.Step) {
		commands = append([]string{slot.Step.Sh}, commands...)
	}
	if len(commands) == 0 {
		return nil
	}
	steps := stepsOf(l.run, slot)
	if len(steps) == 0 && wasSkipped(l.run, slot) {
		return nil
	}
	var fixed, recorded []string
	for _, command := range commands {
		variables := chains.Variables(command)
		placesOutput := slices.ContainsFunc(variables, chains.IsOutputVariable)
		switch isItemCheck := step.IsItemCheck(l.run.Chain, command); {
		case isItemCheck && placesOutput:
			if err := l.addRecorded(landingCheck{scripts: []string{command}, perItem: true}, false, steps); err != nil {
				return err
			}
		case isItemCheck:
			l.add(landingCheck{scripts: []string{command}, perItem: true})
		case placesOutput || slot.Many && slices.ContainsFunc(variables, func(name string) bool { return name != "verify" }):
			recorded = append(recorded, command)
		default:
			fixed = append(fixed, command)
		}
	}
	if err := l.addFixed(ctx, &chains.Step{Cwd: slot.Step.Cwd, Verify: fixed}, steps); err != nil {
		return err
	}
	return l.addRecorded(landingCheck{cwd: slot.Step.Cwd, scripts: recorded}, slot.Many, steps)
}

// addFixed adds the verify commands of declared, whose variables are the same throughout the run.
func (l *checkList) addFixed(ctx context.Context, declared *chains.Step, steps []trail.Step) error {
	run := l.run
	scripts, err := (&step.Runner{Run: run}).Scripts(ctx, step.Spec{Step: declared, Base: run.Tip(), Outputs: &step.Outputs{}})
	if err != nil || len(scripts) == 0 {
		return err
	}
	// What the user typed runs the same, and reads better in progress and approvals.
	if at := slices.Index(declared.Verify, plan.RunVerify); at >= 0 {
		typed, err := run.Repo.ReadFile(run.Start.Tree, run.ID.InputFile("verify"))
		if err != nil {
			return fmt.Errorf("read the run's --verify: %w", err)
		}
		scripts[at] = string(typed)
	}
	check := landingCheck{cwd: declared.Cwd, scripts: scripts, binding: slices.Contains(chains.Variables(strings.Join(declared.Verify, "\n")), "verify")}
	if len(steps) > 0 {
		check.step = steps[len(steps)-1]
	}
	l.add(check)
	return nil
}

// addRecorded adds a check once for each of steps, with the variables that it had there.
func (l *checkList) addRecorded(check landingCheck, areItems bool, steps []trail.Step) (err error) {
	if len(check.scripts) == 0 {
		return nil
	}
	for _, done := range steps {
		if check.values, err = step.CheckValues(l.run, done); err != nil {
			return err
		}
		if check.values == nil {
			l.unrepeatable = append(l.unrepeatable, check.scripts...)
		}
		if check.perItem { // it is given each path that lands
			maps.DeleteFunc(check.values, func(name, _ string) bool { return name == chains.PathVariable || name == chains.DirVariable })
		}
		check.step = done
		if areItems {
			check.items = []trail.Step{done}
		}
		l.add(check)
	}
	return nil
}

// stepsOf returns the steps of a slot whose work the run's result holds.
func stepsOf(run *trail.Run, slot chains.Slot) []trail.Step {
	return slices.DeleteFunc(run.Done(), func(done trail.Step) bool {
		declared, _ := run.Chain.At(done.ID.Position())
		return declared != slot.Step || done.Status == trail.Skipped || done.Auxiliary() || done.ByUser() || done.IsFix()
	})
}

// wasSkipped reports whether a condition kept a slot, or an entry that holds it, from running.
func wasSkipped(run *trail.Run, slot chains.Slot) bool {
	for id := slot.ID; id != ""; id = id.Position().Parent().ID() {
		if done, _ := run.Step(id); done.Status == trail.Skipped {
			return true
		}
	}
	return false
}
