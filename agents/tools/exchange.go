package tools

import (
	"context"

	"gitbaton/agents/models"
)

// An Exchange is what passes between one call and its conversation, apart from
// the arguments and the text of the result.
type Exchange struct {
	// Seen is all that the model had before it when it made the call, and its reply.
	Seen []models.Message
	// Images are added by the tool, to go with a result that is not an error.
	Images []models.Image

	// visited holds the paths under the worktree's root that the call has used.
	visited []string
}

type exchangeKey struct{}

// WithExchange returns the context for a call that has e as its Exchange.
func WithExchange(ctx context.Context, e *Exchange) context.Context {
	return context.WithValue(ctx, exchangeKey{}, e)
}

// exchangeOf returns an empty Exchange for a call that is part of no conversation.
func exchangeOf(ctx context.Context) *Exchange {
	if e, ok := ctx.Value(exchangeKey{}).(*Exchange); ok {
		return e
	}
	return &Exchange{}
}
