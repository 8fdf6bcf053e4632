package main

import (
	"github.com/urfave/cli/v2"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
	"gitbaton/cmd/ui"
)

func verifyCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "verify", Usage: "check that a run's record has not been altered", ArgsUsage: "[RUN]",
		Description: example("Checks each Baton-Read and Baton-Wrote against the blobs, and the steps against run.json. It exits 1, naming the step, if they disagree.",
			"git baton verify last"),
		Flags: []cli.Flag{jsonFlag()}, Action: withRuns(env, 0, 1, verifyRun),
	}
}

func verifyRun(c *cli.Context, env *Env, runs *trail.Trail, words []string) error {
	result, err := audit.Verify(c.Context, runs, nameOrLast(words))
	err = render(c, env, result, err, ui.Verification)
	if err == nil && !result.OK {
		return exitError{code: exitFailed}
	}
	return err
}
