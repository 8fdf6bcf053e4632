package app

import (
	"context"
	"fmt"

	"gitbaton/agents/models/catalogue"
)

// RefreshModels fetches the newest catalogue of models to the user's machine.
func (a *App) RefreshModels(ctx context.Context) (catalogue.Update, error) {
	registry, err := userModels()
	if err != nil {
		return catalogue.Update{}, err
	}
	update, err := registry.Refresh(ctx)
	if err != nil {
		return update, fmt.Errorf("the catalogue stays as it was: %w", err)
	}
	return update, nil
}
