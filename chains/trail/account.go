package trail

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"gitbaton/chains"
	"gitbaton/gitops"
)

// Account is a run with what each step was given and what it left.
type Account struct {
	Summary
	Base  string        `json:"base"`
	Steps []StepAccount `json:"steps"`
	// Merges are the commits that stand for a whole group or loop.
	Merges  []StepAccount     `json:"merges"`
	Changed []gitops.FileStat `json:"changed"`
}

// StepAccount is a step with the rest of its trailers.
type StepAccount struct {
	StepSummary
	Started   time.Time `json:"started,omitzero"`
	Read      []Version `json:"read,omitempty"`
	Wrote     []Version `json:"wrote,omitempty"`
	Decisions []string  `json:"decisions,omitempty"`
	Unchanged string    `json:"unchanged,omitempty"`
	LeftOut   []string  `json:"leftOut,omitempty"`
	// Changed names the code and memory that it changed.
	Changed []string `json:"changed,omitempty"`
}

// Took returns how long the step ran.
func (s StepSummary) Took() time.Duration { return time.Duration(s.DurationMs) * time.Millisecond }

// Version is one state of a handoff.
type Version struct {
	Name string `json:"name"`
	Blob string `json:"blob"`
	// By is the step that wrote it. A file of the repository has none.
	By   chains.StepID `json:"by,omitempty"`
	Text string        `json:"text,omitempty"`
}

// Inspect finds a run as Find does, together with its liveness.
func (t *Trail) Inspect(ctx context.Context, name string) (*Run, Liveness, error) {
	run, err := t.Find(ctx, name)
	if err != nil || run.Complete() {
		return run, Liveness{}, err
	}
	liveness, err := t.Liveness(run.ID)
	if err != nil {
		return nil, liveness, err
	}
	// It may have gone on, or ended, before its liveness was taken.
	run, err = t.Find(ctx, string(run.ID))
	return run, liveness, err
}

// Account tells the whole run.
func (r *Run) Account(ctx context.Context, liveness Liveness) (Account, error) {
	summary, err := r.Summarize(liveness)
	if err != nil {
		return Account{}, err
	}
	account := Account{Summary: summary, Base: r.Base, Steps: []StepAccount{}, Merges: []StepAccount{}}
	steps := r.Steps()
	writers, starts := writersOf(steps), r.startsOf(steps)
	tell := func(summary StepSummary) StepAccount {
		told := StepAccount{StepSummary: summary}
		if step, ok := r.Step(summary.ID); ok && summary.Commit != "" && err == nil {
			told.Started, told.Read, told.Wrote = starts[string(step.ID)], writers.versions(step.Read), writers.versions(step.Wrote)
			told.Decisions, told.Unchanged, told.LeftOut = step.Decisions, step.Unchanged, step.LeftOut
			told.Changed, err = r.changedBy(step)
		}
		return told
	}
	for _, step := range summary.Steps {
		account.Steps = append(account.Steps, tell(step))
	}
	for _, step := range steps {
		if step.Agent == "" {
			account.Merges = append(account.Merges, tell(StepSummary{
				ID: step.ID, Status: step.Status, Commit: step.Commit.Hash.String(), Title: step.Title(), Error: step.Error, Usage: UsageOf(step.Usage),
			}))
		}
	}
	if err != nil {
		return account, err
	}
	stats, err := r.DiffStat(ctx)
	account.Changed = append([]gitops.FileStat{}, stats...)
	return account, err
}

// InOrder returns the steps and the merges together, in the chain's order.
func (a Account) InOrder() []StepAccount {
	all := slices.Concat(a.Steps, a.Merges)
	slices.SortFunc(all, func(a, b StepAccount) int { return a.ID.Compare(b.ID) })
	return all
}

// writers holds the first step that wrote each version of a handoff.
type writers map[Handoff]chains.StepID

func writersOf(steps []Step) writers {
	w := writers{}
	for _, step := range slices.Backward(steps) {
		for _, handoff := range step.Wrote {
			w[handoff] = step.ID
		}
	}
	return w
}

func (w writers) versions(handoffs []Handoff) (versions []Version) {
	for _, h := range handoffs {
		versions = append(versions, Version{Name: h.Name, Blob: h.Blob.String(), By: w[h]})
	}
	return versions
}

// startsOf says when each step began. Git keeps whole seconds, but no step
// began before the one that it built on had ended.
func (r *Run) startsOf(steps []Step) map[string]time.Time {
	starts, ends := map[string]time.Time{}, map[gitops.Hash]time.Time{}
	for _, step := range steps {
		after := step.Commit.Parents
		if step.Agent != "" && !step.resolves() {
			after = after[:min(1, len(after))] // the rest are its children
		}
		times := []time.Time{r.Created, step.Commit.When}
		for _, parent := range after {
			times = append(times, ends[parent])
		}
		starts[string(step.ID)] = slices.MaxFunc(times, time.Time.Compare)
		ends[step.Commit.Hash] = starts[string(step.ID)].Add(step.Duration)
	}
	return starts
}

// resolves reports whether the step settles a conflict between parallel steps.
func (s Step) resolves() bool {
	return s.ID.Position().Last().Kind == chains.Merging
}

// given returns the tree that a step started from. For a finished resolver,
// whose parents are the steps that it merges, that is where they started.
func (r *Run) given(step Step) (gitops.Hash, error) {
	parents := step.Commit.Parents
	if len(parents) == 0 {
		return gitops.EmptyTree(), nil
	}
	if step.resolves() && len(parents) > 1 {
		member, err := r.Repo.ReadCommit(parents[len(parents)-1])
		if err != nil {
			return gitops.Hash{}, err
		}
		return r.given(Step{Commit: member})
	}
	parent, err := r.Repo.ReadCommit(parents[0])
	return parent.Tree, err
}

// stepIn returns the step whose work a commit holds, whole or so far.
func stepIn(commit gitops.Commit) chains.StepID {
	trailers := commit.Trailers()
	return chains.StepID(cmp.Or(trailers.Get(StepTrailer), trailers.Get(CheckpointTrailer)))
}

// StepChange returns the trees before and after a step, without the run's folder.
func (r *Run) StepChange(step Step) (before, after gitops.Hash, err error) {
	if before, err = r.given(step); err == nil {
		before, err = r.Code(before)
	}
	if err == nil {
		after, err = r.Code(step.Commit.Tree)
	}
	return before, after, err
}

func (r *Run) changedBy(step Step) ([]string, error) {
	before, err := r.given(step)
	if err != nil {
		return nil, err
	}
	return r.pathsBetween(before, step.Commit.Tree)
}

// pathsBetween lists the code and memory in which two trees differ.
func (r *Run) pathsBetween(before, after gitops.Hash) (paths []string, err error) {
	changes, err := r.Repo.Changes(before, after)
	for _, change := range changes {
		if !strings.HasPrefix(change.Path, r.ID.Dir()+"/") {
			paths = append(paths, change.Path)
		}
	}
	return paths, err
}

// StepTexts is the files of a step's folder.
type StepTexts struct {
	Task   string `json:"task"`
	Output string `json:"output"`
	Answer string `json:"answer,omitempty"`
	// Exchange is its questions to the supervisor, with their answers.
	Exchange string `json:"exchange,omitempty"`
	// Obstacle is why it is not done, in full.
	Obstacle string `json:"obstacle,omitempty"`
}

// Texts reads a step's folder. A step with no commit has none.
func (r *Run) Texts(id chains.StepID) (texts StepTexts, err error) {
	step, _ := r.Step(id)
	for name, text := range map[string]*string{
		TaskFile: &texts.Task, OutputFile: &texts.Output, AnswerFile: &texts.Answer, DecisionsFile: &texts.Exchange, ErrorFile: &texts.Obstacle,
	} {
		if *text, err = r.StepText(step, name); err != nil {
			break
		}
	}
	return texts, err
}
