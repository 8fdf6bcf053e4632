package main

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/source"
	"gitbaton/chains/engine"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
	"gitbaton/cmd/ui"
	"gitbaton/gitops"
)

func continueCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "continue", ArgsUsage: "[RUN] TEXT", Usage: "ask for more, on a run's result",
		Flags: followUpFlags(&cli.StringFlag{Name: "agent", Usage: "give TEXT to `AGENT`, or to a step of the run"}),
		Description: example("The last agent that changed code gets TEXT, with its conversation, the handoffs and\n"+
			"the review. The steps that followed it run again, in a new run that lands with its parent.",
			"git baton continue 'Also handle an empty name.'", "git baton continue last --agent planner 'Leave the schema alone.'"),
		Action: env.action(0, anyNumber, func(c *cli.Context, env *Env, args []string) (err error) {
			request := app.ContinueRequest{Agent: c.String("agent")}
			if startsWithRun(c.Args().Slice()) {
				request.Run, args = args[0], args[1:]
			}
			if request.Text, request.FollowUp, err = readFollowUp(c, env, args); err != nil {
				return err
			}
			result, err := env.App.Continue(c.Context, request, frontend(c, env))
			return printResult(c, env, result, err)
		}),
	}
}

var runName = source.Pattern(`^(last|[0-9a-f]{8}|[a-f]*[0-9][0-9a-f]{3,}|(refs/)?(baton/)?[0-9]{8}-\S*)$`)

// startsWithRun tells "RUN TEXT" from a text alone, without looking at the runs:
// a mistyped run must be refused, and never become part of the text.
func startsWithRun(words []string) bool {
	if len(words) == 0 || words[0] == "--" {
		return false
	}
	isWord := func(text string) bool { return !strings.ContainsAny(text, " \t\n") }
	return runName().MatchString(words[0]) || slices.Index(words, "--") == 1 || len(words) == 2 && isWord(words[0]) && !isWord(words[1])
}

func redoCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "redo", ArgsUsage: "RUN STEP [TEXT]", Usage: "run a chain again from one of its steps", Flags: followUpFlags(withFlag()),
		Description: example("The new run keeps the steps before and beside STEP, and its agents are told TEXT. Naming a member\n"+
			"that a group did not pick takes that member's work instead.",
			"git baton redo last worker 'Use the existing cache.' --model claude-opus", "git baton redo last worker --with plan.md=my-plan.md"),
		Action: env.action(2, anyNumber, func(c *cli.Context, env *Env, args []string) (err error) {
			request := app.RedoRequest{Run: args[0], Step: args[1]}
			if request.With, err = readWith(c, env); err != nil {
				return err
			}
			if request.Text, request.FollowUp, err = readFollowUp(c, env, args[2:]); err != nil {
				return err
			}
			result, err := env.App.Redo(c.Context, request, frontend(c, env))
			return printResult(c, env, result, err)
		}),
	}
}

func followUpFlags(own cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		own,
		&cli.StringFlag{Name: "task-file", Usage: "read TEXT from `FILE`, or with - from stdin"},
		&cli.StringFlag{Name: "verify", Usage: "check the work with `COMMAND`, in place of the run's own"},
		approveFlag(),
		switchFlag("land", "land the run when it is done"),
		switchFlag("dry-run", "print the plan, and run nothing"),
	}, append(spreadFlags(), driveFlags()...)...)
}

func approveFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "approve", Usage: "pause after `STEP`, for you to read, edit or send back its work"}
}

func withFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "with", Usage: "replace a handoff with your own: `NAME=FILE`, as in plan.md=my-plan.md"}
}

// readFollowUp reads followUpFlags, and the text that they and words give.
func readFollowUp(c *cli.Context, env *Env, words []string) (text string, choices app.FollowUp, err error) {
	choices = app.FollowUp{Mode: readMode(c), Verify: c.String("verify"), Approve: c.StringSlice("approve"), Land: c.Bool("land"), DryRun: c.Bool("dry-run")}
	if choices.Amendment, err = amendmentOf(c); err != nil {
		return "", choices, err
	}
	text, err = withTaskFile(c, env, strings.Join(words, " "))
	return text, choices, err
}

// readWith reads the files that --with names, by handoff.
func readWith(c *cli.Context, env *Env) (map[string]string, error) {
	texts := map[string]string{}
	for _, pair := range c.StringSlice("with") {
		name, file, paired := strings.Cut(pair, "=")
		if !paired || name == "" {
			return nil, fmt.Errorf("--with %q: give a handoff and a file, as in --with plan.md=my-plan.md", pair)
		}
		name = path.Clean(name)
		if _, twice := texts[name]; twice {
			return nil, fmt.Errorf("--with names %s twice", name)
		}
		text, err := readText(env, file, "handoff")
		if err != nil {
			return nil, fmt.Errorf("--with %s: %w", name, err)
		}
		texts[name] = text
	}
	return texts, nil
}

// decide shows a step that waits for approval on the terminal, and asks what to do with it.
func (env *Env) decide(ctx context.Context, run *trail.Run, approval engine.Approval) (app.Decision, error) {
	var decision app.Decision
	typed := approval.Text
	env.UI.ShowApproval(approval)
	if changes, err := run.DiffStat(ctx); err == nil && len(changes) > 0 {
		env.UI.Err.DiffStat(changes, filesInQuestion)
	}
	// The user's edit stays on disk unless the run takes it.
	draft := filepath.Join(run.Local(), "edited", string(approval.Step), path.Base(approval.Handoff))
	for {
		choice, note := env.UI.AskApproval(ctx, approval.Handoff != "")
		if choice == ui.GoOn {
			decision.Approve = true
			return decision, nil
		}
		if choice != ui.Edit {
			if typed != approval.Text {
				env.UI.Warn("your edit is not used; it is kept in " + draft)
			}
			return app.Decision{Note: note}, nil
		}
		text, err := editText(ctx, run.Repo, draft, typed)
		if err == nil {
			if strings.TrimSpace(text) != "" {
				typed = text // if it is refused, the next edit goes on from it
			}
			err = plan.CheckHandoffs(run, run.Tip(), map[string]string{approval.Handoff: text})
		}
		if err != nil {
			env.UI.Warn(fmt.Sprintf("%s stays as it was: %v", approval.Handoff, err))
			continue
		}
		decision.Edited = text
		if text == approval.Text {
			decision.Edited = ""
		}
		env.UI.Err.Printf("%s\n", editedLine(approval.Handoff, decision.Edited != ""))
	}
}

func editedLine(handoff string, changed bool) string {
	if changed {
		return "If you go on, the run has your " + handoff + "."
	}
	return handoff + " is unchanged."
}

// editText opens a text in the user's editor, by way of the file draft.
func editText(ctx context.Context, repo *gitops.Repo, draft, text string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(draft), 0o700); err != nil {
		return "", err
	}
	if err := os.WriteFile(draft, []byte(text+"\n"), 0o600); err != nil {
		return "", err
	}
	if err := repo.Edit(ctx, draft); err != nil {
		return "", err
	}
	saved, err := os.ReadFile(draft)
	return strings.TrimSuffix(source.Decode(saved), "\n"), err
}
