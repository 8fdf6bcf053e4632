package main

import (
	"github.com/urfave/cli/v2"

	"gitbaton/hooks"
)

// stopSecrets fails if a secret blocks anything that a push sends.
func stopSecrets(c *cli.Context, app *App, gate *hooks.Gate, hook string, push hooks.Push, ranges []hooks.Range) error {
	blocked, err := gate.ScanPush(c.Context, push, ranges)
	if err != nil {
		return noVerdict(c, app, hook, err)
	}
	for _, report := range blocked {
		app.UI.Out.Findings(report)
		app.UI.Err.Verdict(report)
		printWaysOn(app, report, "", hook == hooks.PreCommit)
	}
	if len(blocked) == 0 {
		return nil
	}
	printBypass(app, hook)
	return exitError{code: exitFailed}
}
