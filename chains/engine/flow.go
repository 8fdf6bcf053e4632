package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// flow walks a chain's entries in order, carrying their outputs forward. An
// entry that already has its commit only gives its output again.
type flow struct {
	*Execution
	previous output
	outputs  map[string]output
}

// output is what an entry produced.
type output struct {
	// text is what {previous} and {outputs.x} give: for file-only, a pointer.
	text string
	// values are what conditions and fan-outs read: one for each member.
	values []string
	// file is where the whole text lies, from the repository's root.
	file string
	// aliases are the variables that hold the same answers.
	aliases []string
}

// pointerWords stand before the path in a file-only output.
const pointerWords = " left its output in "

// run walks the whole chain.
func (f *flow) run(ctx context.Context) error {
	if err := f.tryVerify(ctx); err != nil {
		return f.obstruct(ctx, "1", err)
	}
	_, err := f.entries(ctx, "", f.Trail.Chain.Entries, nil)
	return err
}

// entries runs a list of entries. Inside a loop, it stops and reports true as
// soon as until holds.
func (f *flow) entries(ctx context.Context, within chains.Position, entries []chains.Entry, until *chains.Condition) (bool, error) {
	for position, entry := range chains.Walk(within, entries) {
		ran, err := f.entry(ctx, position, entry, within == "" && entry == &entries[len(entries)-1])
		met := false
		if err == nil && until != nil && ran && produces(entry, until.Output) {
			met, err = f.holds(until, true)
		}
		if err != nil {
			return false, f.obstruct(ctx, position, err)
		}
		if met {
			return true, nil
		}
	}
	return false, nil
}

func (f *flow) entry(ctx context.Context, position chains.Position, entry *chains.Entry, last bool) (ran bool, err error) {
	if entry.When != nil {
		if wanted, err := f.holds(entry.When, false); err != nil {
			return false, err
		} else if !wanted {
			return false, f.skip(position, entry, last)
		}
	}
	switch {
	case entry.Step != nil:
		err = f.single(ctx, position, entry.Step, last)
	case entry.Group != nil:
		err = f.group(ctx, position, entry.Group, last)
	case entry.FanOut != nil:
		err = f.fanOut(ctx, position, entry.FanOut, last)
	default:
		err = f.loop(ctx, position, entry.Loop)
	}
	return true, err
}

// assign prepares a step to start from the run's tip.
func (f *flow) assign(position chains.Position, step *chains.Step) assignment {
	return assignment{position: position, step: step, base: f.Trail.Tip(), depth: f.top, flow: f}
}

func (f *flow) single(ctx context.Context, position chains.Position, step *chains.Step, last bool) error {
	a := f.assign(position, step)
	a.advance, a.last = true, last
	done, err := f.perform(ctx, a)
	if err == nil && !done.InTip {
		// It finished in an attempt that could not move the tip.
		if done.Commit.Parents[0] != a.base.Hash {
			return fmt.Errorf("%s was moved while %s ran; move it back to %s and resume", f.Trail.ID.Ref(), done.ID, done.Commit.Parents[0])
		}
		err = f.Trail.Advance(done)
	}
	if err == nil {
		f.previous, err = f.collect(step, done)
	}
	return err
}

// collect reads a finished step's output, and gives it its name.
func (f *flow) collect(step *chains.Step, done trail.Step) (output, error) {
	text, err := f.Trail.StepText(done, trail.OutputFile)
	out := output{text: text, values: []string{text}, file: f.Trail.ID.StepFile(done.ID, trail.OutputFile), aliases: []string{"outputs." + step.As}}
	if step.OutputMode == chains.FileOnly {
		if name := f.handoffOf(step); name != "" && f.writers(name) == 1 && slices.ContainsFunc(done.Wrote, func(h trail.Handoff) bool { return h.Name == name }) {
			out.file = f.Trail.ID.Dir() + "/" + name
		}
		out.text = fmt.Sprintf("%s%s%s (%d bytes).", done.ID, pointerWords, out.file, len(text))
	}
	f.name(step.As, out)
	return out, err
}

// writers counts the steps that may write a handoff, each fan-out as two. Only
// with one writer is the handoff sure to stay that step's output.
func (f *flow) writers(handoff string) (count int) {
	for _, slot := range f.Trail.Chain.Slots() {
		if f.handoffOf(slot.Step) != handoff {
			continue
		}
		if count++; slot.Many {
			count++
		}
	}
	return count
}

func (f *flow) name(as string, out output) {
	if as != "" {
		f.outputs[as] = out
	}
}

func (f *flow) loop(ctx context.Context, position chains.Position, loop *chains.Loop) error {
	for round := 1; round <= loop.MaxRounds; round++ {
		met, err := f.entries(ctx, position.In(chains.Round, round), loop.Entries, loop.Until)
		if err == nil && !met && loop.Until != nil {
			// What it tests may come from before the loop, or have been skipped.
			met, err = f.holds(loop.Until, true)
		}
		if err != nil || met {
			return err
		}
	}
	if loop.Until == nil {
		return nil
	}
	return fmt.Errorf("the loop used all %d of its rounds (maxRounds) before %s", loop.MaxRounds, loop.Until)
}

// holds tests a condition on any member of its output, or on every one.
func (f *flow) holds(condition *chains.Condition, every bool) (bool, error) {
	values := f.outputs[condition.Output].values
	if len(values) == 0 {
		values = []string{""}
	}
	for _, value := range values {
		if holds, err := condition.Holds(value); err != nil || holds != every {
			return holds, err
		}
	}
	return every, nil
}

// namesOf lists the outputs that an entry names.
func namesOf(entry *chains.Entry) (names []string) {
	switch {
	case entry.Step != nil:
		names = []string{entry.Step.As}
	case entry.Group != nil:
		names = []string{entry.Group.As}
		for _, step := range entry.Group.Steps {
			names = append(names, step.As)
		}
	case entry.FanOut != nil:
		names = []string{entry.FanOut.As, entry.FanOut.Collect}
	default:
		for i := range entry.Loop.Entries {
			names = append(names, namesOf(&entry.Loop.Entries[i])...)
		}
	}
	return names
}

func produces(entry *chains.Entry, name string) bool { return slices.Contains(namesOf(entry), name) }

// skip puts on the record that an entry's condition did not hold.
func (f *flow) skip(position chains.Position, entry *chains.Entry, last bool) error {
	for _, name := range namesOf(entry) {
		f.name(name, output{})
	}
	step := trail.Step{ID: position.ID(), Status: trail.Skipped}
	if entry.Step != nil {
		step.ID, step.Agent = position.Step(entry.Step.Name()), entry.Step.Name()
	}
	if known, _ := f.Trail.Step(step.ID); known.InTip {
		return nil
	}
	title := "Skipped: it runs when " + entry.When.String()
	step, err := f.Trail.Commit(f.onTip(trail.Work{Step: step, Title: title, Last: last}))
	if err == nil {
		err = f.Trail.Advance(step)
	}
	f.board.post(Event{Kind: StepEnded, Step: trail.Activity{ID: step.ID, Agent: step.Agent, Title: title}, Status: trail.Skipped})
	return err
}

func (f *flow) onTip(work trail.Work) trail.Work {
	f.Repo.AwaitPruning()
	tip := f.Trail.Tip()
	work.Before, work.Parents = tip.Tree, []gitops.Hash{tip.Hash}
	return work
}

// obstruct records why an entry cannot go on, unless a step already has.
func (f *flow) obstruct(ctx context.Context, position chains.Position, cause error) error {
	if _, recorded := errors.AsType[halted](cause); recorded {
		return cause
	}
	step := trail.Step{ID: position.ID()}
	step.Status, step.Error = outcome(ctx, cause)
	step.Error = f.Models.Mask(step.Error)
	step, err := f.Trail.Commit(f.onTip(trail.Work{Step: step, Title: trail.Title(step.Error), Files: map[string]string{trail.ErrorFile: step.Error}}))
	if err == nil {
		err = f.Trail.Keep(step)
	}
	if err != nil {
		return cause
	}
	return halted{step}
}
