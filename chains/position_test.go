package chains

import (
	"slices"
	"testing"
)

func TestStepsSortAsTheChainRuns(t *testing.T) {
	want := []StepID{"1.c1-a", "1.c2-a", "1-lead", "2.1-a", "2.2-a", "2.10-a", "2.m1-resolver", "2", "2.u1-user",
		"3.r1.1-a", "3.r2.1-a", "3", "4-reviewer", "4.r1.1-worker", "4.r1.2-reviewer", "4.u1-user", "5.f1-worker", "5-sh", "10-a"}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, StepID.Compare); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestEverySlotIsWhereTheChainHasIt(t *testing.T) {
	group := &Group{Steps: []Step{{Agent: "b", Count: 2}, {Agent: "c"}}}
	chain := &Chain{Entries: []Entry{
		{Step: &Step{Agent: "a"}},
		{Loop: &Loop{MaxRounds: 2, Entries: []Entry{{Group: group}}}},
		{FanOut: &FanOut{Step: Step{Agent: "d"}, MaxItems: 3}},
	}}
	var ids []StepID
	for _, slot := range chain.Slots() {
		ids = append(ids, slot.ID)
		if step, known := chain.At(slot.ID.Position()); !known || step != slot.Step {
			t.Errorf("%s is %v there", slot.ID, step)
		}
	}
	if want := []StepID{"1-a", "2.r1.1.1-b", "2.r1.1.2-b", "2.r1.1.3-c", "3.1-d"}; !slices.Equal(ids, want) {
		t.Errorf("the slots are %q", ids)
	}
	for position, want := range map[Position]bool{"1.c4": true, "2.r2.1.m1": true, "3.3": true, "3.4": false, "2.r3.1": false, "2.r1.1.c1": false, "4": false, "x": false} {
		if _, known := chain.At(position); known != want {
			t.Errorf("%s: known is %v", position, known)
		}
	}
}

func TestRepairsAreWhereTheirReviewIs(t *testing.T) {
	chain := &Chain{Entries: []Entry{
		{Step: &Step{Agent: "worker", Task: "build", Model: "m", As: "built"}},
		{Step: &Step{Agent: "reviewer", Repair: "worker"}},
	}}
	if repair, known := chain.At("2.r2.1"); !known || repair.Agent != "worker" || repair.Model != "m" || repair.As != "" {
		t.Errorf("the repair is %+v", repair)
	}
	if again, known := chain.At("2.r2.2"); !known || again != chain.Entries[1].Step {
		t.Errorf("the second review is %+v", again)
	}
	for _, position := range []Position{"1.r1.1", "2.r3.1", "2.r1.3", "2.r1"} {
		if _, known := chain.At(position); known {
			t.Errorf("%s is known", position)
		}
	}
}
