package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst reorders a command line so that flags work anywhere before "--":
// urfave/cli stops reading them at the first argument. The user's own "--"
// stays among the arguments, since it is part of an expression.
func flagsFirst(commands []*cli.Command, args []string) []string {
	if len(args) == 0 || args[len(args)-1] == "--generate-bash-completion" {
		return args
	}
	at := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(args[0]) })
	if at < 0 {
		return args
	}
	command, rest := commands[at], args[1:]
	if len(command.Subcommands) > 0 {
		return append([]string{args[0]}, flagsFirst(command.Subcommands, rest)...)
	}
	flags, words := []string{args[0]}, []string{"--"}
	for i := 0; i < len(rest); i++ {
		name, _, inline := strings.Cut(strings.TrimLeft(rest[i], "-"), "=")
		switch {
		case rest[i] == "--":
			return slices.Concat(flags, words, rest[i:])
		case !strings.HasPrefix(rest[i], "-") || name == "" || strings.ContainsAny(name, " \t\n>"):
			words = append(words, rest[i])
		case name == "h" || name == "help":
			return []string{args[0], "--help"}
		case inline || !takesValue(command, name):
			flags = append(flags, rest[i])
		case i+1 == len(rest):
			return append(flags, rest[i]) // for cli to say that its value is missing
		default:
			flags = append(flags, rest[i], rest[i+1])
			i++
		}
	}
	return append(flags, words...)
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		valued, ok := flag.(cli.DocGenerationFlag)
		return ok && valued.TakesValue() && slices.Contains(flag.Names(), name)
	})
}

// anyNumber is the most arguments of a command that ends in free text.
const anyNumber = -1

// action returns a command's Action. It gives do the arguments, without "--",
// provided that there are between least and most of them.
func (env *Env) action(least, most int, do func(c *cli.Context, env *Env, args []string) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		args := c.Args().Slice()
		if at := slices.Index(args, "--"); at >= 0 {
			args = slices.Delete(args, at, at+1)
		}
		if len(args) < least || most != anyNumber && len(args) > most {
			return wrongUsage(c)
		}
		if err := refuseEmpty(c); err != nil {
			return err
		}
		return do(c, env, args)
	}
}

// actionWithRest is [Env.action] for a command that takes at most most
// arguments, and after "--" any number of paths or the words of a command.
func (env *Env) actionWithRest(most int, do func(c *cli.Context, env *Env, words, rest []string) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		words, rest := c.Args().Slice(), []string(nil)
		if at := slices.Index(words, "--"); at >= 0 {
			words, rest = words[:at], words[at+1:]
		}
		if most != anyNumber && len(words) > most {
			return wrongUsage(c)
		}
		if err := refuseEmpty(c); err != nil {
			return err
		}
		return do(c, env, words, rest)
	}
}

// refuseEmpty keeps an unset variable in a script from standing for a default:
// --verify would check nothing, --branch would land here, and RUN would be the last.
func refuseEmpty(c *cli.Context) error {
	if c.Args().Present() && c.Args().First() == "" {
		return fmt.Errorf("the first argument is empty; %w", wrongUsage(c))
	}
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		// An empty description clears one, and Pi passes its session even if it keeps none.
		if !c.IsSet(name) || name == "description" || name == "session" {
			continue
		}
		var values []string
		switch flag.(type) {
		case *cli.StringFlag:
			values = []string{c.String(name)}
		case *cli.StringSliceFlag:
			values = c.StringSlice(name)
		}
		if slices.ContainsFunc(values, func(value string) bool { return strings.TrimSpace(value) == "" }) {
			return fmt.Errorf("--%s is empty; give a value, or leave it out", name)
		}
	}
	return nil
}

func wrongUsage(c *cli.Context) error {
	return fmt.Errorf("usage: %s", strings.TrimSpace(c.Command.HelpName+" "+c.Command.ArgsUsage))
}

// jsonFlag is on every command that reports.
func jsonFlag() cli.Flag { return switchFlag("json", "print JSON") }

// switchFlag is a flag without a value.
func switchFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// example is the description of a command: what it does, and lines to type.
func example(text string, lines ...string) string {
	return strings.TrimSpace(text + "\n\nExample:\n  " + strings.Join(lines, "\n  "))
}
