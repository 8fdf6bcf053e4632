package trail

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"gitbaton/agents/models"
	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/verdict"
	"gitbaton/gitops"
)

// Status is the state of a run or a step.
type Status string

// The states. Only a step can be Pending or Skipped.
const (
	Pending Status = "pending"
	Running Status = "running"
	Paused  Status = "paused"
	Done    Status = "done"
	Failed  Status = "failed"
	Stopped Status = "stopped"
	Skipped Status = "skipped"
	// Blocked is a review that has run to its end and did not pass.
	Blocked Status = "blocked"
	// Incomplete is a run that has reached its end without the items that it set aside.
	Incomplete Status = "incomplete"
)

// Finished reports whether a step in this state never needs to run again.
func (s Status) Finished() bool { return s == Done || s == Skipped }

// HasResult reports whether a run in this state has reached its end with work that can land.
func (s Status) HasResult() bool { return s == Done || s == Incomplete }

// The trailers of a run's commits.
const (
	RunTrailer = "Baton-Run"
	// SnapshotTrailer marks the commit that holds the user's uncommitted work.
	SnapshotTrailer = "Baton-Snapshot"
	StepTrailer     = "Baton-Step"
	AgentTrailer    = "Baton-Agent"
	WroteTrailer    = "Baton-Wrote"
	// CheckpointTrailer marks the files that a step handed to its children.
	CheckpointTrailer = "Baton-Checkpoint"
	// ResultTrailer is "done" on the commit that completes a run.
	ResultTrailer = "Baton-Result"

	modelTrailer     = "Baton-Model"
	statusTrailer    = "Baton-Status"
	tokensTrailer    = "Baton-Tokens"
	costTrailer      = "Baton-Cost"
	durationTrailer  = "Baton-Duration"
	readTrailer      = "Baton-Read"
	decisionTrailer  = "Baton-Decision"
	unchangedTrailer = "Baton-Unchanged"
	verdictTrailer   = "Baton-Verdict"
	pickedTrailer    = "Baton-Picked"
	pickedByTrailer  = "Baton-Picked-By"
	reasonTrailer    = "Baton-Reason"
	leftTrailer      = "Baton-Left-Out"
	callTrailer      = "Baton-Call"
	byTrailer        = "Baton-By"
	keptFromTrailer  = "Baton-Kept-From"
	errorTrailer     = "Baton-Error"

	tokensFormat = "%d in, %d out, %d cached"
	unknownCost  = "unknown"
)

// The files of a step's folder.
const (
	TaskFile   = "task.md"
	OutputFile = "output.md"
	// AnswerFile is the agent's last words, where a file it wrote is its output.
	AnswerFile = "answer.md"
	// DecisionsFile is the questions that a step asked, with their answers.
	DecisionsFile = "decisions.md"
	// ErrorFile is why a step is not done: its failure or its question.
	ErrorFile = "error.md"
)

// Step is what one commit says of a step. A commit about a whole entry, such
// as a group's merge, is a Step whose ID is its position and that has no Agent.
type Step struct {
	ID           chains.StepID
	Agent, Model string
	Status       Status
	Usage        models.Usage
	Duration     time.Duration
	Read, Wrote  []Handoff
	Decisions    []string
	// Unchanged is the agent's reason for changing nothing.
	Unchanged string
	// Verdict is what its agent said of the code that it left.
	Verdict verdict.Verdict
	// Pick is set on the commit of a group that kept one member.
	Pick Pick
	// LeftOut names what the worktree held that could not be committed.
	LeftOut []string
	// Call tells which of its parent's tool calls started a child.
	Call string
	// By is who had the user's say, in a step that is ByUser.
	By Speaker
	// KeptFrom is the run that did the work, where the commit is a redo's copy.
	KeptFrom ID
	// Error is the start of ErrorFile.
	Error string

	Commit gitops.Commit
	// InTip is set when the run's tip reaches the commit.
	InTip bool
}

// Handoff is one version of a file in the run's folder.
type Handoff struct {
	Name string
	Blob gitops.Hash
}

// String returns the handoff as a trailer's value.
func (h Handoff) String() string { return h.Name + " " + h.Blob.String() }

// ParseHandoff undoes Handoff.String.
func ParseHandoff(value string) Handoff {
	at := strings.LastIndex(value, " ")
	return Handoff{Name: value[:max(at, 0)], Blob: gitops.ParseHash(value[at+1:])}
}

// Finished reports whether the step never needs to run again.
func (s Step) Finished() bool { return s.Status.Finished() }

// IsCommand reports whether the step is an sh step.
func (s Step) IsCommand() bool { return s.Agent == "sh" }

// Auxiliary reports whether the step is a child, a resolver or a judge, whose failure
// is its parent's or its group's to deal with.
func (s Step) Auxiliary() bool {
	return s.ID.Position().Has(chains.Child) || s.ID.Position().Has(chains.Merging)
}

// planCost stands for the cost of tokens that a subscription paid for.
const planCost = "plan"

func (s Step) trailers(run ID) gitops.Trailers {
	var ts gitops.Trailers
	ts.Add(RunTrailer, string(run))
	ts.Add(StepTrailer, string(s.ID))
	ts.Add(AgentTrailer, s.Agent)
	ts.Add(modelTrailer, s.Model)
	ts.Add(statusTrailer, string(s.Status))
	if s.Agent != "" && s.Status != Skipped {
		cost := fmt.Sprintf("%.6f", s.Usage.Cost)
		if s.Usage.Plan {
			cost = planCost
		} else if s.Usage.Unpriced {
			cost = unknownCost
		}
		ts.Add(tokensTrailer, fmt.Sprintf(tokensFormat, s.Usage.InputTotal(), s.Usage.Output, s.Usage.CacheRead))
		ts.Add(costTrailer, cost)
		ts.Add(durationTrailer, s.Duration.Round(time.Millisecond).String())
	}
	for _, h := range s.Read {
		ts.Add(readTrailer, h.String())
	}
	for _, h := range s.Wrote {
		ts.Add(WroteTrailer, h.String())
	}
	for _, decision := range s.Decisions {
		ts.Add(decisionTrailer, Brief(decision, LongestTrailer))
	}
	ts.Add(unchangedTrailer, Brief(s.Unchanged, LongestTrailer))
	ts.Add(verdictTrailer, string(s.Verdict))
	ts.Add(pickedTrailer, string(s.Pick.Winner))
	ts.Add(pickedByTrailer, string(s.Pick.By))
	ts.Add(reasonTrailer, Brief(s.Pick.Reason, LongestTrailer))
	ts.Add(leftTrailer, s.LeftOut...)
	ts.Add(callTrailer, s.Call)
	ts.Add(byTrailer, string(s.By))
	ts.Add(errorTrailer, Brief(s.Error, LongestTrailer))
	return ts
}

// StepOf reads a commit's trailers. The ID is empty if it is not a step's.
func StepOf(commit gitops.Commit) Step {
	ts := commit.Trailers()
	s := Step{
		ID: chains.StepID(ts.Get(StepTrailer)), Agent: ts.Get(AgentTrailer), Model: ts.Get(modelTrailer), Status: Status(ts.Get(statusTrailer)),
		Read: handoffs(ts.All(readTrailer)), Wrote: handoffs(ts.All(WroteTrailer)),
		Decisions: ts.All(decisionTrailer), Unchanged: ts.Get(unchangedTrailer), LeftOut: ts.All(leftTrailer),
		Call: ts.Get(callTrailer), Error: ts.Get(errorTrailer), Commit: commit, Verdict: verdict.Verdict(ts.Get(verdictTrailer)),
		Pick: Pick{Winner: chains.StepID(ts.Get(pickedTrailer)), By: Chooser(ts.Get(pickedByTrailer)), Reason: ts.Get(reasonTrailer)},
	}
	if Speaker(ts.Get(byTrailer)) == Supervisor {
		s.By = Supervisor
	}
	if from := ID(ts.Get(keptFromTrailer)); from.Valid() {
		s.KeptFrom = from
	}
	// A merge has none of these, and they then stay zero.
	_, _ = fmt.Sscanf(ts.Get(tokensTrailer), tokensFormat, &s.Usage.Input, &s.Usage.Output, &s.Usage.CacheRead)
	s.Usage.Input -= s.Usage.CacheRead
	// A fetched commit can claim any cost, even one that would spoil every sum.
	const highestCost = 1e9
	if cost, err := strconv.ParseFloat(ts.Get(costTrailer), 64); err == nil && cost >= 0 && cost < highestCost {
		s.Usage.Cost = cost
	} else {
		s.Usage.Unpriced, s.Usage.Plan = ts.Get(costTrailer) != "", ts.Get(costTrailer) == planCost
	}
	s.Duration, _ = time.ParseDuration(ts.Get(durationTrailer))
	return s
}

// RunOf returns the run that a commit says it belongs to, or "".
func RunOf(commit gitops.Commit) ID { return ID(commit.Trailers().Get(RunTrailer)) }

// StepIn returns the step whose work a commit holds, whole or so far.
func StepIn(commit gitops.Commit) chains.StepID {
	trailers := commit.Trailers()
	return chains.StepID(cmp.Or(trailers.Get(StepTrailer), trailers.Get(CheckpointTrailer)))
}

// IsStart reports whether a commit is the first of a run.
func IsStart(commit gitops.Commit) bool {
	return strings.HasPrefix(commit.Message, "Start ") && len(commit.Trailers()) == 1 && RunOf(commit) != ""
}

// IsLast reports whether a commit completes its run.
func IsLast(commit gitops.Commit) bool { return commit.Trailers().Get(ResultTrailer) == string(Done) }

func handoffs(values []string) (all []Handoff) {
	for _, value := range values {
		all = append(all, ParseHandoff(value))
	}
	return all
}

// LongestTrailer is where a trailer's text is cut, in characters.
const LongestTrailer = 500

// Brief returns text as one line of at most limit characters.
func Brief(text string, limit int) string {
	const widestRune = 4
	text = strings.TrimSpace(text)
	runes := []rune(gitops.OneLine(text[:min(len(text), 2*widestRune*limit)]))
	if len(runes) > limit {
		return strings.TrimSpace(string(runes[:limit-1])) + "…"
	}
	return string(runes)
}

// Title returns the first line of text, short enough for a commit's subject.
func Title(text string) string {
	const longestTitle = 60
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return Brief(line, longestTitle)
}

// ShortList lists names, or the first few of many.
func ShortList(names []string) string { return list.UpTo(8, names) }
