package trail

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gitbaton/chains"
	"gitbaton/gitops"
)

// The trailers of the commit that lands a run.
const (
	// LandedTrailer names each run that it lands whole.
	LandedTrailer = "Baton-Landed"
	// landedPartTrailer names a run of which it lands only the paths of pathTrailer.
	landedPartTrailer = "Baton-Landed-Part"
	pathTrailer       = "Baton-Path"
	landedStepTrailer = "Baton-Landed-Step"
	lacksTrailer      = "Baton-Lacks"
	resolvedTrailer   = "Baton-Resolved-By"
)

// Landed is what a commit says that it landed.
type Landed struct {
	// Runs are those of one line, oldest first.
	Runs []ID
	// Paths, if set, are the only files and folders that it took of the last run.
	Paths []string
	// Step is the member of a pick that it took in place of the last run's result.
	Step chains.StepID
	// ResolvedBy is the step that merged the work with the branch.
	ResolvedBy chains.StepID
	// Lacks counts the items that were set aside.
	Lacks int
}

// Trailers returns the trailers that LandedIn reads.
func (l Landed) Trailers() (trailers gitops.Trailers) {
	key := LandedTrailer
	if len(l.Paths) > 0 {
		key = landedPartTrailer
	}
	for _, run := range l.Runs {
		trailers.Add(key, string(run))
	}
	for _, name := range l.Paths {
		trailers.Add(pathTrailer, strings.ReplaceAll(strconv.Quote(name), " ", `\x20`)) // a trailer's spaces are folded
	}
	trailers.Add(landedStepTrailer, string(l.Step))
	trailers.Add(resolvedTrailer, string(l.ResolvedBy))
	if l.Lacks > 0 {
		trailers.Add(lacksTrailer, strconv.Itoa(l.Lacks))
	}
	return trailers
}

// LandedIn returns the landings that a commit tells of. They need not be in its
// last paragraph: a hook may have added another, and a host joins many messages in one.
func LandedIn(commit gitops.Commit) (all []Landed) {
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(commit.Message, "\r", ""), "\n\n") {
		trailers := gitops.Commit{Message: "\n\n" + paragraph}.Trailers()
		landed := Landed{Step: chains.StepID(trailers.Get(landedStepTrailer)), ResolvedBy: chains.StepID(trailers.Get(resolvedTrailer))}
		landed.Lacks, _ = strconv.Atoi(trailers.Get(lacksTrailer)) // most have none
		for _, quoted := range trailers.All(pathTrailer) {
			if name, err := strconv.Unquote(quoted); err == nil {
				landed.Paths = append(landed.Paths, name)
			}
		}
		key := LandedTrailer
		if len(landed.Paths) > 0 {
			key = landedPartTrailer
		}
		for _, id := range trailers.All(key) {
			if ID(id).Valid() {
				landed.Runs = append(landed.Runs, ID(id))
			}
		}
		if len(landed.Runs) > 0 {
			all = append(all, landed)
		}
	}
	return all
}

// Squash is a commit that stands in for a run's own, which do not enter the branch.
type Squash struct {
	Run ID
	// Runs are the runs of its line that it holds, oldest first.
	Runs []ID
	// Partial says that it holds only some of their files.
	Partial bool
	// Step is the member of a pick that it holds in place of the run's result.
	Step chains.StepID
	// Lacks counts the items that were set aside.
	Lacks int
	// Task is the run's, or if the commit is Short its subject.
	Task string
	// Steps and Texts are the record that the first release put in the message.
	// Texts holds the start of the handoffs that the writing steps read.
	Steps []SquashedStep
	Texts map[Handoff]string
}

// Short reports whether the commit holds no record, which is then only in the run's refs.
func (s Squash) Short() bool { return len(s.Steps) == 0 }

// SquashedStep is one step of a squashed run.
type SquashedStep struct {
	ID                 chains.StepID
	Agent, Model, Task string
	Decisions          []string
	Read               []Handoff
	// Lines are those it wrote, by path, numbered as in the squash commit.
	Lines map[string][]LineRange
}

// LineRange is the lines from First to Last, counted from 1.
type LineRange struct{ First, Last int }

// Writer returns the step that wrote a line of a file of the squash commit.
func (s Squash) Writer(path string, line int) (SquashedStep, bool) {
	for _, step := range s.Steps {
		if slices.ContainsFunc(step.Lines[path], func(r LineRange) bool { return r.First <= line && line <= r.Last }) {
			return step, true
		}
	}
	return SquashedStep{}, false
}

// A section of such a record starts at the margin, and its text is indented.
const (
	runHeading     = "Squashed run "
	stepHeading    = "Step "
	handoffHeading = "Handoff "
	fieldIndent    = "  "
	quoteIndent    = "  |"
)

// ReadSquash reads the commit of a squashed landing, and reports whether it is
// one. It passes over whatever a hook or a person has added to the message.
func ReadSquash(commit gitops.Commit) (Squash, bool) {
	if s, found := readRecord(commit); found {
		return s, true
	}
	run := RunOf(commit)
	for _, landed := range LandedIn(commit) {
		if slices.Contains(landed.Runs, run) {
			return Squash{Run: run, Runs: landed.Runs, Partial: len(landed.Paths) > 0, Step: landed.Step, Lacks: landed.Lacks, Task: commit.Subject()}, true
		}
	}
	return Squash{}, false
}

// readRecord reads the message of a squash made by the first release.
func readRecord(commit gitops.Commit) (Squash, bool) {
	s := Squash{Texts: map[Handoff]string{}}
	var whole SquashedStep
	var step *SquashedStep
	var handoff *Handoff
	quotes := map[Handoff][]string{}
	for line := range strings.Lines(commit.Message) {
		line = strings.TrimRight(line, "\r\n")
		if quote, ok := strings.CutPrefix(line, quoteIndent); ok && handoff != nil {
			quotes[*handoff] = append(quotes[*handoff], strings.TrimPrefix(quote, " "))
			continue
		}
		if field, ok := strings.CutPrefix(line, fieldIndent); ok && step != nil {
			step.readField(field)
			continue
		}
		step, handoff = nil, nil
		if id, ok := strings.CutPrefix(line, runHeading); ok && ID(id).Valid() && s.Run == "" {
			s.Run, step = ID(id), &whole
		} else if id, ok := strings.CutPrefix(line, stepHeading); ok && s.Run != "" {
			s.Steps = append(s.Steps, SquashedStep{ID: chains.StepID(id)})
			step = &s.Steps[len(s.Steps)-1]
		} else if name, ok := strings.CutPrefix(line, handoffHeading); ok && s.Run != "" {
			handoff = new(ParseHandoff(name))
		}
	}
	for handoff, lines := range quotes {
		s.Texts[handoff] = strings.Join(lines, "\n")
	}
	s.Task, s.Runs = whole.Task, []ID{s.Run}
	return s, s.Run != ""
}

func (s *SquashedStep) readField(field string) {
	switch key, value, _ := strings.Cut(field, ": "); key {
	case "Agent":
		s.Agent = value
	case "Model":
		s.Model = value
	case "Task":
		s.Task = value
	case "Decision":
		s.Decisions = append(s.Decisions, value)
	case "Read":
		s.Read = append(s.Read, ParseHandoff(value))
	case "Wrote":
		at := max(0, strings.LastIndex(value, " "))
		path, err := strconv.Unquote(value[:at])
		if err != nil {
			return
		}
		if s.Lines == nil {
			s.Lines = map[string][]LineRange{}
		}
		for part := range strings.SplitSeq(value[at+1:], ",") {
			var r LineRange
			_, _ = fmt.Sscanf(part, "%d-%d", &r.First, &r.Last) // a single line has no second number
			s.Lines[path] = append(s.Lines[path], LineRange{r.First, max(r.First, r.Last)})
		}
	}
}
