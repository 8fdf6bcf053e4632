package ui

import (
	"context"
	"strings"

	"gitbaton/chains/engine"
)

// Choice is what the user does with a step that waits for approval.
type Choice int

// The choices.
const (
	Leave Choice = iota
	GoOn
	Edit
	SendBack
)

// ShowApproval prints what a step that waits for approval has written.
func (u *UI) ShowApproval(approval engine.Approval) {
	s, what := u.Err, "answered"
	if approval.Handoff != "" {
		what = "wrote " + approval.Handoff
	}
	s.Printf("\n%s %s %s:\n%s\n", s.Yellow("?"), s.Bold(string(approval.Step)), what, indented(s.wrap(approval.Text, 2)))
}

// AskApproval asks what to do with the step until it has an answer. Only a
// handoff can be edited, and with SendBack comes the user's note.
func (u *UI) AskApproval(ctx context.Context, editable bool) (choice Choice, note string) {
	s := u.Err
	var edit Styled
	if editable {
		edit = Sprintf("%s edit it · ", s.Cyan("e"))
	}
	for {
		answer, _ := u.prompt(ctx, Sprintf("\n%s go on · %s%s send it back with a note · %s decide later: ", s.Cyan("y"), edit, s.Cyan("b"), s.Cyan("Enter")))
		switch strings.ToLower(answer) {
		case "", "q":
			return Leave, ""
		case "y", "yes":
			return GoOn, ""
		case "e", "edit":
			if editable {
				return Edit, ""
			}
		case "b", "back":
			if note, _ := u.prompt(ctx, "Your note: "); note != "" {
				return SendBack, note
			}
		}
	}
}
