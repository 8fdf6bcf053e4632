package app

import (
	"context"

	"gitbaton/agents/models"
	"gitbaton/agents/settings"
)

// Login is a key that was stored, as --json prints it.
type Login struct {
	Provider string `json:"provider"`
	File     string `json:"file"`
	// Replaced means that the provider had an entry there before.
	Replaced bool `json:"replaced"`
}

// LoginRequest asks for a provider's key to be stored.
type LoginRequest struct {
	Provider string
	// Key asks for the key, once the provider is known to be right.
	Key func(provider string) (string, error)
	// Force replaces a subscription's login.
	Force bool
}

// userModels opens the user's providers. A project has no say in them, so its faults stop nothing.
func userModels() (*models.Registry, error) {
	return models.Open(models.Config{Dir: settings.FindPlaces("").Pi})
}

// Providers lists those that a key can be stored for.
func (a *App) Providers() ([]string, error) {
	registry, err := userModels()
	if err != nil {
		return nil, err
	}
	return registry.KeyProviders(), nil
}

// Login stores a provider's key in Pi's auth.json. It makes no request.
func (a *App) Login(ctx context.Context, request LoginRequest) (login Login, err error) {
	registry, err := userModels()
	if err != nil {
		return login, err
	}
	login.File = registry.AuthFile()
	login.Provider, err = registry.CheckLogin(request.Provider, request.Force)
	if err != nil {
		return login, err
	}
	key, err := request.Key(login.Provider)
	if err != nil {
		return login, err
	}
	login.Replaced, err = registry.StoreKey(ctx, login.Provider, key)
	return login, err
}
