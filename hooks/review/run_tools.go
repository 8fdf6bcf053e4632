package review

import (
	"context"
	"fmt"
	"path"
	"strings"

	textdiff "github.com/rogpeppe/go-internal/diff"

	"gitbaton/agents/tools"
	"gitbaton/chains/findings"
	"gitbaton/chains/step"
	"gitbaton/gitops"
)

const (
	readDiffTool = "read_diff"
	readSchema   = `{"type":"object","properties":{"path":{"type":"string"},"offset":{"type":"integer"},"limit":{"type":"integer"}},"required":["path"]}`
)

// Tools returns what lets a reviewer that can read files look into their past.
func (Steps) Tools(at step.View) []tools.Tool {
	if !at.Agent.Has("read") {
		return nil
	}
	p := past{at}
	offered := []tools.Tool{
		tools.New("read_base", "Read a file as it was before the change.", readSchema, p.readBase),
		tools.New("line_history", "Show the last commits that changed a line.",
			`{"type":"object","properties":{"path":{"type":"string"},"line":{"type":"integer"}},"required":["path","line"]}`, p.lineHistory),
	}
	if strings.Contains(at.Run.Task, readDiffTool) { // the task names it if anything is summarised
		offered = append(offered, tools.New(readDiffTool, "Show the diff of a changed file, also of one that is summarised.", readSchema, p.readDiff))
	}
	for i, tool := range offered {
		offered[i] = at.Workspace.Masked(tools.ReadOnly(tool))
	}
	return offered
}

// past answers a step's questions about the code before the change.
type past struct{ at step.View }

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`
}

func (p past) readBase(ctx context.Context, args readArgs) (string, error) {
	code, err := findings.CodeOf(p.at.Run, p.at.Mask)
	if err != nil {
		return "", err
	}
	lines, found, err := code.Lines(code.Base, p.fromRoot(args.Path))
	switch {
	case err != nil:
		return "", err
	case !found:
		return "", fmt.Errorf("there was no %s before the change", args.Path)
	case len(lines) == 0:
		return "", fmt.Errorf("%s had 0 lines of text before the change", args.Path)
	}
	return p.at.Workspace.ReadText(ctx, args.Path, strings.Join(lines, "\n")+"\n", args.Offset, args.Limit)
}

func (p past) readDiff(_ context.Context, args readArgs) (string, error) {
	code, err := findings.CodeOf(p.at.Run, p.at.Mask)
	if err != nil {
		return "", err
	}
	var texts [2][]byte
	for i, tree := range []gitops.Hash{code.Base, code.Tip} {
		lines, _, err := code.Lines(tree, p.fromRoot(args.Path))
		if err != nil {
			return "", err
		}
		if len(lines) > 0 {
			texts[i] = []byte(strings.Join(lines, "\n") + "\n")
		}
	}
	patch := string(textdiff.Diff("before", texts[0], "after", texts[1]))
	lines := strings.Split(strings.TrimSuffix(patch, "\n"), "\n")
	switch {
	case patch == "":
		return "", fmt.Errorf("the change edits no text in a file %s; give one file's path", args.Path)
	case args.Offset > len(lines):
		return "", fmt.Errorf("the diff of %s has %d lines", args.Path, len(lines))
	}
	return p.page(lines, args), nil
}

// page returns the lines of a diff that were asked for, as far as one result can hold them.
func (p past) page(lines []string, args readArgs) string {
	const mostLines, mostBytes = 500, 32 << 10
	first, count := max(args.Offset, 1), mostLines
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
	return p.at.Workspace.Fit(text.String())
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
