package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/plan"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

const (
	judgeAgent  = "baton.judge"
	briefOutput = "brief"
)

// judgeRoom is the most bytes of the candidates' texts that the judge's message holds, in equal shares.
const judgeRoom = 96 << 10

// judge has the private judge choose. It works on the code that the members started from.
func (p picker) judge(ctx context.Context, group step.Spec, candidates []Candidate) (trail.Pick, error) {
	run := p.runner.Run
	spec := step.Spec{
		Position: group.Position.In(chains.Merging, 1), Base: group.Base, Depth: group.Depth,
		Step: &chains.Step{
			Agent: judgeAgent, Label: fmt.Sprintf("Choose the best of %d", len(candidates)), OutputSchema: choiceSchema(candidates),
			// A member's model is known to work and to be allowed to see the code.
			Model: candidates[0].Step.Model,
			// A task such as "carry out the plan" cannot be judged without the plan.
			Reads: new(handoffsRead(candidates)),
			// As a variable's value, the candidates' text is not searched for variables.
			Task: "{outputs." + briefOutput + "}",
		},
	}
	done, _ := run.Step(spec.ID())
	if !done.Finished() {
		var err error
		if done, err = p.performJudge(ctx, spec, candidates); err != nil {
			return trail.Pick{}, err
		}
	}
	text, err := run.StepText(done, trail.OutputFile)
	if err != nil {
		return trail.Pick{}, err
	}
	var choice struct {
		Winner float64 // a schema takes 2.0 for an integer
		Reason string
	}
	err = json.Unmarshal([]byte(text), &choice)
	winner := slices.IndexFunc(candidates, func(c Candidate) bool { return float64(c.Number) == choice.Winner })
	if err != nil || winner < 0 {
		return trail.Pick{}, fmt.Errorf("the answer of %s names no member that finished: %s", done.ID, trail.Title(text))
	}
	return trail.Pick{Winner: candidates[winner].Step.ID, By: trail.ByJudge, Reason: strings.TrimSpace(choice.Reason)}, nil
}

func handoffsRead(candidates []Candidate) (names []string) {
	for _, c := range candidates {
		for _, handoff := range c.Step.Read {
			names = append(names, handoff.Name)
		}
	}
	return list.Distinct(names)
}

// choiceSchema has the reason come first, so that the model weighs before it names.
func choiceSchema(candidates []Candidate) json.RawMessage {
	var numbers []string
	for _, c := range candidates {
		numbers = append(numbers, strconv.Itoa(c.Number))
	}
	return fmt.Appendf(nil, `{"type":"object","required":["reason","winner"],"properties":{"reason":{"type":"string","pattern":"\\S"},`+
		`"winner":{"type":"integer","enum":[%s],"description":"The candidate's number"}}}`, strings.Join(numbers, ","))
}

func (p picker) performJudge(ctx context.Context, spec step.Spec, candidates []Candidate) (trail.Step, error) {
	run := p.runner.Run
	agent, err := p.runner.Agents.Get(judgeAgent)
	if err != nil {
		return trail.Step{}, err
	}
	resolved, err := p.runner.Planner.ResolveStep(spec.Step, agent, p.runner.Options)
	if err != nil {
		return trail.Step{}, fmt.Errorf("%s: %w", spec.ID(), err)
	}
	// A task over the limit would lose its middle, and with that whole candidates.
	brief := judgeBrief{run: run, room: min(judgeRoom, plan.TaskLimit(resolved.Models[0].Model)/2), files: gitops.Edits{}}
	task, err := brief.write(candidates)
	if err != nil {
		return trail.Step{}, fmt.Errorf("describe the members to the judge: %w", err)
	}
	spec.Outputs = &step.Outputs{Named: map[string]step.Output{briefOutput: {Text: task}}}
	if len(brief.files) > 0 {
		tree, err := run.Repo.EditTree(spec.Base.Tree, brief.files)
		if err == nil {
			spec.Base, err = run.Checkpoint(trail.Step{ID: spec.ID(), Agent: judgeAgent}, spec.Base, tree)
		}
		if err != nil {
			return trail.Step{}, fmt.Errorf("give the judge the members' diffs: %w", err)
		}
	}
	return p.runner.Perform(ctx, spec)
}

// judgeBrief writes the judge's task. It leaves out the candidates' models, whose names would sway it.
type judgeBrief struct {
	run  *trail.Run
	room int
	// files hold the texts that are too long for the task.
	files gitops.Edits
}

func (b judgeBrief) write(candidates []Candidate) (string, error) {
	type shown struct {
		Number              int
		Task, Answer, Patch string
		Checked             bool
	}
	all, share, sameTask := make([]shown, len(candidates)), b.room/len(candidates), true
	first := ""
	for i, c := range candidates {
		task, err := b.run.StepText(c.Step, trail.TaskFile)
		if err != nil {
			return "", err
		}
		first = cmp.Or(first, task)
		sameTask = sameTask && task == first
		all[i].Number, all[i].Checked = c.Number, len(c.spec.Step.Verify) > 0
		fit := func(name, text string, room int) (fitted string) {
			if err == nil {
				fitted, err = b.fit(path.Join(strconv.Itoa(c.Number), name), text, room)
			}
			return fitted
		}
		all[i].Task = fit("task.md", task, share/4)
		all[i].Patch = fit("change.diff", c.Patch, share*3/4)
		all[i].Answer = fit("answer.md", c.Answer, share-len(all[i].Patch))
		if err != nil {
			return "", err
		}
	}
	common := ""
	if sameTask {
		common = all[0].Task
		for i := range all {
			all[i].Task = ""
		}
	}
	return prompt("judge.md", struct {
		Task       string
		Candidates []shown
	}{common, all}), nil
}

// fit returns as much of a candidate's text as there is room for, and puts the whole of a longer one in a file.
func (b judgeBrief) fit(name, text string, room int) (string, error) {
	// No candidate can end its own part and pose as another.
	shown := strings.ReplaceAll(text, "</candidate", `<\/candidate`)
	if len(shown) <= room {
		return shown, nil
	}
	file := path.Join(b.run.ID.Dir(), "candidates", name)
	shown = strings.ToValidUTF8(shown[:max(room, 0)], "")
	return fmt.Sprintf("%s\n[It is cut here; read the whole in %s]", shown, file), b.run.Repo.Put(b.files, file, []byte(text+"\n"))
}
