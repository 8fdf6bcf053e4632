package land

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"gitbaton/chains/commitmsg"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// record returns what the landing's trailers say.
func (l *landing) record(plan plan) trail.Landed {
	landed := trail.Landed{Step: l.step, ResolvedBy: plan.resolver.ID, Lacks: len(l.missing)}
	if len(plan.left) > 0 {
		landed.Paths = l.request.Paths
	}
	if len(plan.left) > 0 && plan.text != "" {
		landed.Paths = gitops.Exactly(plan.taken)
	}
	for _, run := range l.rest.Runs {
		// An ancestor that was redone, or had not finished, is here only in part.
		if run == l.run || run.Complete() && landed.Paths == nil {
			landed.Runs = append(landed.Runs, run.ID)
		}
	}
	return landed
}

// describe returns the subject and body of the landing's last commit.
func (l *landing) describe(plan plan) (string, error) {
	if text := cmp.Or(plan.text, strings.TrimSpace(l.request.Message)); text != "" {
		return text, nil
	}
	message, err := commitmsg.Of(l.rest.Runs, plan.taken)
	if err != nil {
		return "", fmt.Errorf("describe run %s: %w", l.run.ID, err)
	}
	if len(plan.left) > 0 {
		message = message.OfPart(list.Brief(plan.taken), list.Brief(plan.left))
	}
	return message.String(), nil
}

// message returns the message of the landing's last commit, as the user and their hooks leave it.
func (l *landing) message(ctx context.Context, hooks *gitops.CommitHooks, plan plan) (string, error) {
	text, err := l.describe(plan)
	if err == nil && strings.TrimSpace(l.request.Message) == "" && !l.request.KeepRecord {
		text, err = l.withoutQuotations(ctx, text, plan)
	}
	if err != nil {
		return "", err
	}
	trailers := l.record(plan).Trailers()
	if plan.method == Squashed {
		trailers = append(l.run.ID.Trailers(), trailers...)
	}
	var edit func(string) (string, error)
	if l.request.Edit {
		edit = func(message string) (string, error) { return l.edit(ctx, message, trailers) }
	}
	message, err := hooks.Message(ctx, withTrailers(text, trailers), edit)
	return withTrailers(message, trailers), err
}

func (l *landing) edit(ctx context.Context, message string, trailers gitops.Trailers) (string, error) {
	hint := fmt.Sprintf("This is the message for landing run %s.\nComments are removed, and an empty message lands nothing.\nThe Baton trailers always stay.\n", l.run.ID)
	message, err := l.repo.EditMessage(ctx, message, hint)
	if err != nil {
		return "", &trail.Refusal{Reason: err.Error(), Remedy: "Nothing was changed. Try again, or give the message with --message."}
	}
	if withoutTrailers(message, trailers) == "" {
		return "", &trail.Refusal{Reason: "the message is empty", Remedy: "Nothing was changed."}
	}
	return withTrailers(message, trailers), nil
}

// withTrailers returns message with all of trailers in its last paragraph, the
// only one in which git looks, wherever a hook or the user has left them.
func withTrailers(message string, trailers gitops.Trailers) string {
	block := strings.TrimLeft(gitops.Message("", trailers), "\n")
	message = strings.TrimSpace(message)
	if strings.Contains("\n"+lastParagraph(message)+"\n", "\n"+block) {
		return message + "\n"
	}
	message = withoutTrailers(message, trailers)
	own := gitops.Commit{Message: message}.Trailers()
	if len(own) == strings.Count(lastParagraph(message), "\n")+1 {
		return message + "\n" + block
	}
	return message + "\n\n" + block
}

// lastParagraph returns "" for a message that is only a subject.
func lastParagraph(message string) string {
	at := strings.LastIndex(message, "\n\n")
	if at < 0 {
		return ""
	}
	return message[at+len("\n\n"):]
}

func withoutTrailers(message string, trailers gitops.Trailers) string {
	message = "\n" + message + "\n"
	for _, trailer := range trailers {
		message = strings.Replace(message, "\n"+trailer.Key+": "+trailer.Value+"\n", "\n", 1)
	}
	return strings.TrimSpace(strings.ReplaceAll(message, "\n\n\n", "\n\n"))
}
