package land

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// message returns the message of the landing's last commit, whose tree is given.
func (l *landing) message(ctx context.Context, plan plan, tree gitops.Hash) (string, error) {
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
	return subject + "\n" + body + trailerBlock(trailers), nil
}

func (l *landing) subject(verb string) string {
	return strings.TrimSuffix(verb+" "+l.run.Name+": "+trail.Title(l.run.Task), ": ")
}

func (l *landing) trailers() gitops.Trailers {
	return gitops.Trailers{{Key: trail.LandedTrailer, Value: string(l.run.ID)}}
}

// endingIn returns a commit's message with trailers in its last paragraph,
// where git looks for them, even if a hook has dropped them or added another.
func endingIn(commit gitops.Commit, trailers gitops.Trailers) string {
	if commit.Trailers().Get(trail.LandedTrailer) != "" {
		return commit.Message
	}
	block := trailerBlock(trailers)
	commit.Message = strings.Replace(commit.Message, block, "", 1)
	if len(commit.Trailers()) > 0 {
		return commit.Message + strings.TrimPrefix(block, "\n")
	}
	return commit.Message + block
}

// trailerBlock is a blank line and the trailers.
func trailerBlock(trailers gitops.Trailers) string {
	return strings.TrimPrefix(gitops.Message("", trailers), "\n")
}
