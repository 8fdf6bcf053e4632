package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/gitops"
)

// actionWithRest is [Env.action] for a command that takes at most most
// arguments, and after "--" any number of paths or the words of a command.
func (env *Env) actionWithRest(most int, do func(c *cli.Context, env *Env, words, rest []string) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		words, rest := c.Args().Slice(), []string(nil)
		if at := slices.Index(words, "--"); at >= 0 {
			words, rest = words[:at], words[at+1:]
		}
		if most != anyNumber && len(words) > most {
			return fmt.Errorf("usage: %s %s", c.Command.HelpName, c.Command.ArgsUsage)
		}
		return do(c, env, words, rest)
	}
}

// pathsFromRoot turns the paths that the user typed into those of [gitops.Selects].
func (env *Env) pathsFromRoot(typed []string) (paths []string, err error) {
	repo, err := env.App.Repo()
	if err != nil {
		return nil, err
	}
	for _, name := range typed {
		mark := ""
		for _, spelling := range []string{gitops.ExcludeMark, ":^", ":(exclude)"} {
			if rest, ok := strings.CutPrefix(name, spelling); ok {
				mark, name = gitops.ExcludeMark, rest
			}
		}
		if name == "" {
			return nil, fmt.Errorf("an empty path names nothing; for everything, give %q", ".")
		}
		if fromRoot, ok := strings.CutPrefix(name, ":/"); ok {
			name = repo.Dir + "/" + fromRoot + "/."
		}
		path, err := pathFromRoot(repo, name)
		if err != nil {
			return nil, err
		}
		paths = append(paths, mark+path)
	}
	return paths, nil
}
