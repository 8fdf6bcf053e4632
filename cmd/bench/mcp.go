package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// mcp times calls of the subagent tool on a running server, beside the commands that do the same.
func (w *wide) mcp(ctx context.Context) error {
	w.bench.server.Handle(ready)
	return errors.Join(w.mcpIn(ctx, small()), w.mcpIn(ctx, large()))
}

func (w *wide) mcpIn(ctx context.Context, r repository) (err error) {
	at, err := w.branchInClone(ctx, r, "mcp-"+r.name, needleFile)
	if err != nil {
		return err
	}
	if _, err := output(at.shell(ctx, "sleep 1; git status")); err != nil {
		return err
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "bench"}, nil)
	session, err := client.Connect(ctx, &sdk.CommandTransport{Command: at.command(ctx, w.baton.binary, "mcp")}, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	for _, c := range []struct {
		title   string
		args    arguments
		command []string
	}{
		{
			"a chain of 3",
			arguments{"chain": []arguments{{"agent": "scout", "task": "Look"}, {"agent": "planner"}, {"agent": "reviewer"}}},
			[]string{"chain", `scout "Look" -> planner -> reviewer`},
		},
		{"a follow-up", arguments{"action": "continue", "agent": "reviewer", "message": "Again"}, []string{"continue", "--agent", "reviewer", "Again"}},
		{"`status`", arguments{"action": "status"}, []string{"status"}},
	} {
		samples := make([]sample, w.bench.repeats)
		for i := range samples {
			began := time.Now()
			result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: "subagent", Arguments: c.args})
			if err != nil || result.IsError {
				return errors.Join(err, fmt.Errorf("%s gave %s", c.title, asJSON(result)))
			}
			samples[i].wall = time.Since(began)
		}
		typed, err := w.repeat(ctx, at, w.baton.binary, c.command...)
		if err != nil {
			return err
		}
		w.note(c.title+" over MCP, "+r.name, "as a command: "+duration(typed.wall), medianOf(samples))
	}
	return nil
}
