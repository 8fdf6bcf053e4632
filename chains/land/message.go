package land

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// message returns the message of the landing's last commit, whose tree is
// given, as the user's hooks leave it.
func (l *landing) message(ctx context.Context, hooks *gitops.CommitHooks, plan plan, tree gitops.Hash) (string, error) {
	subject, body, trailers := l.subject("Land"), "", l.trailers()
	switch plan.method {
	case Merge:
		subject = l.subject("Merge")
	case Squashed:
		squash, err := l.squash(ctx, plan, tree)
		if err != nil {
			return "", fmt.Errorf("describe the squashed run: %w", err)
		}
		// A run whose steps each have their own task is named after the first.
		if steps := l.run.Steps(); len(steps) > 0 {
			subject = cmp.Or(steps[0].Title(), subject)
		}
		subject = cmp.Or(trail.Title(l.run.Task), subject)
		body, trailers = "\n"+squash.Body(), append(l.run.ID.Trailers(), trailers...)
	}
	subject = cmp.Or(strings.TrimSpace(l.request.Message), gitops.OneLine(subject))
	block := strings.TrimPrefix(gitops.Message("", trailers), "\n") // a blank line and the trailers
	message, err := hooks.Message(ctx, subject+"\n"+body+block)
	if err != nil || trailersOf(message).Get(trail.LandedTrailer) != "" {
		return message, err
	}
	// A hook has dropped the trailers or added a paragraph, and git looks only in the last.
	message = strings.Replace(message, block, "", 1)
	if len(trailersOf(message)) > 0 {
		block = strings.TrimPrefix(block, "\n")
	}
	return message + block, nil
}

func trailersOf(message string) gitops.Trailers {
	return gitops.Commit{Message: message}.Trailers()
}

func (l *landing) subject(verb string) string {
	return strings.TrimSuffix(verb+" "+l.run.Name+": "+trail.Title(l.run.Task), ": ")
}

func (l *landing) trailers() gitops.Trailers {
	return gitops.Trailers{{Key: trail.LandedTrailer, Value: string(l.run.ID)}}
}
