package trail_test

import (
	"fmt"
	"strings"
	"testing"

	"gitbaton/chains/trail"
	"gitbaton/chains/trailtest"
	"gitbaton/gitops"
	"gitbaton/gitops/gittest"
)

func TestALineIsReadFromItsCommits(t *testing.T) {
	c := trailtest.In(t, gittest.New(t, trailtest.Edit{"base": "1"}))
	first := c.Run("main", trailtest.Edit{"a": "1"}, trailtest.Edit{"dropped": "1"})
	redone := c.Redo(first, 1, trailtest.Edit{"b": "1"})
	id := c.Continue(redone, trailtest.Edit{"c": "1"}).ID
	c.Git("update-ref", "-d", string(first.ID.Ref()))
	c.Git("update-ref", "-d", string(redone.ID.Ref()))
	run, err := c.Runs.Reload(t.Context(), id)
	c.OK(err)
	changed := func(before, after gitops.Hash, err error) string {
		c.OK(err)
		return strings.Join(strings.Fields(c.Git("diff", "--no-renames", "--name-status", before.String(), after.String())), " ")
	}

	c.Is("the formats", fmt.Sprint(first.Format, run.Format), "1 2")
	c.Is("the line's change", changed(run.Change()), "A a A b A c")
	c.Is("the run's change", changed(run.OwnChange()), "A c")
	c.Is("the folders", c.Git("ls-tree", "--name-only", string(id.Ref())+":"+trail.RunsDir), string(id))
	var owners []trail.ID
	for _, step := range run.Inherited() {
		owners = append(owners, trail.RunOf(step.Commit))
		task, err := run.StepText(step, trail.TaskFile)
		c.OK(err)
		c.Is("an inherited task", task, "Task of "+string(step.ID))
	}
	c.Is("the inherited steps", fmt.Sprint(owners), fmt.Sprint([]trail.ID{first.ID, redone.ID}))

	for landed, want := range map[trail.ID]string{"": "3: A a A b A c", first.ID: "2: A b A c D dropped", redone.ID: "1: A c"} {
		rest, err := run.Unlanded(func(id trail.ID) bool { return id == landed })
		c.OK(err)
		code, err := run.Code(run.Tip().Tree)
		c.Is("what is left after "+string(landed), fmt.Sprint(len(rest.Runs), ": ", changed(rest.Code, code, err)), want)
	}
}
