package step

import (
	"context"
	"fmt"
	"path"
	"strings"

	"gitbaton/agents/tools"
	"gitbaton/chains/findings"
	"gitbaton/gitops"
)

// reviewTools returns what lets a reviewer that can read files look into their past.
func (t *attempt) reviewTools() []tools.Tool {
	if !t.runner.Options.Review || !t.resolved.Agent.Has("read") {
		return nil
	}
	offered := []tools.Tool{
		tools.New("read_base", "Read a file as it was before the change.",
			`{"type":"object","properties":{"path":{"type":"string"},"offset":{"type":"integer"},"limit":{"type":"integer"}},"required":["path"]}`, t.readBase),
		tools.New("line_history", "Show the last commits that changed a line.",
			`{"type":"object","properties":{"path":{"type":"string"},"line":{"type":"integer"}},"required":["path","line"]}`, t.lineHistory),
	}
	for i, tool := range offered {
		offered[i] = t.files.tools.Masked(tools.ReadOnly(tool))
	}
	return offered
}

type readBaseArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`
}

func (t *attempt) readBase(_ context.Context, args readBaseArgs) (string, error) {
	const mostLines, mostBytes = 500, 32 << 10
	code, err := findings.CodeOf(t.run, t.files.clean)
	if err != nil {
		return "", err
	}
	lines, found, err := code.Lines(code.Base, t.fromRoot(args.Path))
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
	return t.files.tools.Fit(text.String()), nil
}

type lineHistoryArgs struct {
	Path string `json:"path"`
	Line int    `json:"line"`
}

func (t *attempt) lineHistory(ctx context.Context, args lineHistoryArgs) (string, error) {
	const mostCommits = 5
	log, err := t.run.Repo.LineLog(ctx, gitops.ParseHash(t.run.Base), t.fromRoot(args.Path), args.Line, args.Line, mostCommits)
	return t.files.tools.Fit(log), err
}

// fromRoot returns a path that the step gave as one from the repository's root.
func (t *attempt) fromRoot(name string) string {
	if inside, ok := strings.CutPrefix(name, t.files.lease.Dir()+"/"); ok {
		return findings.CleanPath(inside)
	}
	return findings.CleanPath(path.Join(t.spec.Step.Cwd, name))
}
