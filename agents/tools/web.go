package tools

import (
	"context"
	"fmt"
	"strings"

	"gitbaton/agents/tools/web"
)

type searchArgs struct {
	Query string `json:"query"`
}

func (w *Workspace) webSearch(ctx context.Context, args searchArgs) (string, error) {
	hits, err := w.config.Web.Search(ctx, args.Query)
	found := newListing(0, len(hits))
	for _, hit := range hits {
		found.add(hit.Title + "\n" + hit.URL + "\n" + clip(hit.Snippet, maxMatchLine) + "\n")
	}
	return found.result("results", "narrow the query"), err
}

type fetchArgs struct {
	URL    string `json:"url"`
	Offset int    `json:"offset"`
}

func (w *Workspace) fetch(ctx context.Context, args fetchArgs) (string, error) {
	text, err := web.Fetch(ctx, args.URL)
	if err != nil {
		return "", err
	}
	return pageFrom(text, max(args.Offset, 0))
}

// pageFrom is as much of a page as fits in a result, from a byte offset.
func pageFrom(text string, offset int) (string, error) {
	if offset >= len(text) {
		return "", fmt.Errorf("the page has only %d bytes of text", len(text))
	}
	end := min(offset+maxResult, len(text))
	shown := strings.ToValidUTF8(text[offset:end], "")
	if end < len(text) {
		shown = withNote(shown, fmt.Sprintf("Cut; the page has %d bytes; continue with offset=%d", len(text), end))
	}
	return shown, nil
}
