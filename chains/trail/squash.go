package trail

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gitbaton/chains"
	"gitbaton/gitops"
)

// LandedTrailer names the run on the commit that lands it.
const LandedTrailer = "Baton-Landed"

// Squash is what the message of a squashed landing keeps of its run, whose own
// commits do not enter the branch.
type Squash struct {
	Run   ID
	Task  string
	Steps []SquashedStep
	// Texts holds the start of the handoffs that the writing steps read.
	Texts map[Handoff]string
}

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

// A section starts at the margin and its text is indented, so that nothing an
// agent wrote can pose as a section or a trailer.
const (
	runHeading     = "Squashed run "
	stepHeading    = "Step "
	handoffHeading = "Handoff "
	fieldIndent    = "  "
	quoteIndent    = "  |"
)

// Body returns the paragraphs of the commit message, which ReadSquash reads.
func (s Squash) Body() string {
	var b strings.Builder
	field := func(key string, values ...string) {
		for _, value := range values {
			if value != "" {
				b.WriteString(fieldIndent + key + ": " + value + "\n")
			}
		}
	}
	b.WriteString(runHeading + string(s.Run) + "\n")
	field("Task", s.Task)
	var quoted []Handoff
	for _, step := range s.Steps {
		b.WriteString("\n" + stepHeading + string(step.ID) + "\n")
		field("Agent", step.Agent)
		field("Model", step.Model)
		field("Task", step.Task)
		field("Decision", step.Decisions...)
		for _, handoff := range step.Read {
			field("Read", handoff.String())
			if _, copied := s.Texts[handoff]; copied && !slices.Contains(quoted, handoff) {
				quoted = append(quoted, handoff)
			}
		}
		var files []string
		for path, ranges := range step.Lines {
			files = append(files, strconv.Quote(path)+" "+formatRanges(ranges))
		}
		slices.Sort(files)
		field("Wrote", files...)
	}
	for _, handoff := range quoted {
		b.WriteString("\n" + handoffHeading + handoff.String() + "\n")
		for line := range strings.Lines(strings.ReplaceAll(s.Texts[handoff], "\x00", "")) {
			b.WriteString(strings.TrimRight(quoteIndent+" "+line, " \t\r\n") + "\n")
		}
	}
	return b.String()
}

func formatRanges(ranges []LineRange) string {
	parts := make([]string, len(ranges))
	for i, r := range ranges {
		parts[i] = strconv.Itoa(r.First)
		if r.Last != r.First {
			parts[i] += "-" + strconv.Itoa(r.Last)
		}
	}
	return strings.Join(parts, ",")
}

// ReadSquash reads the commit of a squashed landing, and reports whether it is
// one. It passes over whatever a hook or a person has added to the message.
func ReadSquash(commit gitops.Commit) (Squash, bool) {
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
	s.Task = whole.Task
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
