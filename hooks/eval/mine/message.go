package mine

import (
	"strings"

	"gitbaton/agents/source"
	"gitbaton/gitops"
)

var (
	// fixWords in a subject say that it mends something.
	fixWords = source.Pattern(`(?i)\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|bugs?|regression|crash(?:es|ing)?|panics?|segfault|deadlock|race|leak|off[- ]by[- ]one|incorrect(?:ly)?|broken)\b`)
	// leadingFix is a subject that is about the fix, and does not only mention one.
	leadingFix = source.Pattern(`(?i)^(?:\[.*?\] *|\S+: +)*(?:\S+ )?(?:(?:bug|hot)?fix|bug\b)|\b(?:regression|crash|panic|segfault|deadlock)`)
	// hintWords anywhere in a message say that it may.
	hintWords = source.Pattern(`(?i)\b(?:revert|correct|wrong|avoid|prevent|restore|repair|resolve[sd]?|closes|fail|broke|mistake|accident)`)
	// choreWords in a subject say that no behaviour was at fault.
	choreWords = source.Pattern(`(?i)\b(?:typos?|spell\w*|grammar|wording|docs?|docstrings?|documentation|comments?|readme|changelog|examples?|` +
		`\w*lint\w*|flakes?8?|pep-?8|vet|staticcheck|ruff|clippy|mypy|pyright|typing|type[- ](?:hints?|annotations?|check\w*|ignores?)|annotations?|` +
		`style|(?:re)?formatting|reformat\w*|gofmt|black|prettier|pyupgrade|whitespace|indentation|pre-commit|` +
		`tests?|ci|coverage|merge|rebase|conflicts?|review|nits?|warnings?|deprecat\w+|refactor\w*|renam\w+|clean[- ]?up|chore|wip|bump|fixup|versions?|imports?|names?|naming|types? of|rst|md)\b`)
	// tidyWords in a subject say that a commit rewrites old code, whose bugs are older than it.
	tidyWords = source.Pattern(`(?i)\b(?:typos?|\w*lint\w*|flakes?8?|pep-?8|ruff|mypy|typing|annotations?|style|(?:re)?format(?:ting)?|gofmt|black|prettier|pyupgrade|` +
		`whitespace|pre-commit|refactor\w*|renam\w+|clean(?:ed)?[- ]?up|mov(?:e[sd]?|ing)|split|extract\w*|vendor\w*|initial (?:commit|import)|merge|revert\w*)\b`)
	// featureWords in a subject say that a commit adds something, whatever ticket it "fixes".
	featureWords = source.Pattern(`(?i)^(?:\S+: )?(?:feat|add|implement|introduce|support|allow|improve)|\b(?:introduce|implement)\b`)
	// ticket is a reference that closes a wish as readily as a bug.
	ticket = source.Pattern(`(?i)\bfix(?:e[sd])?:? *(?:issue *)?#?\d+\W*$`)

	revertLine = source.Pattern(`(?m)^This reverts commit ([0-9a-f]{7,40})\b`)
	// revertNoise is what git and forges write in the body of a revert.
	revertNoise = source.Pattern(`(?m)^(?:This reverts commit .*|[\w-]+-by: .*|\(cherry picked .*)$`)
	harmWords   = source.Pattern(`(?i)\b(?:br(?:eak|oke)|fail|caus|wrong|error|problem|issue|(?:not|n't) work)`)
	// fixesLine is the trailer with which a fix names the commit at fault.
	fixesLine = source.Pattern(`(?mi)^Fixes: +([0-9a-f]{7,40})\b`)
)

// fixesBug reports whether a commit says plainly that it mends a bug.
func fixesBug(c gitops.Commit) bool {
	subject := c.Subject()
	return fixWords().MatchString(ticket().ReplaceAllString(subject, "")) && !isChore(c) && !featureWords().MatchString(subject)
}

// mayFix reports whether a commit might mend something, so that what it changes is not to be called clean.
func mayFix(c gitops.Commit) bool {
	return fixWords().MatchString(c.Message) || hintWords().MatchString(c.Message)
}

func isChore(c gitops.Commit) bool { return choreWords().MatchString(c.Subject()) }

func isTidying(c gitops.Commit) bool { return tidyWords().MatchString(c.Subject()) }

func isRevert(c gitops.Commit) bool {
	return strings.HasPrefix(strings.ToLower(c.Subject()), "revert") || revertLine().MatchString(c.Message)
}

// revertsFault reports whether a revert is for a fault. It is not if it gives another reason.
func revertsFault(c gitops.Commit) bool {
	reason := revertReason(c)
	return reason == "" || fixWords().MatchString(reason) || harmWords().MatchString(reason)
}

func revertReason(c gitops.Commit) string {
	_, body, _ := strings.Cut(c.Message, "\n")
	return strings.TrimSpace(revertNoise().ReplaceAllString(body, ""))
}

// named returns the commits that a message says it reverts or fixes.
func named(c gitops.Commit) (names []string) {
	for _, match := range append(revertLine().FindAllStringSubmatch(c.Message, -1), fixesLine().FindAllStringSubmatch(c.Message, -1)...) {
		names = append(names, match[1])
	}
	return names
}
