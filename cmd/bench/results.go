package main

import (
	"context"
	"fmt"
	"strings"

	"gitbaton/agents/models/modeltest"
)

// ready is a model that has nothing to do and nothing to object to.
func ready(modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "Verdict: ready"} }

// once times a command line of git-baton that changes what the next one finds.
func (w *wide) once(ctx context.Context, at *site, line string) (sample, error) {
	s, _, err := timed(at.command(ctx, w.baton.binary, strings.Fields(line)...))
	return s, err
}

// results times what is done with a finished run, for a small change and a large one.
func (w *wide) results(ctx context.Context) error {
	w.bench.server.Handle(ready)
	for _, files := range []int{4, 3000} {
		at, err := w.branchInClone(ctx, large(), fmt.Sprint("results-", files), needleFile)
		if err != nil {
			return err
		}
		const edit = `sh "git ls-files '*.go' | %s -%d | while read -r f; do echo // >>$f; done"`
		chain := fmt.Sprintf("("+edit+" | "+edit+`) -> reviewer "Look"`, "head", files/2, "tail", files/2)
		if _, err := output(at.shell(ctx, `sleep 1; git status; "$1" chain "$2"`, w.baton.binary, chain)); err != nil {
			return err
		}
		for _, line := range []string{
			"diff", "report --format md", "try -- true", "redo last 2", "continue --agent reviewer Again",
			"land", "undo", "land --squash", "undo", "land --split --branch part", "drop last --force",
		} {
			s, err := w.once(ctx, at, line)
			if err != nil {
				return fmt.Errorf("%s: %w", line, err)
			}
			w.note(fmt.Sprintf("`%s`, a change to %d files, large", line, files), "", s)
		}
	}
	return nil
}

// history times the commands that read every run, first with no cache.
func (w *wide) history(ctx context.Context) error {
	w.bench.server.Handle(ready)
	at, err := w.branchInClone(ctx, small(), "history", needleFile)
	if err != nil {
		return err
	}
	made := 0
	for _, runs := range []int{500, 5000} {
		if _, err := output(at.shell(ctx, `seq "$2" | xargs -P2 -n1 "$1" run reviewer Look >/dev/null 2>&1; git gc -q`, w.baton.binary, fmt.Sprint(runs-made))); err != nil {
			return err
		}
		made = runs
		for _, line := range []string{"status", "status --all --json", "log --json", "cost", "run reviewer Look"} {
			if _, err := output(at.shell(ctx, "rm -rf .git/baton/cache")); err != nil {
				return err
			}
			first, err := w.once(ctx, at, line)
			if err != nil {
				return err
			}
			later, err := w.repeat(ctx, at, w.baton.binary, strings.Fields(line)...)
			if err != nil {
				return err
			}
			w.note(fmt.Sprintf("`%s`, after %d runs", line, runs), "with no cache: "+duration(first.wall), later)
		}
	}
	return nil
}
