package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
)

func workCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "work", ArgsUsage: "RUN --shard I/N", Usage: "do one shard of a run that is spread, in any clone",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "shard", Usage: "do shard `I/N`, with I from 1 to N"},
			remoteFlag(),
			&cli.StringFlag{Name: "model", Usage: "use `MODEL` for the shard's items"},
			&cli.StringFlag{Name: "thinking", Usage: "think at `LEVEL`"},
			&cli.StringFlag{Name: "max-cost", Usage: "pause once the shard has cost `USD`", DefaultText: "its part of the run's cap"},
			timeoutFlag(),
			switchFlag("yes", "approve the run, and what the project asks for"),
			jsonFlag(),
		},
		Description: example("It fetches the run, does the shard's items and pushes each as it ends. Items that are\n"+
			"finished are skipped, so it can be run again, or twice at once. Here last is the\nnewest run that waits for workers in the remote.",
			"git baton work last --shard 3/8 --yes"),
		Action: env.action(1, 1, work),
	}
}

func work(c *cli.Context, env *Env, args []string) error {
	if !c.IsSet("shard") {
		return errors.New("say which shard to do, as in --shard 1/8")
	}
	shard, err := trail.ParseShard(c.String("shard"))
	if err != nil {
		return fmt.Errorf("--shard %w", err)
	}
	amendment, err := amendmentOf(c)
	if err != nil {
		return err
	}
	request := app.WorkRequest{
		Run: args[0], Remote: c.String("remote"), Shard: shard, Amendment: amendment, Timeout: readMode(c).Timeout,
		Waiting: func() {
			env.UI.Err.Printf("Shard %s is at work in this clone already; waiting for that to end.\n", shard)
		},
	}
	worked, err := env.App.Work(c.Context, request, frontend(c, env))
	if err := conclude(c, env, worked, err, env.UI.Out.Worked); err != nil {
		return err
	}
	return exitFor(c.Context, worked.Status)
}

func remoteFlag() cli.Flag {
	return &cli.StringFlag{Name: "remote", Usage: "exchange the shards' work through `REMOTE`", DefaultText: "the branch's, or origin"}
}

// spreadFlags are on every command that starts or resumes a chain.
func spreadFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "spread", Usage: "at a fan-out, share the run and leave its items to `N` shards"},
		remoteFlag(),
		switchFlag("with-snapshot", "with --spread, also send the uncommitted work that the run starts from"),
	}
}

// readSpreadFlags adds those of spreadFlags that a command has to an amendment.
func readSpreadFlags(c *cli.Context, a *engine.Amendment) (err error) {
	a.Sharing = trail.Sharing{Remote: c.String("remote"), WithSnapshot: c.Bool("with-snapshot")}
	if !c.IsSet("spread") {
		return nil
	}
	if a.Spread, err = strconv.Atoi(c.String("spread")); err != nil || a.Spread < 1 || a.Spread > trail.MostShards {
		return fmt.Errorf("--spread %q is not a number of shards from 1 to %d", c.String("spread"), trail.MostShards)
	}
	return nil
}

func missingFlags() []cli.Flag {
	return []cli.Flag{
		switchFlag("wait", "wait for the items that shards have yet to push"),
		switchFlag("here", "do those items in this clone instead"),
	}
}

// readMissing reads missingFlags.
func readMissing(c *cli.Context) (engine.Missing, error) {
	switch wait, here := c.Bool("wait"), c.Bool("here"); {
	case wait && here:
		return 0, errors.New("give --wait or --here, not both")
	case wait:
		return engine.AwaitShards, nil
	case here:
		return engine.DoHere, nil
	}
	return engine.StartShards, nil
}
