package app

import (
	"embed"
	"errors"
	"io/fs"
	"path"
)

//go:embed starter
var starterFiles embed.FS

func starterText(name string) string {
	text, _ := starterFiles.ReadFile("starter/" + name) // embedded
	return string(text)
}

// InitResult is the files that were written, and those that were found in place.
type InitResult struct {
	Wrote []string `json:"wrote"`
	Kept  []string `json:"kept"`
}

// Init writes commented settings in .pi, with an agent and a chain to take
// after. It overwrites nothing.
func (a *App) Init() (InitResult, error) {
	result := InitResult{Wrote: []string{}, Kept: []string{}}
	if _, err := a.Repo(); err != nil {
		return result, err
	}
	d, err := a.Definitions()
	if err != nil {
		return result, err
	}
	names := []string{"baton.toml"}
	// The example must not take the place of someone's own tester.
	if own, err := d.Agents.Describe("tester"); err != nil || own.Source == ".pi/agents/tester.md" {
		names = append(names, "agents/tester.md", "chains/add-tests.chain.md")
	}
	for _, name := range names {
		file := d.Settings.InProject(".pi", name)
		switch err := file.Create(starterText(path.Base(name))); {
		case errors.Is(err, fs.ErrExist):
			result.Kept = append(result.Kept, file.String())
		case err != nil:
			return result, err
		default:
			result.Wrote = append(result.Wrote, file.String())
		}
	}
	return result, nil
}
