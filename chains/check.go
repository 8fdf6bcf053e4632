package chains

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/gitops/disk"
)

// builtinVariables are what every template may place, besides outputs.
func builtinVariables() []string {
	return []string{"task", "previous", "chain_dir", "branch", "base", "diff", "changed_files", "verify"}
}

// output is a name given by "as" or "collect".
type output struct {
	pos    source.Pos
	joined bool // a group's: its members' texts under headings
}

type checker struct {
	chain      *Chain
	get        func(string) (*agents.Agent, error)
	projectDir string
	problems   source.Problems
	outputs    map[string]output
	// ready holds the outputs that the entry being checked may read.
	ready map[string]bool
}

// Check returns all that can be known to be wrong before a model is called.
// It moves each schema file's content into its step, so that the chain then
// needs no file. get finds an agent by name.
func Check(c *Chain, get func(string) (*agents.Agent, error), projectDir string) source.Problems {
	k := &checker{chain: c, get: get, projectDir: projectDir, outputs: map[string]output{}, ready: map[string]bool{}}
	for entry := range allEntries(c.Entries) {
		entry.outputs(func(name string, out output) {
			if earlier, taken := k.outputs[name]; taken {
				k.problems.Errorf(out.pos, "the output name %q is already used at %s; each must be unique", name, earlier.pos)
			} else {
				k.outputs[name] = out
			}
		})
	}
	k.entries(c.Entries)
	k.handoffs()
	return k.problems
}

// handoffs refuses a handoff whose folder is another handoff, which it would replace.
func (k *checker) handoffs() {
	names, written := map[*Step]string{}, map[string]bool{}
	for step := range k.chain.Steps() {
		if step.Output != nil && *step.Output != "" {
			names[step] = path.Clean(*step.Output)
			written[names[step]] = true
		}
	}
	for step := range k.chain.Steps() {
		for dir := path.Dir(names[step]); dir != "." && dir != "/"; dir = path.Dir(dir) {
			if written[dir] {
				k.problems.Errorf(step.Pos, "the output %q needs a folder %q, which is another step's output; rename one", names[step], dir)
			}
		}
	}
}

// outputs visits the names that the entry itself gives.
func (e *Entry) outputs(visit func(name string, out output)) {
	for _, step := range e.steps() {
		if step.As != "" {
			visit(step.As, output{pos: step.Pos})
		}
	}
	if g := e.options(); g != nil && g.As != "" {
		visit(g.As, output{pos: e.Pos, joined: true})
	}
	if e.FanOut != nil && e.FanOut.Collect != "" {
		visit(e.FanOut.Collect, output{pos: e.Pos})
	}
}

func (k *checker) entries(entries []Entry) {
	for i := range entries {
		entry := &entries[i]
		if entry.When != nil {
			k.reference(entry.Pos, entry.When.Output, `"when"`)
		}
		if entry.Loop != nil {
			k.loop(entry)
		}
		if f := entry.FanOut; f != nil {
			k.fanOut(entry.Pos, f)
		}
		k.onFailure(entry)
		if entry.Pick() != MergeAll && entry.options().FailFast {
			k.problems.Errorf(entry.Pos, "failFast would end the members that pick is to choose from; remove one of the two")
		}
		for _, step := range entry.steps() {
			k.step(step, entry.FanOut)
			k.repair(step, entry)
		}
		entry.outputs(func(name string, _ output) { k.ready[name] = true })
	}
}

// loop lets each entry read any other's output, which is the last round's.
func (k *checker) loop(entry *Entry) {
	until, inside := entry.Loop.Until, false
	for inner := range allEntries(entry.Loop.Entries) {
		inner.outputs(func(name string, _ output) {
			k.ready[name] = true
			inside = inside || until != nil && name == until.Output
		})
	}
	if until != nil && !inside {
		k.problems.Errorf(entry.Pos, `"until" tests the output %q, which no step of the loop names with "as"%s`, until.Output, source.HintKey(until.Output, k.outputs))
	}
	k.entries(entry.Loop.Entries)
}

func (k *checker) fanOut(pos source.Pos, f *FanOut) {
	if f.From.Output != "" {
		k.reference(pos, f.From.Output, `"expand"`)
	}
	if f.List != nil {
		_, err := f.Items("")
		k.problems.Add(pos, err)
	}
	if f.Paths != nil && f.Step.Cwd != "" {
		k.problems.Errorf(f.Step.Pos, `"cwd" cannot go with "paths", which are from the repository's root; start a command with "cd {dir} &&" instead`)
	}
	if f.Sample > 0 && f.Pick != MergeAll {
		k.problems.Errorf(pos, `"sample" cannot go with "pick", which keeps only one item`)
	}
	if k.outputs[f.From.Output].joined {
		k.problems.Errorf(pos, `"expand" needs one list, and %q names a whole group; name one member, or use a fan-out's "collect"`, f.From.Output)
	}
	if f.Step.As != "" {
		k.problems.Errorf(f.Step.Pos, `"as" cannot name a step that runs for each item; use "collect": {"as": %q}`, f.Step.As)
	}
	if f.Step.Count > 1 {
		k.problems.Errorf(f.Step.Pos, `"count" cannot repeat a step that runs for each item`)
	}
}

// reference checks that who, at pos, can read the output.
func (k *checker) reference(pos source.Pos, name, who string) {
	if out, exists := k.outputs[name]; !exists {
		k.problems.Errorf(pos, `%s reads the unknown output %q: no step names it with "as"%s`, who, name, source.HintKey(name, k.outputs))
	} else if !k.ready[name] {
		k.problems.Errorf(pos, "%s reads the output %q before its step, at %s, has run", who, name, out.pos)
	}
}

func (k *checker) step(step *Step, f *FanOut) {
	if step.Agent != "" {
		_, err := k.get(step.Agent)
		k.problems.Add(step.Pos, err)
	}
	if step.As != "" && step.Count > 1 {
		k.problems.Errorf(step.Pos, `"as" cannot name %d copies of a step; put it on the group`, step.Count)
	}
	isVariable := func(name string) bool {
		return f != nil && f.names(name) || strings.HasPrefix(name, outputsPrefix) || slices.Contains(builtinVariables(), name)
	}
	for _, name := range step.variables() {
		if output, ok := strings.CutPrefix(name, outputsPrefix); ok && (f == nil || !f.names(name)) {
			k.reference(step.Pos, output, "{"+name+"}")
		} else if output, ok := strings.CutPrefix(name, "output."); ok && !isVariable(name) && k.ready[output] {
			k.problems.Warnf(step.Pos, "{%s} stays as it is; did you mean {outputs.%s}?", name, output)
		}
	}
	for _, command := range step.commands() {
		_, err := ExpandShell(command, func(name string) (string, bool) { return "0", isVariable(name) })
		k.problems.Add(step.Pos, err)
	}
	if step.SchemaFile != "" {
		k.problems.Add(step.Pos, k.inlineSchema(step))
	}
	// A builtin's own schemas are known to be sound, and compiling one that no answer needs is slow.
	ours := k.chain.Scope == agents.Builtin && step.OutputSchema != nil
	if agent, err := k.get(step.Agent); err == nil {
		step.TakeAnswerForm(agent)
	}
	if step.OutputSchema != nil && !ours {
		if _, err := compileSchema(step.OutputSchema); err != nil {
			k.problems.Errorf(step.Pos, "outputSchema is not a valid JSON Schema: %v", err)
		}
	}
}

// TakeAnswerForm gives a step its agent's outputSchema and outputMode, unless it has its own.
func (s *Step) TakeAnswerForm(agent *agents.Agent) {
	if s.OutputSchema == nil {
		s.OutputSchema = agent.OutputSchema
	}
	s.OutputMode = cmp.Or(s.OutputMode, OutputMode(agent.OutputMode))
}

func (k *checker) repair(step *Step, entry *Entry) {
	switch {
	case step.Repair == "" && step.MaxRepairs > 0:
		k.problems.Errorf(step.Pos, "maxRepairs needs the agent that repairs, as in repair=worker")
	case step.Repair == "":
	case entry.Step == nil:
		k.problems.Errorf(step.Pos, "repair cannot be on a step that runs beside others; put it on a step after the group")
	case step.Sh != "" || step.OutputSchema != nil:
		k.problems.Errorf(step.Pos, `repair follows a line "Verdict: not ready", which neither a command nor an answer in JSON gives`)
	default:
		_, err := k.get(step.Repair)
		k.problems.Add(step.Pos, err)
	}
}

// inlineSchema looks for the file beside the chain's, then in the project.
func (k *checker) inlineSchema(step *Step) error {
	name := step.SchemaFile
	if !filepath.IsAbs(name) {
		name = filepath.Join(k.chain.dir, step.SchemaFile)
		if !disk.Exists(name) {
			name = filepath.Join(k.projectDir, step.SchemaFile)
		}
	}
	file := settings.Path{Abs: name}
	if k.chain.confined {
		file.Project = k.projectDir
	}
	text, err := file.Read()
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("outputSchema: there is no file %q beside the chain or in the repository's root", step.SchemaFile)
	} else if err != nil {
		return errors.New("outputSchema: " + err.Error()) // unwrapped, to be told at the step's line
	}
	doc, err := source.ParseJSON(step.SchemaFile, text)
	if err != nil {
		return err
	}
	schema := value{json: &doc.Root}
	if schema.kind() != '{' || strings.TrimSpace(text) == "" {
		return fmt.Errorf("outputSchema: %s must hold a JSON object", step.SchemaFile)
	}
	step.OutputSchema, step.SchemaFile = schema.raw(), ""
	return nil
}
