package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/cmd/app"
)

func loginCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "login", ArgsUsage: "PROVIDER", Usage: "store a provider's key, for hooks and editors to find",
		Description: example("It asks for the key without showing it, or reads it from stdin. The key goes in\n~/.pi/agent/auth.json, which Pi reads too, and comes before the provider's variable.",
			"git baton login anthropic", "printenv OPENAI_API_KEY | git baton login openai"),
		Flags:  []cli.Flag{switchFlag("force", "replace Pi's login to a subscription"), jsonFlag()},
		Action: env.action(0, anyNumber, login),
	}
}

func login(c *cli.Context, env *Env, args []string) error {
	if len(args) > 1 {
		return errors.New("give only the provider: the key is asked for, or read from stdin, to keep it out of your shell's history")
	} else if len(args) == 0 {
		providers, err := env.App.Providers()
		if err != nil {
			return err
		}
		return fmt.Errorf("say which provider the key is for: %s", strings.Join(providers, ", "))
	}
	stored, err := env.App.Login(c.Context, app.LoginRequest{
		Provider: args[0], Force: c.Bool("force"),
		Key: func(provider string) (string, error) { return env.UI.ReadSecret("Key for " + provider + ": ") },
	})
	if errors.Is(err, context.Canceled) {
		return exitError{code: exitInterrupted}
	}
	return conclude(c, env, stored, err, func(stored app.Login) {
		verb := "Stored"
		if stored.Replaced {
			verb = "Replaced"
		}
		env.UI.Out.Printf("%s the key for %s in %s\n", verb, stored.Provider, stored.File)
	})
}
