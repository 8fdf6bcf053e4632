package app

import (
	"context"
	"errors"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// SaveChainRequest asks to write a chain file.
type SaveChainRequest struct {
	Name string
	// Source is an expression, or the name of a run.
	Source string
	// Description, if set, replaces the chain's.
	Description *string
	// ForUser saves it in the user's own folder, and Replace over a file of that name.
	ForUser, Replace bool
}

// SavedChain is a chain and the file that now holds it.
type SavedChain struct {
	Chain *chains.Chain
	File  settings.Path
	// Warnings come with an error too.
	Warnings []string
}

// SaveChain checks a chain and writes it.
func (a *App) SaveChain(ctx context.Context, request SaveChainRequest) (saved SavedChain, err error) {
	d, err := a.Definitions()
	if err != nil {
		return saved, err
	}
	dir := d.Settings.InPi("chains")
	if !request.ForUser {
		if _, err := a.Repo(); err != nil {
			return saved, err
		}
		dir = d.Settings.InNearest(".pi", "chains")
	}
	expression, err := a.chainToSave(ctx, d, request.Source)
	if err != nil {
		return saved, err
	}
	saved.Chain, saved.Warnings = expression.Chain, messages(expression.Warnings)
	if err := chains.Check(saved.Chain, d.Agents.Get, d.Settings.Project).Err(); err != nil {
		return saved, err
	}
	if request.Description != nil {
		saved.Chain.Description = *request.Description
	}
	saved.File, err = saved.Chain.Save(dir, request.Name, d.Agents.Known, request.Replace)
	if err != nil {
		return saved, err
	}
	winner, err := d.Chains().Find(saved.Chain.Name)
	if err == nil && winner.Source != saved.File.String() {
		saved.Warnings = append(saved.Warnings, winner.Source+" has the same name and a higher priority")
	}
	return saved, nil
}

// chainToSave takes one word that names no agent for a run, and all else for an expression.
func (a *App) chainToSave(ctx context.Context, d Definitions, text string) (*chains.Expression, error) {
	if strings.ContainsAny(text, " \t\n>[(\"'") || d.Agents.Known(text) {
		return chains.ParseExpression(chains.FormChain, text)
	}
	_, run, err := a.find(ctx, text, (*trail.Trail).Find)
	if err != nil {
		_, notAgent := d.Agents.Get(text)
		return nil, errors.Join(err, notAgent)
	}
	return &chains.Expression{Chain: run.Chain}, nil
}

func messages(problems source.Problems) (texts []string) {
	for _, problem := range problems {
		texts = append(texts, problem.Error())
	}
	return texts
}
