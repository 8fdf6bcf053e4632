package commitmsg

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// OverallFile is in the folder of a step that described all the work up to it.
const OverallFile = "overall.md"

// part is the change of one step.
type part struct {
	Message
	overall Message
	step    trail.Step
	paths   []string
	// itemIn is its run, if the step is an item of a fan-out over paths.
	itemIn *trail.Run
}

// OfRun describes the whole change of a run, with that of the runs it goes on from.
func OfRun(run *trail.Run) (Message, error) { return Of(run.Line(), nil) }

// Of describes the change of the last runs of a line, given oldest first. With
// only, it leaves out the steps that changed none of those files.
func Of(runs []*trail.Run, only []string) (Message, error) {
	work, err := Read(runs)
	if err != nil {
		return Message{}, err
	}
	return work.Describe(only)
}

// Work is the changes of the last runs of a line, read once for any number of messages.
type Work struct {
	runs    []*trail.Run
	style   Style
	parts   []part
	missing []trail.Missing
}

// Read reads the changes of runs, given oldest first.
func Read(runs []*trail.Run) (work Work, err error) {
	work = Work{runs: runs, style: StyleOf(runs[0])}
	if work.parts, err = partsOf(runs, work.style); err != nil {
		return work, err
	}
	work.missing, err = trail.MissingFrom(runs)
	return work, err
}

// Describe is [Of]. A message for all of a change that lacks items says so.
func (w Work) Describe(only []string) (Message, error) {
	message, err := w.describe(only)
	if only == nil && len(w.missing) > 0 {
		message = message.without(w.missing)
	}
	return message, err
}

func (w Work) describe(only []string) (Message, error) {
	runs, style, parts := w.runs, w.style, slices.Clone(w.parts)
	if only != nil {
		wanted := map[string]bool{}
		for _, name := range only {
			wanted[name] = true
		}
		parts = slices.DeleteFunc(parts, func(p part) bool {
			return !slices.ContainsFunc(p.paths, func(name string) bool { return wanted[name] })
		})
	} else if runs[0].Parent == nil { // or an overall message would tell of what has landed before
		parts = sinceOverall(parts)
	}
	if len(parts) == 0 {
		return withoutAgents(runs, style)
	}
	parts = w.foldItems(parts)
	return join(parts), nil
}

// withoutAgents describes runs in which no agent changed code. What they were
// asked for may not have been done, so the subject does not claim it.
func withoutAgents(runs []*trail.Run, style Style) (Message, error) {
	var parts []part
	for _, run := range runs {
		for _, step := range run.Steps() {
			if !step.InTip || !step.IsCommand() {
				continue
			}
			paths, err := changedBy(run, step)
			if err != nil {
				return Message{}, err
			}
			if len(paths) > 0 {
				parts = append(parts, part{Message: style.Message(Change{Title: "Run " + step.Title(), Paths: paths}), step: step})
			}
		}
	}
	if len(parts) > 0 {
		return join(parts), nil
	}
	last := runs[len(runs)-1]
	return style.Message(Change{Title: shorten("Record the " + last.Name + " run: " + last.Title())}), nil
}

// changedBy lists the code that a step changed.
func changedBy(run *trail.Run, step trail.Step) ([]string, error) {
	before, err := run.Repo.ReadCommit(step.Commit.Parents[0])
	if err != nil {
		return nil, err
	}
	return CodeChanged(run.Repo, before.Tree, step.Commit.Tree)
}

// Earlier returns the messages of the changes that a run's next step builds on.
func Earlier(run *trail.Run, style Style) (messages []Message, err error) {
	parts, err := partsOf(run.Line(), style)
	for _, p := range sinceOverall(parts) {
		messages = append(messages, p.Message)
	}
	return messages, err
}

// sinceOverall puts the last overall message in place of the parts that it covers.
func sinceOverall(parts []part) []part {
	for i, p := range slices.Backward(parts) {
		if p.overall.Subject != "" {
			return append([]part{{Message: p.overall}}, parts[i+1:]...)
		}
	}
	return parts
}

// partsOf lists the changes that agents made. Those of children are their parent's.
func partsOf(runs []*trail.Run, style Style) (parts []part, err error) {
	for _, run := range runs {
		for _, step := range run.Steps() {
			if !step.InTip || step.Agent == "" || step.IsCommand() || step.Auxiliary() {
				continue
			}
			p, err := partOf(run, step, style)
			if err != nil {
				return nil, fmt.Errorf("describe step %s: %w", step.ID, err)
			}
			if len(p.paths) > 0 {
				parts = append(parts, p)
			}
		}
	}
	return parts, nil
}

func partOf(run *trail.Run, step trail.Step, style Style) (part, error) {
	paths, err := changedBy(run, step)
	p := part{step: step, paths: paths}
	if run.Chain.IsPathItem(step.ID.Position()) {
		p.itemIn = run
	}
	if len(paths) == 0 {
		return p, err
	}
	if text := step.Description(); text != "" {
		// A fetched commit can hold anything.
		p.Message = parse(text, TaskOf(run))
		overall, err := run.StepText(step, OverallFile)
		p.overall = parse(overall, TaskOf(run))
		return p, err
	}
	// The run is from before steps described their changes.
	answer, err := run.StepText(step, trail.OutputFile)
	p.Message = style.Message(Change{Answer: answer, Title: TitleOf(run, step.ID, step.Title()), Task: TaskOf(run), Paths: p.paths})
	return p, err
}

// CodeChanged lists the files that differ between two trees, other than handoffs and memory.
func CodeChanged(repo *gitops.Repo, before, after gitops.Hash) ([]string, error) {
	changes, err := repo.Changes(before, after)
	return slices.DeleteFunc(list.Paths(changes), func(name string) bool { return !trail.IsCode(name) }), err
}

// TaskOf returns all that the user has asked of a run.
func TaskOf(run *trail.Run) string {
	task := run.Task
	for _, parent := range run.Ancestors() {
		task += "\n" + parent.Text
	}
	return task
}

var phase = source.Pattern(`^\[[^\]]*\] `)

// TitleOf says what a step was asked for. A saved chain's steps have titles such
// as "Implement the plan", so the run's own says more, except in a group.
func TitleOf(run *trail.Run, id chains.StepID, title string) string {
	title = phase().ReplaceAllString(title, "")
	if run.Chain.Saved && id.Position().Depth() == 0 {
		return cmp.Or(run.Title(), title)
	}
	return title
}

// join makes one message of several. The weightiest gives the subject, shared
// with the steps that worked beside it, and the rest are listed.
func join(parts []part) Message {
	lead := slices.MinFunc(parts, func(a, b part) int { return rank(a.Subject) - rank(b.Subject) })
	group := lead.step.ID.Position().Parent()
	var beside, items []string
	seen := map[Message]bool{lead.Message: true}
	for _, p := range parts {
		if seen[p.Message] {
			continue
		}
		seen[p.Message] = true
		items = append(items, p.item())
		if p.step.ID.Position().Depth() > 0 && p.step.ID.Position().Parent() == group && p.Subject != lead.Subject {
			beside = append(beside, uncapitalized(conventional().ReplaceAllString(p.Subject, "")))
		}
	}
	if len(beside) == 0 {
		return Message{Subject: lead.Subject, Body: strings.Trim(lead.Body+"\n\n"+strings.Join(items, "\n"), "\n")}
	}
	subject := lead.Subject + "; " + strings.Join(beside, "; ")
	if length(subject) > width {
		subject = fmt.Sprintf("%s, and %d more", lead.Subject, len(beside))
	}
	return Message{Subject: subject, Body: lead.item() + "\n" + strings.Join(items, "\n")}
}

// item returns the message as an entry of a list.
func (m Message) item() string {
	lines := wrap(m.Subject, "- ", "  ")
	for line := range strings.Lines(m.Body) {
		lines = append(lines, strings.TrimRight("  "+line, " \n"))
	}
	return strings.Join(lines, "\n")
}

// rank orders subjects by what they mean for a release, the weightiest first.
func rank(subject string) int {
	order := []string{"!", "feat", "fix", "perf", "refactor"}
	match := conventional().FindStringSubmatch(subject)
	if match == nil {
		return 1
	}
	if at := slices.Index(order, cmp.Or(match[3], match[1])); at >= 0 {
		return at
	}
	return len(order)
}

// OfPart returns the message for some files of the change, which must not read
// as that of the whole. taken and left name the files within and outside it.
func (m Message) OfPart(taken, left string) Message {
	note := fmt.Sprintf("This is only the part in %s. The changes to %s are left out.", taken, left)
	return m.inert("").noted(" (in part)", note)
}
