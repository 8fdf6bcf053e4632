package trail

import (
	"cmp"
	"slices"
	"strings"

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
	return withoutTrailers(s.Commit)
}

// withoutTrailers returns the subject and body of a commit that has trailers.
func withoutTrailers(commit gitops.Commit) string {
	message := strings.TrimRight(commit.Message, "\n")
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
