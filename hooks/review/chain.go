package review

import (
	"embed"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/settings"
	"gitbaton/chains"
	"gitbaton/chains/engine"
	"gitbaton/chains/findings"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
	"gitbaton/hooks/review/diff"
	"gitbaton/hooks/store"
)

const diffVariable = "{diff}"

//go:embed prompts
var promptFiles embed.FS

// prompt fills in one of the texts that the gate says to models.
var prompt = agents.Texts(promptFiles)

// reviewChain is the policy's chain, made to read a diff and to answer with findings.
type reviewChain struct {
	chain *chains.Chain
	// models are all that its steps may use.
	models []models.Model
	// identity changes with whatever could change a verdict.
	identity string
	// taskLimit is the longest task that all of its models are sent whole.
	taskLimit int
	// hasAgents is false for a chain of commands.
	hasAgents bool
	// builtin means that it is the gate's own, whose reviewers are chosen for each change.
	builtin bool
	// hasReviewer means that it uses the gate's own reviewer.
	hasReviewer bool
	// systems holds the system prompt of each agent's step.
	systems []string
}

// shapeChain returns the policy's chain with what the gate adds to it: the diff,
// the form of the findings, the checks and the prover.
func shapeChain(e *engine.Engine, policy settings.Hook) (*chains.Chain, error) {
	chain, err := e.Chains().Get(policy.Chain)
	if err != nil {
		return nil, err
	}
	steps := slices.Collect(chain.Steps())
	answering, _ := findings.AnsweringSteps(chain.Entries)
	given := slices.ContainsFunc(steps, readsDiff)
	for _, step := range steps {
		if step.Sh == "" && !given {
			step.Task = prompt("diff.md", nil) + "\n\n" + step.Task
		}
		if policy.Prove && step.Agent == findings.Checker {
			step.Agent = findings.Prover
		}
		if slices.Contains(answering, step) || step.Agent == findings.Reviewer && step.OutputSchema != nil {
			step.OutputSchema = findings.SchemaFor(step.Agent)
		}
	}
	if policy.Prove && !slices.ContainsFunc(answering, func(step *chains.Step) bool { return step.Agent == findings.Prover }) {
		return nil, fmt.Errorf("findings are proved by the checker, and the chain %s has none; end it with a step of %s, or turn prove off",
			policy.Chain, findings.Checker)
	}
	if len(policy.Checks) > 0 && len(answering) > 0 {
		addChecks(chain, len(policy.Checks))
	}
	return chain, nil
}

func loadChain(e *engine.Engine, policy settings.Hook, options trail.Options) (*reviewChain, error) {
	chain, err := shapeChain(e, policy)
	if err != nil {
		return nil, err
	}
	wording, err := promptFiles.ReadFile("prompts/task.md")
	if err != nil {
		return nil, err
	}
	c := &reviewChain{chain: chain, taskLimit: math.MaxInt32, builtin: chain.Scope == agents.Builtin && chain.Name == "review"}
	identity := []string{string(wording), e.Settings.Worktree.Setup, policy.Depth, store.Digest(policy.Risky...), store.Digest(policy.Checks...)}
	identity = append(identity, store.Digest(policy.Generate...))
	for step := range chain.Steps() {
		if step.Sh != "" {
			continue
		}
		agent, err := e.Agents.Get(step.Agent)
		if err != nil {
			return nil, err
		}
		resolved, err := e.Planner.ResolveStep(step, agent, options)
		if err != nil {
			return nil, err
		}
		system, err := e.Agents.Prompt(resolved.Agent, agents.PromptInput{Cwd: step.Cwd})
		if err != nil {
			return nil, err
		}
		c.hasReviewer = c.hasReviewer || step.Agent == findings.Reviewer
		c.hasAgents, c.systems = true, append(c.systems, system.System)
		// The project's folder differs between worktrees, and with each --policy-from.
		identity = append(identity, resolved.Agent.Hash(), strings.ReplaceAll(system.System, e.Settings.Project, ""))
		for _, choice := range resolved.Models {
			identity = append(identity, choice.String(), fmt.Sprint(choice.Thinking))
			c.models = append(c.models, choice.Model)
			c.taskLimit = min(c.taskLimit, plan.TaskLimit(choice.Model))
		}
	}
	c.identity = store.Digest(append(identity, string(chain.JSON()))...)
	return c, nil
}

// knows reports whether all of its agents have a text in their system prompts.
func (c *reviewChain) knows(text string) bool {
	return !slices.ContainsFunc(c.systems, func(system string) bool { return !strings.Contains(system, text) })
}

func readsDiff(step *chains.Step) bool { return strings.Contains(step.Task, diffVariable) }

// room returns how much of a diff fits in one step beside the task. A third of
// the limit is left for the outputs of earlier steps.
func (c *reviewChain) room(task string) int {
	// Reviewers read a part of this size more closely than one that fills their context.
	const comfortable = 120 << 10
	room := comfortable
	for step := range c.chain.Steps() {
		if readsDiff(step) {
			room = min(room, (c.taskLimit*2/3-len(task)-len(step.Task))/strings.Count(step.Task, diffVariable))
		}
	}
	return room
}

// forChange returns the chain that reviews a change of so many parts. Its agents
// are given those parts, which leaves {diff} a plain patch for its commands.
func (c *reviewChain) forChange(policy settings.Hook, change diff.Change, parts int) (*chains.Chain, error) {
	chain := c.chain.Clone()
	if c.builtin {
		labels, err := needless(policy, change)
		if err != nil {
			return nil, err
		}
		dropReviewers(chain, labels)
	}
	if parts == 1 {
		for step := range chain.Steps() {
			step.Task = strings.ReplaceAll(step.Task, diffVariable, "{"+partVariable(1)+"}")
		}
		return chain, nil
	}
	copies := map[string]string{}
	if err := copyPerPart(chain.Entries, parts, copies); err != nil {
		return nil, err
	}
	for step := range chain.Steps() {
		for name, all := range copies {
			step.Task, step.Sh = strings.ReplaceAll(step.Task, name, all), strings.ReplaceAll(step.Sh, name, all)
		}
	}
	return chain, nil
}

// copyPerPart repeats the steps that read the diff, and maps in copies each one's {outputs.NAME} to those
// of its copies. NAME itself goes, so that a condition on it is refused and never tests one part alone.
func copyPerPart(entries []chains.Entry, parts int, copies map[string]string) error {
	for i := range entries {
		entry := &entries[i]
		switch step := entry.Step; {
		case entry.Loop != nil:
			if err := copyPerPart(entry.Loop.Entries, parts, copies); err != nil {
				return err
			}
		case entry.FanOut != nil && readsDiff(&entry.FanOut.Step):
			return fmt.Errorf("the diff is too long for one request, and the fan-out at %s cannot be given it in parts; %s", entry.Pos, diff.TooLargeRemedy)
		case step != nil && findings.Checks(step.Agent): // it needs no more of a diff than the findings name
			step.Task = strings.ReplaceAll(step.Task, diffVariable, prompt("parts.md", "{chain_dir}/inputs/diff"))
		case step != nil && readsDiff(step):
			entry.Step, entry.Group = nil, &chains.Group{GroupOptions: chains.GroupOptions{As: step.As}}
			step.As = ""
			entry.Group.Steps = []chains.Step{*step}
		}
		if entry.Group == nil {
			continue
		}
		var members []chains.Step
		for n := 1; n <= parts; n++ {
			for _, member := range entry.Group.Steps {
				if readsDiff(&member) {
					members = append(members, forPart(member, n, parts, copies))
				} else if n == 1 {
					members = append(members, member)
				}
			}
		}
		entry.Group.Steps = members
	}
	return nil
}

func forPart(step chains.Step, n, of int, copies map[string]string) chains.Step {
	step.Task = strings.ReplaceAll(step.Task, diffVariable, prompt("part.md", struct{ N, Of int }{n, of})+"\n{"+partVariable(n)+"}")
	step.Label = strings.TrimSpace(fmt.Sprintf("%s (part %d of %d)", step.Label, n, of))
	if name := step.As; name != "" {
		step.As = fmt.Sprintf("%s-part-%d", name, n)
		copies["{outputs."+name+"}"] += "{outputs." + step.As + "}"
	}
	return step
}

const partPrefix = "diff_"

func partVariable(n int) string { return partPrefix + strconv.Itoa(n) }
