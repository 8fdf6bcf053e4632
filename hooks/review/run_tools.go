package review

import (
	"context"
	"fmt"
	"path"
	"strings"

	"gitbaton/agents/tools"
	"gitbaton/chains/findings"
	"gitbaton/chains/step"
	"gitbaton/gitops"
)

// Tools returns what lets a reviewer that can read files look into their past.
func (Steps) Tools(at step.View) []tools.Tool {
	if !at.Agent.Has("read") {
		return nil
	}
	p := past{at}
	offered := []tools.Tool{
		tools.New("read_base", "Read a file as it was before the change.",
			`{"type":"object","properties":{"path":{"type":"string"},"offset":{"type":"integer"},"limit":{"type":"integer"}},"required":["path"]}`, p.readBase),
		tools.New("line_history", "Show the last commits that changed a line.",
			`{"type":"object","properties":{"path":{"type":"string"},"line":{"type":"integer"}},"required":["path","line"]}`, p.lineHistory),
	}
	for i, tool := range offered {
		offered[i] = at.Workspace.Masked(tools.ReadOnly(tool))
	}
	return offered
}

// past answers a step's questions about the code before the change.
type past struct{ at step.View }

type readBaseArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`
}

func (p past) readBase(_ context.Context, args readBaseArgs) (string, error) {
	const mostLines, mostBytes = 500, 32 << 10
	code, err := findings.CodeOf(p.at.Run, p.at.Mask)
	if err != nil {
		return "", err
	}
	lines, found, err := code.Lines(code.Base, p.fromRoot(args.Path))
	first := max(args.Offset, 1)
	switch {
	case err != nil:
		return "", err
	case !found:
		return "", fmt.Errorf("there was no %s before the change", args.Path)
	case first > len(lines):
		return "", fmt.Errorf("%s had %d lines of text before the change", args.Path, len(lines))
	}
	count := mostLines
	if args.Limit > 0 {
		count = min(args.Limit, count)
	}
	var text strings.Builder
	for i, line := range lines[first-1:] {
		if i == count || text.Len() > mostBytes {
			fmt.Fprintf(&text, "[continue with offset=%d]", first+i)
			break
		}
		text.WriteString(line + "\n")
	}
	return p.at.Workspace.Fit(text.String()), nil
}

type lineHistoryArgs struct {
	Path string `json:"path"`
	Line int    `json:"line"`
}

func (p past) lineHistory(ctx context.Context, args lineHistoryArgs) (string, error) {
	const mostCommits = 5
	log, err := p.at.Run.Repo.LineLog(ctx, gitops.ParseHash(p.at.Run.Base), p.fromRoot(args.Path), args.Line, args.Line, mostCommits)
	return p.at.Workspace.Fit(log), err
}

// fromRoot returns a path that the step gave as one from the repository's root.
func (p past) fromRoot(name string) string {
	if inside, ok := strings.CutPrefix(name, p.at.Workspace.Root()+"/"); ok {
		return findings.CleanPath(inside)
	}
	return findings.CleanPath(path.Join(p.at.Step.Cwd, name))
}
