package main

import (
	"errors"
	"path"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/chains"
	"gitbaton/gitops/disk"
	"gitbaton/gitops/ignore"
)

func eachCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "each", ArgsUsage: "GLOB... -- TASK", Usage: "do one task for each of many files or folders, side by side",
		Description: example("An agent does TASK for each path, with no planning step, and their work is merged. A GLOB is\n"+
			"read from the current folder; one that starts with ! leaves paths out. --verify checks each\n"+
			"item, and may name it as {path}, or its folder as {dir}. Items that fail are set aside, and\n"+
			"`git baton continue` tries them again.",
			"git baton each '*.go' --verify 'go vet {path}' --sample 3 -- wrap every error with what was being done",
			"git baton each '*.go' '!vendor' --by folder --verify 'go test ./{dir}' -- replace ioutil"),
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "by", Usage: "make an item of each `UNIT`: file or folder", DefaultText: "file"},
			&cli.IntFlag{Name: "sample", Usage: "do `N` items first, and pause to show them and the cost of the rest", DefaultText: "none"},
			&cli.StringFlag{Name: "agent", Usage: "give the items to `AGENT`", DefaultText: "worker"},
			&cli.IntFlag{Name: "concurrency", Usage: "do `N` items at once", DefaultText: "4"},
			&cli.StringFlag{Name: "on-failure", Usage: "when an item fails, `DO` this: skip it, or stop the run", DefaultText: "skip"},
		}, itemFlags()...),
		Action: env.actionWithRest(anyNumber, runEach),
	}
}

// itemFlags are the startFlags that make sense for a fan-out.
func itemFlags() (flags []cli.Flag) {
	for _, flag := range startFlags() {
		switch flag.Names()[0] {
		case "best-of":
			continue
		case "verify":
			flag = &cli.StringFlag{Name: "verify", Usage: "check each item with `COMMAND`, which may name {path} and {dir}"}
		}
		flags = append(flags, flag)
	}
	return flags
}

func runEach(c *cli.Context, env *Env, globs, words []string) error {
	task := chains.TaskExpression(strings.Join(words, " "))
	if len(globs) == 0 || task.Task == "" && !c.IsSet("task-file") {
		return errors.New("give the paths, then \"--\" and the task, as in `git baton each '*.py' -- add type hints`")
	}
	if c.IsSet("sample") && c.Int("sample") < 1 || c.IsSet("concurrency") && c.Int("concurrency") < 1 {
		return errors.New("--sample and --concurrency take a number from 1")
	}
	each := chains.Each{By: c.String("by"), OnFailure: c.String("on-failure"), Agent: c.String("agent"), Sample: c.Int("sample"), Concurrency: c.Int("concurrency")}
	var err error
	if each.Globs, err = env.globsFromRoot(globs); err != nil {
		return err
	}
	expression, err := each.Expression(task.Task)
	if err != nil {
		return err
	}
	expression.Background, expression.Fork = task.Background, task.Fork
	return start(c, env, expression)
}

// globsFromRoot turns globs that were typed in the current folder into those of --scope.
func (env *Env) globsFromRoot(typed []string) (globs []string, err error) {
	repo, err := env.App.Repo()
	if err != nil {
		return nil, err
	}
	here, err := pathFromRoot(repo, ".")
	if err != nil {
		return nil, err
	}
	includes := false
	for _, given := range typed {
		glob, leavesOut := strings.CutPrefix(given, "!")
		mark := strings.TrimSuffix(given, glob)
		includes = includes || !leavesOut
		name, err := pathFromRoot(repo, glob)
		switch {
		case glob == "":
			return nil, errors.New("an empty glob names nothing; for every file, give '*'")
		case err != nil:
			return nil, err
		case strings.ContainsAny(glob, `*?[{`) && disk.Exists(glob), path.IsAbs(glob):
			glob = ignore.Literal(name) // the shell has expanded it, and the file has such a character in its name
		case here == ".":
		case !strings.Contains(glob, "/") && strings.ContainsAny(glob, `*?[{`):
			glob = ignore.Literal(here) + "/**/" + glob
		default:
			glob = "./" + path.Join(ignore.Literal(here), glob)
		}
		globs = append(globs, mark+glob)
	}
	if !includes {
		globs = append(globs, ignore.Literal(here))
	}
	return globs, nil
}
