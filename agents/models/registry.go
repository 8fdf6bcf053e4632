package models

import (
	"encoding/json"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gitbaton/agents/models/catalogue"
	"gitbaton/gitops/trace"
)

// Config says where the user's files are and what their settings prefer.
type Config struct {
	// Dir is Pi's folder, ~/.pi/agent. A project's files are never read: they
	// cannot set endpoints or keys.
	Dir                           string
	DefaultProvider, DefaultModel string
	// Programs is what [FindPrograms] returns.
	Programs map[string]string
}

// Registry holds the providers that the user has. It is safe for concurrent use,
// and callers that share one share its connections and its back-off.
type Registry struct {
	config Config
	// providers is in order of preference: models.json's, then the builtins.
	providers []*provider
	catalogue *catalogue.Catalogue
	retry     retryPolicy
	keys      keyring
	client    *http.Client

	mu     sync.Mutex
	states map[string]*modelState
}

// Open reads models.json, auth.json and the retry and proxy settings in settings.json. It
// runs no command and makes no request.
func Open(config Config) (*Registry, error) {
	var (
		typed  modelsFile[entry, compat]
		raw    modelsFile[json.RawMessage, json.RawMessage]
		stored map[string]credential
	)
	doc, err := readFile(filepath.Join(config.Dir, "models.json"), &typed, &raw)
	if err != nil {
		return nil, err
	}
	if _, err := readFile(filepath.Join(config.Dir, "auth.json"), &stored); err != nil {
		return nil, err
	}
	retry, proxy, err := readSettings(filepath.Join(config.Dir, "settings.json"))
	if err != nil {
		return nil, err
	}
	r := &Registry{config: config, retry: retry, client: newClient(proxy), states: map[string]*modelState{}}
	r.catalogue = catalogue.Open(filepath.Join(config.Dir, catalogueFile))
	trace.MaskWith(r.Mask)

	for _, name := range slices.Sorted(maps.Keys(typed.Providers)) {
		p := r.findOrAdd(name)
		p.file, p.own = raw.Providers[name], map[string]json.RawMessage{}
		p.pos = doc.Pos("/providers/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(name))
		for i, m := range typed.Providers[name].Models {
			if m.ID != "" && (m.Type == "" || m.Type == "chat") {
				p.declared, p.own[m.ID] = append(p.declared, m.ID), p.file.Models[i]
			}
		}
		var secret []setting
		p.headers, secret = headersOf(typed.Providers[name])
		r.keys.addSettings(append(secret, p.file.APIKey)...)
	}
	slices.SortStableFunc(r.providers, func(a, b *provider) int { return a.pos.Line - b.pos.Line })
	for _, b := range builtins() {
		r.findOrAdd(b.name).builtin = b
		r.keys.addVariable(b.variable)
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		r.findOrAdd(name).stored = stored[name]
		r.keys.addSettings(stored[name].Key)
	}
	for _, name := range otherKeyVariables() {
		r.keys.addVariable(name)
	}
	r.addLocalServer()
	r.addServerSecrets()
	return r, nil
}

func (r *Registry) findOrAdd(name string) *provider {
	p := r.provider(name)
	if p == nil {
		p = &provider{builtin: builtin{name: name}, catalogue: r.catalogue}
		r.providers = append(r.providers, p)
	}
	return p
}

func (r *Registry) provider(name string) *provider {
	for _, p := range r.providers {
		if strings.EqualFold(p.builtin.name, name) {
			return p
		}
	}
	return nil
}

// Usable lists the known models of every provider that has a key, a login or no
// need of either. A key that comes from a command counts without running it.
func (r *Registry) Usable() []Model {
	var usable []Model
	for _, p := range r.where((*provider).ready) {
		for _, id := range p.ids() {
			if e, err := p.endpoint(id); err == nil {
				usable = append(usable, e.model)
			}
		}
	}
	return append(usable, r.programModels()...)
}

// Account is a provider that the user has set up, or has begun to.
type Account struct {
	Provider string
	// Source says where its key is from, and never what it is.
	Source string
	// Err says why it cannot be asked.
	Err error
}

// Accounts lists the providers that have a key, or that the user's files name.
// It runs no command.
func (r *Registry) Accounts() []Account {
	var accounts []Account
	for _, p := range r.where((*provider).isSetUp) {
		account := Account{Provider: p.builtin.name, Source: p.keySource(), Err: p.notReady()}
		for _, id := range p.declared {
			if account.Err == nil {
				_, account.Err = p.endpoint(id)
			}
		}
		accounts = append(accounts, account)
	}
	return accounts
}

func (p *provider) keySource() string {
	key, file := p.key(), "models.json"
	if p.stored.Key != "" {
		file = "auth.json"
	}
	_, isCommand := key.command()
	switch variables := key.variables(); {
	case key == "" && p.stored.Type != "" && p.builtin.served == nil:
		return "a login, which Pi holds"
	case key == "":
		return "needs no key"
	case isCommand:
		return "key from a command in " + file + " (not run)"
	case len(variables) > 0:
		return "key from " + strings.Join(variables, " and ")
	}
	return "key in " + file
}
