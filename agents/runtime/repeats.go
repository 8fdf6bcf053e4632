package runtime

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"gitbaton/agents/models"
	"gitbaton/agents/session"
	"gitbaton/agents/source"
)

const (
	// An agent is warned once it has done one thing so often with nothing new in
	// between. Counting each thing, not turns, lets it read many files again
	// after their text was dropped from its context.
	repeatsToWarn = 3
	// turnsAfterWarning more turns with nothing new stop it.
	turnsAfterWarning = 8
	// An agent gets more turns if its repeats may be of use: it pauses between
	// its tries, or it varies its calls, which may each have had some effect.
	uncertainToWarn, uncertainToStop = 20, 40
	// distinctiveBytes of output are too many for two calls to share by chance.
	distinctiveBytes = 200
)

// An action is a digest of something that the agent did and what came of it.
type action [sha256.Size]byte

// repeats follows a conversation to tell whether it is going round in circles.
// A turn is idle if every action in it has been seen before, and one new action
// ends a streak of such turns. So a test run again after an edit is no repeat,
// and nor is a poll whose answer changes.
type repeats struct {
	observed int // messages
	seen     map[action]bool
	// calls are those of the last reply. It was an answer if there are none.
	calls   []models.Call
	replied bool // the last message is the model's
	streak  streak
}

// A streak is the idle turns that a conversation ends with.
type streak struct {
	turns int
	// lastTurn and times hold when and in how many of them each action was taken.
	lastTurn, times map[action]int
	// warnedAt is the turn in which an action reached repeatsToWarn, or 0.
	warnedAt  int
	uncertain bool
	// open is set while the last turn may still prove to be idle; counted, once it is included in turns.
	open, counted bool
}

func (r *repeats) observe(m models.Message) {
	r.observed++
	switch {
	case m.Role == models.Assistant:
		r.calls = m.Calls()
		r.streak.open, r.streak.counted = true, false
	case m.Role == models.ToolResult:
		if i := slices.IndexFunc(r.calls, func(call models.Call) bool { return call.ID == m.CallID }); i >= 0 {
			r.addCall(r.calls[i], m)
		}
	case r.replied && len(r.calls) == 0:
		// However the answer was worded, the same objection means the same answer.
		r.add(digest("answer", withoutNoise(m.Text())), false)
	}
	r.replied = m.Role == models.Assistant
}

func (r *repeats) addCall(call models.Call, result models.Message) {
	text := result.Text()
	for _, image := range result.Images() {
		text += fmt.Sprintf("%x", sha256.Sum256(image.Data))
	}
	if call.Name == "bash" {
		text = withoutNoise(text)
	}
	exact := digest(call.Name, plainArguments(call, result.IsError), text)
	if len(text) < distinctiveBytes || call.Name == "read" { // two files may well be alike
		r.add(exact, waits(call))
		return
	}
	output := digest(call.Name, text)
	if r.seen[output] && !r.seen[exact] {
		r.add(output, true)
	} else {
		r.add(exact, waits(call))
	}
	r.seen[exact], r.seen[output] = true, true
}

func (r *repeats) add(a action, uncertain bool) {
	if !r.seen[a] {
		r.seen[a] = true
		r.streak = streak{}
		return
	}
	s := &r.streak
	if !s.open {
		return
	}
	if s.times == nil {
		s.lastTurn, s.times = map[action]int{}, map[action]int{}
	}
	if !s.counted {
		s.turns++
		s.counted = true
	}
	if s.lastTurn[a] != s.turns {
		s.lastTurn[a] = s.turns
		s.times[a]++
	}
	if s.warnedAt == 0 && s.times[a] >= repeatsToWarn {
		s.warnedAt = s.turns
	}
	s.uncertain = s.uncertain || uncertain
}

// turnsLeft returns how many more idle turns the agent has, if it is to be warned.
func (s streak) turnsLeft() (left int, repeating bool) {
	if s.uncertain {
		return max(uncertainToStop, s.warnedAt+turnsAfterWarning) - s.turns, s.warnedAt > 0 && s.turns >= uncertainToWarn
	}
	return s.warnedAt + turnsAfterWarning - s.turns, s.warnedAt > 0
}

// checkRepeats returns what an agent that repeats itself is to hear, or the
// error that stops it. A resumed job gets one turn in which to do better.
func (c *Conversation) checkRepeats() (warnings []string, err error) {
	for _, m := range c.Transcript.Messages[c.repeats.observed:] {
		c.repeats.observe(m)
	}
	streak := c.repeats.streak
	left, repeating := streak.turnsLeft()
	if !repeating {
		return nil, nil
	}
	if left > 0 || c.budget.turns == 0 {
		return []string{note("repeating.md", struct{ Turns, Left int }{streak.turns, max(left, 1)})}, nil
	}
	last := "an answer that was not accepted"
	if calls := c.repeats.calls; len(calls) > 0 {
		last = c.Calls.summary(calls[len(calls)-1])
	}
	return nil, fmt.Errorf("%w: agent %s repeated itself to no effect for %d turns, though it was told (last: %s); "+
		"reword its task, or resume with another --model", ErrBudget, c.Job.Agent.Name, streak.turns, last)
}

// plainArguments returns what tells a call from another of the same tool.
func plainArguments(call models.Call, failed bool) string {
	var args map[string]json.RawMessage
	_ = json.Unmarshal(session.Arguments(call), &args) // malformed ones are told apart by their error
	// A call that failed did nothing, so only what it aimed at matters. But a
	// command can fail after it has had its effect.
	if failed && call.Name != "bash" {
		return plainArgument("path", args["path"])
	}
	var parts []string
	for name, value := range args {
		if plain := plainArgument(name, value); plain != "" {
			parts = append(parts, name+"="+plain)
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "\x00")
}

var (
	shellComment = source.Pattern(`(?m)(^|\s)#[^'"\n]*$`)
	waitCommand  = source.Pattern(`\b(sleep|wait|watch)\b`)
	// noise differs between two runs of one command: durations, times of day,
	// addresses, temporary files, and the file that holds a long output.
	noise = source.Pattern(`\b\d+(\.\d+)? ?([nµm]?s|secs?|seconds)\b|\d\d:\d\d:\d\d([.,]\d+)?|0x[0-9a-f]{6,}|/tmp/\S+|baton-output-\w+`)
)

// plainArgument returns an argument without what can vary to no effect.
func plainArgument(name string, value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	switch name {
	case "offset", "limit", "context", "timeout":
		return "" // the result shows whether they made a difference
	case "path":
		return path.Clean(text)
	case "command":
		text = strings.TrimRight(shellComment().ReplaceAllString(text, ""), "; \n")
	}
	return strings.Join(strings.Fields(text), " ")
}

// waits reports whether a call lets time pass.
func waits(call models.Call) bool {
	var args struct {
		Command string
		Wait    bool
	}
	_ = json.Unmarshal(session.Arguments(call), &args) // one that is malformed did not run
	return args.Wait || waitCommand().MatchString(args.Command)
}

func withoutNoise(text string) string { return noise().ReplaceAllString(text, "") }

func digest(parts ...string) action { return sha256.Sum256([]byte(strings.Join(parts, "\x00"))) }
