package trail

import (
	"slices"
	"strings"
	"sync"

	"gitbaton/agents/source"
)

// reference is an issue as GitHub, GitLab or Gitea write it, or a key of a tracker
// such as Jira, which GitLab closes too.
const reference = `https?://\S+?/(?:issues|pulls?|work_items|merge_requests)/(?:[a-z]+/)?\d+|\[(?:issue|work_item):[\w./-]*\d\]` +
	`|[\w./-]*[#!]\d+|G[HL]-\d+|(?-i:[A-Z][A-Z0-9_]+)-\d+`

var (
	// closing is a word and the issues that a host closes when its commit is pushed. GitLab takes a whole list.
	closing = source.Pattern(`(?i)\b((?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)[:\s]+)` +
		`((?:(?:issues?\s+)?(?:` + reference + `)(?: *,? +and +| *,? *))+)`)
	references = source.Pattern(`(?i)` + reference)
	// mentions are the references of a task, where people also write "issue 7".
	mentions = source.Pattern(`(?i)` + reference + `|issues? \d+`)
	// place splits a reference into its project or tracker, if it names one, and its number.
	place = source.Pattern(`(?i)^(?:https?://[^/]+/(.+?)(?:/-)?/(?:issues|pulls?|work_items|merge_requests)/(?:[a-z]+/)?` +
		`|\[\w+:(?:(.*)/)?|G[HL]-|issues? |(.*)[#!-])(\d+)`)
	// standard is a name that only looks like a tracker's key.
	standard = source.Pattern(`^(AES|CRC|CVE|CWE|ECMA|GPT|HTTP|IEEE|ISO|PEP|RFC|RSA|SHA|TLS|UTF)-`)

	skipCI = source.Pattern(`(?i)\[(skip[ _-][\w -]+|[\w -]+[ _-]skip|no[ _-]ci)\]|\*{3}(NO_CI)\*{3}`)
	// keyword is a key of our trailers, which are looked for in any paragraph, or that of GitHub's for skipping checks.
	keyword = source.Pattern(`(?i)(baton(?:-\w+)+|skip-checks):`)
)

// issue is what a reference points at. Its project is empty for the repository's own.
type issue struct{ project, number string }

func issueOf(reference string) issue {
	parts := place().FindStringSubmatch(reference)
	if parts == nil {
		return issue{project: reference}
	}
	return issue{project: strings.ToLower(parts[1] + parts[2] + parts[3]), number: parts[4]}
}

// issuesIn lists the issues that a task names. A link is most often to the
// repository's own, so it stands for its bare number too.
func issuesIn(task string) (issues []issue) {
	for _, mention := range mentions().FindAllString(task, -1) {
		named := issueOf(mention)
		issues = append(issues, named)
		if strings.Contains(mention, "://") {
			issues = append(issues, issue{number: named.number})
		}
	}
	return issues
}

// Inert rewords text so that in a commit message it is only text: it poses as
// none of our records, skips no CI, and closes only issues that task names.
func Inert(text, task string) string {
	named := sync.OnceValue(func() []issue { return issuesIn(task) })
	disarm := func(reference string) string {
		if standard().MatchString(reference) || slices.Contains(named(), issueOf(reference)) {
			return reference
		}
		return "(" + reference + ")"
	}
	text = closing().ReplaceAllStringFunc(text, func(phrase string) string {
		parts := closing().FindStringSubmatch(phrase)
		return parts[1] + references().ReplaceAllStringFunc(parts[2], disarm)
	})
	text = skipCI().ReplaceAllString(text, "($1$2)")
	text = keyword().ReplaceAllStringFunc(text, func(key string) string { return strings.ReplaceAll(key, "-", " ") })
	return strings.ReplaceAll(text, runHeading, "Squashed the run ")
}
