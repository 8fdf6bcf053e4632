package tools

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// visit notes that the call in ctx uses a path under the worktree's root.
func visit(ctx context.Context, rel string) {
	if e := exchangeOf(ctx); !slices.Contains(e.visited, rel) {
		e.visited = append(e.visited, rel)
	}
}

// instructed ends a tool's results and errors with the instructions for the paths that it used.
func (w *Workspace) instructed(tool Tool) Tool {
	if w.config.Instructions == nil {
		return tool
	}
	call := tool.Call
	tool.Call = func(ctx context.Context, args json.RawMessage) (string, error) {
		text, err := call(ctx, args)
		if errors.As(err, new(Halt)) {
			return text, err
		}
		instructions := w.instructionsFor(exchangeOf(ctx).visited)
		switch {
		case instructions == "":
			return text, err
		case err != nil:
			return text, errors.Join(err, errors.New("\n"+instructions))
		}
		return strings.TrimSuffix(text, "\n") + "\n\n" + instructions, nil
	}
	return tool
}

func (w *Workspace) instructionsFor(paths []string) string {
	var texts []string
	for _, rel := range paths {
		if text := w.config.Instructions(rel); text != "" {
			texts = append(texts, text)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.instructions = append(w.instructions, texts...)
	return strings.Join(texts, "\n\n")
}

// Instructions returns all that Config.Instructions has added to results, since
// each is given once and has to outlast a summary of the conversation.
func (w *Workspace) Instructions() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.instructions)
}
