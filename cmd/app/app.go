// Package app is git-baton as a service: one function for each use, which takes
// a request and returns data. The command line, the subagent tool, the hooks and
// the demo all call it, and pass in what differs between them as a [Frontend].
// It reads no flags and prints nothing.
package app

import (
	"context"
	"errors"
	"sync"

	"gitbaton/agents/settings"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// App is a repository with its settings and definitions. Each part is opened
// when first asked for, so a use pays only for what it needs.
type App struct {
	// Repo fails outside a checkout.
	Repo func() (*gitops.Repo, error)
	// Settings works outside one too. With an error in a file, they hold what
	// could be read.
	Settings func() (*settings.Settings, error)
	// Engine has all the definitions, and fails on an error in the settings.
	Engine func() (*engine.Engine, error)

	opened *gitops.Repo
	// ahead is the reading that has begun before its result is asked for.
	ahead sync.WaitGroup
}

// Open returns the App for the checkout that dir is in; "" is the current
// folder. The caller closes it.
func Open(ctx context.Context, dir string) *App {
	a := &App{}
	a.Repo = sync.OnceValues(func() (repo *gitops.Repo, err error) {
		a.opened, err = gitops.Open(ctx, dir)
		return a.opened, err
	})
	a.Settings = sync.OnceValues(func() (*settings.Settings, error) {
		repo, err := a.Repo()
		if errors.Is(err, gitops.ErrNoRepository) {
			return settings.Load(settings.FindPlaces(""))
		} else if err != nil {
			return nil, err
		}
		return settings.Load(settings.FindPlaces(repo.Dir).From(dir))
	})
	a.Engine = sync.OnceValues(func() (*engine.Engine, error) {
		repo, err := a.Repo()
		if err != nil {
			return nil, err
		}
		s, err := a.Settings()
		if err != nil {
			return nil, err
		}
		return engine.Open(repo, s)
	})
	return a
}

// ReviewEngine has the definitions that say how changes are reviewed, which are
// the same in every folder of the checkout.
func (a *App) ReviewEngine() (*engine.Engine, error) {
	repo, err := a.Repo()
	if err != nil {
		return nil, err
	}
	return openEngine(repo, settings.FindPlaces(repo.Dir).ForReview())
}

// engineFor returns e, or an engine with the definitions of the package that a run was started in.
func engineFor(e *engine.Engine, folder string) (*engine.Engine, error) {
	if folder == e.Settings.Folder() {
		return e, nil
	}
	return openEngine(e.Repo, e.Settings.From(e.Settings.InProject(folder).Abs))
}

func openEngine(repo *gitops.Repo, places settings.Places) (*engine.Engine, error) {
	s, err := settings.Load(places)
	if err != nil {
		return nil, err
	}
	return engine.Open(repo, s)
}

// Trail opens the runs, for uses that need no definitions.
func (a *App) Trail() (*trail.Trail, error) {
	repo, err := a.Repo()
	if err != nil {
		return nil, err
	}
	return trail.Open(repo), nil
}

// Close ends the git processes that the App has started.
func (a *App) Close() {
	a.ahead.Wait()
	if a.opened != nil {
		a.opened.Close()
	}
}
