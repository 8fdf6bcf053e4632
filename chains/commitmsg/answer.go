package commitmsg

import (
	"cmp"
	"strings"

	"gitbaton/agents/source"
)

// Said holds the messages that an agent has given, as it wrote them.
type Said struct {
	// Commit is about its own change, and Overall about all the work so far.
	Commit, Overall string
}

// Take notes the messages in an answer, and returns the answer without them. An
// answer that has none, as after a correction, leaves the earlier ones in place.
func (s *Said) Take(answer string) string {
	rest, commit := cutBlock(answer, "commit")
	rest, overall := cutBlock(rest, "overall")
	s.Commit, s.Overall = cmp.Or(commit, s.Commit), cmp.Or(overall, s.Overall)
	return cmp.Or(rest, commit, answer)
}

// What a model may put around a block.
var (
	leadIn  = source.Pattern("(?i)(\n[#* ]*(overall |commit |suggested )*(commit|message|overall)[*: ]*)?\\s*(\n```\\w*\\s*)?$")
	leadOut = source.Pattern("^\\s*```[ \t]*(\n|$)")
)

// cutBlock removes the last <tag> block from text. A tag within a line opens one
// only if it is closed at a line's end, so that prose can speak of `git show <commit>`.
func cutBlock(text, tag string) (rest, block string) {
	opening, closing := "<"+tag+">", "</"+tag+">"
	end := strings.LastIndex(text, closing)
	head, tail := text, ""
	if end >= 0 {
		head, tail = text[:end], text[end+len(closing):]
	}
	start := strings.LastIndex("\n"+head, "\n"+opening)
	if restOfLine, _, _ := strings.Cut(tail, "\n"); start < 0 && end >= 0 && strings.TrimSpace(restOfLine) == "" {
		start = strings.LastIndex(head, opening)
	}
	if start < 0 {
		return text, ""
	}
	block = head[start+len(opening):]
	if next := strings.Index(block, "\n<overall>"); end < 0 && next >= 0 {
		block, tail = block[:next], block[next:]
	}
	before := "\n" + head[:start]
	if fenced := leadOut().FindString(tail); fenced != "" || !strings.HasSuffix(strings.TrimSpace(before), "```") {
		before, tail = leadIn().ReplaceAllString(before, ""), tail[len(fenced):]
	}
	return strings.TrimSpace(strings.TrimSpace(before) + "\n\n" + strings.TrimSpace(tail)), strings.TrimSpace(block)
}

// Change is what is known of a step that changed code.
type Change struct {
	Said
	// Answer is the step's last words, and Title what it was asked for.
	Answer, Title string
	// Task is the user's own words. Only issues that it names may be closed.
	Task  string
	Paths []string
}

// Message returns the message of a change: the agent's own, else the first
// sentence of its answer if that tells of a change, else what it was asked for.
func (s Style) Message(change Change) Message {
	m := parse(change.Commit, change.Task)
	if m.Subject == "" {
		m = summaryOf(change.Answer)
	}
	if m.Subject == "" {
		m = parse(change.Title, change.Task)
	}
	m.Subject = s.conform(cmp.Or(m.Subject, "Change the code"), change.Paths)
	return m
}

// Overall returns the agent's message for all the work so far. It is zero if there is none.
func (s Style) Overall(change Change) Message {
	m := parse(change.Overall, change.Task)
	if m.Subject == "" {
		return Message{}
	}
	m.Subject = s.conform(m.Subject, nil)
	return m
}

var (
	// preamble comes before what an answer has to say.
	preamble = source.Pattern(`(?i)^((done|ok|okay|sure|great|perfect|all done)[.!,:]\s+|(I have|I've|I|successfully)\s+)+`)
	// chatter tells of the conversation, and not of the change.
	chatter = source.Pattern(`(?i)^(here|let me|now|everything|verdict|no change|as (requested|asked))\b|\b(tests?|checks?) (now |all |still )?pass` +
		`|^\S+ (the|this|your|all( the)?) (requested )?(plan|task|work|changes?|implementation|findings?|feedback)\b|^[{\[<|]` +
		`|\b(is|are) (now |all )?(done|complete|completed|finished)$`)
)

// imperatives turn the usual first words of a report into those of a subject.
var imperatives = map[string]string{
	"added": "Add", "changed": "Change", "corrected": "Correct", "created": "Create", "deleted": "Delete", "documented": "Document",
	"extracted": "Extract", "fixed": "Fix", "implemented": "Implement", "improved": "Improve", "introduced": "Introduce", "made": "Make",
	"moved": "Move", "refactored": "Refactor", "removed": "Remove", "renamed": "Rename", "replaced": "Replace", "rewrote": "Rewrite",
	"simplified": "Simplify", "switched": "Switch", "updated": "Update", "wrote": "Write",
}

// summaryOf reads a message from the first paragraph of an answer that was
// written as a handoff. It is zero if that says nothing of the change.
func summaryOf(answer string) Message {
	const fewestWords = 3
	answer = strings.TrimSpace(answer)
	if heading().MatchString(answer) {
		_, answer, _ = strings.Cut(answer, "\n")
	}
	paragraph, _, _ := strings.Cut(strings.TrimSpace(answer), "\n\n")
	paragraph, _, _ = strings.Cut(paragraph, "\n#")
	paragraph = preamble().ReplaceAllString(paragraph, "")
	line, _, _ := strings.Cut(paragraph, "\n")
	sentence, _, _ := strings.Cut(line[:min(len(line), longestBody)], ". ")
	subject := plainSubject(strings.Map(printable, sentence))
	if len(strings.Fields(subject)) < fewestWords || chatter().MatchString(subject) || bullet().MatchString(line) || strings.HasPrefix(line, "```") {
		return Message{}
	}
	verb, object, _ := strings.Cut(subject, " ")
	subject = cmp.Or(imperatives[strings.ToLower(verb)], verb) + " " + object
	if short := shorten(subject); short != subject {
		return parse(short+"\n\n"+paragraph, "")
	}
	return parse(subject+"\n\n"+strings.TrimLeft(paragraph[len(sentence):], ". \n"), "")
}
