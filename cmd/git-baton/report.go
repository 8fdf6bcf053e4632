package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
	"gitbaton/cmd/ui"
)

func reportCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "report", Usage: "write a run up as one HTML file, or as Markdown for a pull request", ArgsUsage: "[RUN]",
		Description: example("RUN defaults to last. The page runs no script and fetches nothing.",
			"git baton report last -o run.html", "git baton report last --format md | gh pr create --fill --body-file -"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`", DefaultText: "stdout; HTML for a terminal goes to the git directory"},
			&cli.StringFlag{Name: "format", Usage: "`html`, md or json", DefaultText: "by the file's name, else html"},
			jsonFlag(),
		},
		Action: withRuns(env, 0, 1, writeReport),
	}
}

func writeReport(c *cli.Context, env *Env, runs *trail.Trail, words []string) error {
	formats := map[string]func(audit.Report) ([]byte, error){
		"html": ui.ReportHTML, "md": ui.ReportMarkdown, "markdown": ui.ReportMarkdown,
		"json": func(d audit.Report) ([]byte, error) { return trail.EncodeJSON(d, "  ") },
	}
	file, format := c.String("output"), strings.ToLower(c.String("format"))
	switch suffix := strings.ToLower(strings.TrimPrefix(filepath.Ext(file), ".")); {
	case c.Bool("json"):
		format = "json"
	case format == "" && formats[suffix] != nil:
		format = suffix
	case format == "":
		format = "html"
	case formats[format] == nil:
		return fmt.Errorf("--format %q: a report is html, md or json", format)
	}
	run, details, err := audit.Describe(c.Context, runs, nameOrLast(words))
	if err != nil {
		return err
	}
	report, err := audit.NewReport(c.Context, run, details)
	if err != nil {
		return err
	}
	text, err := formats[format](report)
	if err != nil {
		return err
	}
	if file == "" && format == "html" && env.UI.Out.Terminal {
		// Nobody reads a page's source, and the checkout is not ours to write in.
		if err := os.MkdirAll(run.Local(), 0o700); err != nil {
			return err
		}
		file = filepath.Join(run.Local(), "report.html")
	}
	if file == "" || file == "-" {
		return env.UI.Out.Content(string(text))
	}
	if err := os.WriteFile(file, text, 0o666); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	env.UI.Err.Printf("Wrote %s\n", file)
	return nil
}
