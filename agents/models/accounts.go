package models

import "strings"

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
	for _, p := range r.where(func(p *provider) bool { return p.ready() || p.pos.File != "" || p.stored != credential{} }) {
		account := Account{Provider: p.builtin.name, Source: p.keySource(), Err: p.missingKey()}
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
	case key == "" && p.stored.Type != "":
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
