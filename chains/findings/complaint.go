package findings

import (
	"strings"

	"github.com/tidwall/gjson"

	"gitbaton/agents/source"
)

var (
	// notProse matches fenced code, and the empty answer itself.
	notProse = source.Pattern("(?s)```.*?```|\\{\\s*\"findings\"\\s*:\\s*\\[\\s*\\]\\s*\\}")
	// clauseEnd matches where one claim ends and the next begins.
	clauseEnd = source.Pattern(`(?i)[.!?;](?:\s|$)|\n|, (?:so|which)\b|\b(?:but|however|although|though|except|yet|apart from|other than)\b`)
	// harm matches the words in which a fault is told.
	harm = source.Pattern(`(?i)\b(?:bugs?|buggy|vulnerab\w+|inject\w+|off.by.one|race condition|data race|deadlocks?|leak(?:s|ed)?|panics?|crash(?:es)?|` +
		`overflows?|out.of.(?:bounds|range)|use.after.free|(?:nil|null) (?:pointer|deref\w+)|infinite loop|traversal|xss|regress(?:es|ion)|` +
		`breaks|broken|(?:will|would|can|could|may) (?:break|fail|throw|hang)|incorrect(?:ly)?|wrong(?:ly)?|insecure|unsafe|unescaped|unsaniti[sz]ed|` +
		`corrupts?|data loss|bypass(?:es|ed)?|exploit\w*|hard.?coded (?:password|secret|key|token)|(?:must|should|needs? to) be (?:fixed|mended)|` +
		`(?:is|found|see|one) (?:an? |one )?(?:\w+ )?(?:problem|issue|fault|defect|flaw))\b`)
	// denialBefore and denialAfter match what makes those words tell of a fault that is absent or mended.
	denialBefore = source.Pattern(`(?i)\b(?:no|not|never|nothing|none|neither|nor|without|cannot|free of|fix(?:es|ed|ing)?|mend(?:s|ed)|correct(?:s|ed|ly)|` +
		`prevent\w*|avoid\w*|resolv\w+|address(?:es|ed)|(?:guard|protect)\w* against|(?:check|look|review|test)\w* (?:\w+ )?for|previously|used to|old)\b|n['’]t\b`)
	denialAfter = source.Pattern(`(?i)^\W*(?:fix|test|none|no\W*$)|\b(?:is|are|was|were|been) (?:now |all )?(?:fixed|mended|prevented|avoided|gone|handled|resolved)\b`)
)

// Complaint returns a clause that tells of a fault, from an answer's other keys or the
// texts that came with it, or "". It knows the usual English words, and no more.
func Complaint(value string, beside []string) string {
	var texts []string
	for _, text := range beside {
		if text = strings.TrimSpace(text); text != "" && !isEmptyList(text) {
			texts = append(texts, notProse().ReplaceAllString(text, "\n"))
		}
	}
	for key, member := range gjson.Parse(value).ForEach {
		if key.Str != "findings" {
			texts = append(texts, member.String())
		}
	}
	for _, text := range texts {
		for _, clause := range clauseEnd().Split(text, -1) {
			at := harm().FindStringIndex(clause)
			if at != nil && !denialBefore().MatchString(clause[:at[1]]) && !denialAfter().MatchString(clause[at[1]:]) {
				return strings.TrimSpace(clause)
			}
		}
	}
	return ""
}

// isEmptyList tells the usual answer without compiling a pattern.
func isEmptyList(text string) bool {
	return strings.Join(strings.Fields(text), "") == `{"findings":[]}`
}
