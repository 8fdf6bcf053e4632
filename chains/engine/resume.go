package engine

import (
	"gitbaton/agents/session"
	"gitbaton/chains/list"

	"os"
	"slices"
)

// wholeWorktree is what a commit says was left out if its worktree was deleted.
const wholeWorktree = "."

// catchUp compares the step's conversation with the files that it starts from.
// Where they disagree it returns what the agent must hear first: otherwise it
// would vouch for edits that are no longer there.
func (t *attempt) catchUp() (news []string) {
	transcript := t.Trail.Transcript(t.id())
	if _, err := os.Stat(transcript); err != nil {
		return nil
	}
	lost := t.prior.ID == "" || slices.Contains(t.prior.LeftOut, wholeWorktree)
	// Requests that no commit knows of were made in a worktree that nobody saved.
	if spent := session.Spent(transcript); spent.InputTotal() > t.prior.Usage.InputTotal() {
		t.prior.Usage, lost = spent, true
	}
	if lost && t.role.Agent.CanWrite() {
		t.board.warn("the worktree of %s was lost, so its agent is asked to make its edits again", t.id())
		news = append(news, prompt("lost.md", nil))
	}
	if len(t.files.strays) > 0 {
		news = append(news, prompt("strays.md", list.Brief(t.files.strays)))
	}
	return append(news, t.leftBehind()...)
}

// hearing returns the step's messages: its news, once, and what the user sends.
func (t *attempt) hearing() func() []string {
	news, steered := t.catchUp(), t.inbox.subscribe(t.id())
	return func() (texts []string) {
		texts, news = news, nil
		return append(texts, steered()...)
	}
}
