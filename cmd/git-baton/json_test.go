package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"
)

// TestHelpExamplesPrintJSON gives --json to each example of a command that has it.
func TestHelpExamplesPrintJSON(t *testing.T) {
	root, original := exampleRoot(t), newExampleWorld(t)
	nulls := regexp.MustCompile(`"(\w+)": ?null|^null`)
	for _, args := range helpCalls(t, nil, root.Commands) {
		command, at := root.Command(args[0]), 1
		if len(args) > 1 && command.Command(args[1]) != nil {
			command, at = command.Command(args[1]), 2
		}
		hasJSON := slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool { return flag.Names()[0] == "json" })
		if !hasJSON || slices.ContainsFunc(args, func(arg string) bool { return slices.Contains([]string{"--format", "-o", "--watch"}, arg) }) {
			continue
		}
		t.Run(strings.Join(args, " "), func(t *testing.T) {
			t.Parallel()
			out := original.try(t, slices.Concat(args[:at], []string{"--json"}, args[at:]))
			if !gjson.Valid(out) && !slices.Contains(args, "--transcript") { // which prints an object a line
				t.Errorf("this is not JSON:\n%s", out)
			}
			for _, null := range nulls.FindAllStringSubmatch(out, -1) {
				if null[1] != "error" && null[1] != "cost" && null[1] != "verdict" {
					t.Errorf("only an error, a cost or a verdict may be null, but it has %s", null[0])
				}
			}
		})
	}
}
