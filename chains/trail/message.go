package trail

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/gitops"
)

// titleTrailer holds the title of a step whose subject describes its change instead.
const titleTrailer = "Baton-Title"

// LandingPosition holds the resolvers of a landing, which come after the whole chain.
const LandingPosition chains.Position = "land"

// AtLanding reports whether the step resolved a landing, and so is no part of the chain.
func (s Step) AtLanding() bool { return s.ID.Position().Parent() == LandingPosition }

// Title returns what the step was asked for, in a few words.
func (s Step) Title() string {
	return cmp.Or(s.Commit.Trailers().Get(titleTrailer), strings.TrimPrefix(s.Commit.Subject(), string(s.ID)+": "))
}

// Description returns the subject and body with which a step described its
// change, or "" if its subject is only its id and title.
func (s Step) Description() string {
	if s.Commit.Trailers().Get(titleTrailer) == "" {
		return ""
	}
	message := strings.TrimRight(s.Commit.Message, "\n")
	return message[:strings.LastIndex(message, "\n\n")]
}

// message returns the commit message of a step's work.
func (r *Run) message(work Work, trailers gitops.Trailers) string {
	title := Inert(work.Title, r.Task)
	for i := range trailers {
		if slices.Contains(proseTrailers, trailers[i].Key) {
			trailers[i].Value = Inert(trailers[i].Value, "")
		}
	}
	if work.Description == "" {
		return gitops.Message(string(work.ID)+": "+title, trailers)
	}
	trailers.Add(titleTrailer, cmp.Or(gitops.OneLine(title), string(work.ID)))
	return work.Description + gitops.Message("", trailers)
}

// proseTrailers hold what a model or a command said.
var proseTrailers = []string{decisionTrailer, unchangedTrailer, errorTrailer, reasonTrailer}

var (
	// closing is a reference that GitHub, GitLab or Gitea closes when its commit is pushed.
	closing = source.Pattern(`(?i)\b((?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?):?\s+(?:issues?\s+)?)` +
		`((?:[\w./-]*[#!]|GH-|https?://\S+/(?:issues|pulls?|work_items)/)(\d+))`)
	issueNumber = source.Pattern(`(?i)(?:[#!]|GH-|issues? |/(?:issues|pulls?|work_items)/)(\d+)`)
	skipCI      = source.Pattern(`(?i)\[(skip[ _-][\w -]+|[\w -]+[ _-]skip|no[ _-]ci)\]|\*{3}(NO_CI)\*{3}`)
	// keyword is a key of our trailers, which are looked for in any paragraph, or that of GitHub's for skipping checks.
	keyword = source.Pattern(`(?i)(baton(?:-\w+)+|skip-checks):`)
)

// Inert rewords text so that in a commit message it is only text: it poses as
// none of our records, skips no CI, and closes only issues that task names.
func Inert(text, task string) string {
	namedIssues := sync.OnceValue(func() [][]string { return issueNumber().FindAllStringSubmatch(task, -1) })
	text = closing().ReplaceAllStringFunc(text, func(phrase string) string {
		parts := closing().FindStringSubmatch(phrase)
		if slices.ContainsFunc(namedIssues(), func(named []string) bool { return named[1] == parts[3] }) {
			return phrase
		}
		return parts[1] + "(" + parts[2] + ")"
	})
	text = skipCI().ReplaceAllString(text, "($1$2)")
	text = keyword().ReplaceAllStringFunc(text, func(key string) string { return strings.ReplaceAll(key, "-", " ") })
	return strings.ReplaceAll(text, runHeading, "Squashed the run ")
}
