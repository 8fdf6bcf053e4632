// Command git-baton runs chains of AI agents on a git repository: each step
// in its own worktree, each step a commit.
package main

import (
	"context"
	"io"
	"log"
	"os"
	"time"

	"gitbaton/cmd/app"
	"gitbaton/cmd/ui"
)

func main() { os.Exit(execute(os.Args[1:])) }

func execute(args []string) int {
	ctx, stop := ui.Interruptible()
	defer stop()
	// A second Ctrl-C ends the process at once. But git passes the first one on
	// to its subcommand, so under `git baton` that arrives twice.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second/2, stop) })
	// net/http logs to stderr when a server sends something unasked, which would break up the live view.
	log.SetOutput(io.Discard)

	env := &Env{App: app.Open(ctx, ""), UI: ui.New(os.Stdin, os.Stdout, os.Stderr)}
	defer env.App.Close()
	root := newRoot(env)
	args = append([]string{"git-baton"}, flagsFirst(root.Commands, args)...)
	return report(ctx, env.UI, root.RunContext(ctx, args))
}
