package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"gitbaton/cmd/app"
)

// defaultParts is as many pull requests as one person follows.
const defaultParts = 10

func landCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "land", ArgsUsage: "[RUN] [-- PATH...]",
		Usage: "bring a finished run onto its branch",
		Description: example("The branch gains the code and memory of the run and of those it goes on from, and its history\n"+
			"every handoff. If the branch has moved, the run's check runs on the merged result first. If\n"+
			"anything is in the way, nothing changes. Without RUN it is the newest run made in this clone\n"+
			"that is not a review. With paths, the rest can land later.",
			"git baton land", "git baton land 3fa9 --squash --edit", "git baton land --resolve", "git baton land -- docs README.md",
			"git baton land --split --parts 5"),
		Flags: []cli.Flag{
			switchFlag("squash", "make one commit in place of the run's; --squash=false keeps them, even if they quote uncommitted work"),
			&cli.StringFlag{Name: "message", Aliases: []string{"m"}, Usage: "use `TEXT` as the last commit's message"},
			&cli.BoolFlag{Name: "edit", Aliases: []string{"e"}, Usage: "open that message in your editor", DisableDefaultText: true},
			&cli.StringFlag{Name: "branch", Usage: "land on the branch `NAME`, making it if need be"},
			switchFlag("split", "put the run's independent parts on new branches, whose names start with --branch"),
			&cli.IntFlag{Name: "parts", Usage: "let --split make at most `N` branches, by grouping folders", Value: defaultParts},
			&cli.StringFlag{Name: "step", Usage: "take the member `STEP` of a pick in place of the one that was kept"},
			switchFlag("force", "land work that a review found not ready"),
			switchFlag("resolve", "have an agent resolve a conflict, or mend a merge that fails the check"),
			&cli.StringFlag{Name: "model", Usage: "use `MODEL` for --resolve"},
			&cli.StringFlag{Name: "max-cost", Usage: "let --resolve bring the run's cost up to `USD`", DefaultText: "the run's cap"},
			switchFlag("no-check", "do not run the run's check on the merged result"),
			switchFlag("no-verify", "do not run the pre-commit and commit-msg hooks"),
			switchFlag("yes", "approve running the check of a run from another clone"),
			jsonFlag(),
		},
		Action: env.actionWithRest(1, landRun),
	}
}

func landRun(c *cli.Context, env *Env, words, rest []string) error {
	request := app.LandRequest{
		Run: cmp.Or(words...), Step: c.String("step"), Branch: c.String("branch"), Message: c.String("message"), Edit: c.Bool("edit"),
		Force: c.Bool("force"), Resolve: c.Bool("resolve"), NoCheck: c.Bool("no-check"), NoVerify: c.Bool("no-verify"),
	}
	if c.IsSet("squash") {
		request.Squash = new(c.Bool("squash"))
	}
	// An unset variable in a script must not turn a part into the whole.
	if len(rest) == 0 && slices.Contains(c.Args().Slice(), "--") {
		return errors.New("give a path after --, or leave that out to land the whole run")
	}
	if !request.Resolve && (c.IsSet("model") || c.IsSet("max-cost")) {
		return errors.New("--model and --max-cost are for the resolver; add --resolve")
	}
	if c.IsSet("parts") && (!c.Bool("split") || c.Int("parts") < 1) {
		return errors.New("--parts takes a number from 1, and goes with --split")
	}
	if c.Bool("split") {
		request.Split = c.Int("parts")
	}
	var err error
	if request.Amendment, err = amendmentOf(c); err != nil {
		return err
	}
	if request.Paths, err = env.pathsFromRoot(rest); err != nil {
		return err
	}
	_, landed, err := env.App.Land(c.Context, request, frontend(c, env))
	return conclude(c, env, landed, err, env.UI.Out.Landed)
}

func undoCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name:  "undo",
		Usage: "take the last landing back",
		Description: example("The branch, the index and the files return to what they were. The run is kept, and can\n"+
			"land again. If that would lose later commits or edits, or the landing has been pushed,\n"+
			"nothing changes.", "git baton undo"),
		Flags: []cli.Flag{switchFlag("force", "take back a landing that has been pushed; the remote keeps it"), jsonFlag()},
		Action: env.action(0, 0, func(c *cli.Context, env *Env, _ []string) error {
			undone, err := env.App.Undo(c.Context, c.Bool("force"))
			return conclude(c, env, undone, err, env.UI.Out.Undone)
		}),
	}
}
