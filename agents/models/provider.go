package models

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"gitbaton/agents/models/catalogue"
	"gitbaton/agents/source"
)

// provider is all that the builtins, models.json and auth.json say under one name.
type provider struct {
	builtin   builtin
	catalogue *catalogue.Catalogue
	file      providerEntry[json.RawMessage, json.RawMessage]
	pos       source.Pos
	// declared lists the chat models of models.json; own holds their entries.
	declared []string
	own      map[string]json.RawMessage
	// stored is its entry in auth.json.
	stored credential
	// headers holds every header setting of the provider and its models.
	headers []setting
}

// key follows Pi: auth.json, then models.json, then the usual variable.
func (p *provider) key() setting {
	if p.stored.Type == "oauth" {
		return ""
	}
	if key := cmp.Or(p.stored.Key, p.file.APIKey); key != "" || p.builtin.variable == "" {
		return key
	}
	return setting("$" + p.builtin.variable)
}

// notReady says why the provider cannot be asked, or is nil. It runs no command.
func (p *provider) notReady() error {
	if p.builtin.served != nil {
		_, err := p.builtin.served()
		return err
	}
	key := p.key()
	if unset := key.missingVariable(); unset != "" {
		return fmt.Errorf("provider %s has no key: set %s, or run `git baton login %[1]s`", p.builtin.name, unset)
	}
	// A provider from models.json may need no key.
	if key == "" && p.stored.Type == "" && p.pos.File == "" {
		return fmt.Errorf("provider %s needs a login: run pi and use /login", p.builtin.name)
	}
	return nil
}

func (p *provider) hasCredential() bool { return p.stored.Type != "" || p.stored.Key != "" }

// isSetUp reports whether the user has set the provider up, or has begun to.
func (p *provider) isSetUp() bool {
	err := p.notReady()
	return err == nil || p.pos.File != "" || p.hasCredential() || p.builtin.served != nil && !errors.Is(err, errNoLocalServer)
}

func (p *provider) ready() bool { return p.notReady() == nil }

func (p *provider) declares(id string) bool { return p.own[id] != nil }

func (p *provider) has(id string) bool {
	if p.declares(id) {
		return true
	}
	_, listed := p.listing().Find(id)
	return listed
}

func (p *provider) ids() []string {
	ids := slices.Clone(p.declared)
	for _, m := range p.listing().Models {
		if !p.declares(m.ID) {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

func (p *provider) defaultID() string {
	if len(p.declared) > 0 {
		return p.declared[0]
	}
	return p.usualID()
}

// endpoint is a model with all that is needed to ask it.
type endpoint struct {
	entry      entry
	model      Model
	address    *url.URL
	key        setting
	authHeader bool
	// bearer sends the key as a bearer token alone, whatever the protocol.
	bearer bool
}

// url returns the address of a path below the model's baseUrl.
func (e *endpoint) url(path ...string) *url.URL {
	address := e.address.JoinPath(path...)
	address.RawQuery = ""
	return address
}

// baseEntry returns what the user's settings for a model are laid over.
func (p *provider) baseEntry(id string) entry {
	switch {
	case !p.declares(id):
		return p.listedEntry(id)
	case p.builtin.otherURLs != nil:
		return entry{API: p.listedEntry(id).API}
	}
	return entry{API: p.builtin.api}
}

func (p *provider) endpoint(id string) (*endpoint, error) {
	e := p.baseEntry(id)
	e.API, e.BaseURL, e.Headers = cmp.Or(p.file.API, e.API), p.file.BaseURL, maps.Clone(p.file.Headers)
	var err error
	if p.file.Compat != nil {
		err = source.Unmarshal(p.file.Compat, &e.Compat)
	}
	for _, layer := range []json.RawMessage{p.own[id], p.file.ModelOverrides[id]} {
		if layer != nil {
			err = errors.Join(err, source.Unmarshal(layer, &e))
		}
	}
	if err != nil {
		return nil, p.problem("read model %s: %v", id, err)
	}
	if e.BaseURL == "" {
		e.BaseURL = cmp.Or(p.movedURL(), p.builtin.address(e.API))
	}
	if p.declares(id) {
		p.fillLimits(&e, id)
	}

	m := Model{Provider: p.builtin.name, ID: id, API: e.API, Reasoning: e.Reasoning,
		ContextWindow: cmp.Or(e.ContextWindow, 128_000), MaxTokens: cmp.Or(e.MaxTokens, 16_384)}
	if e.Cost != nil {
		m.Price, m.tiers = new(Price(e.Cost.Rates)), e.Cost
	}
	custom := p.file.BaseURL != "" || len(p.declared) > 0
	piAPIs := []API{"azure-openai-responses", "openai-codex-responses", "bedrock-converse-stream", "mistral-conversations", "google-vertex", "google-interactions", "pi-messages"}
	address, err := url.Parse(e.BaseURL)
	switch {
	case p.stored.Type == "oauth", slices.Contains(piAPIs, e.API), e.API == "" && (!custom || p.builtin.usual != ""):
		m.Subscription = true
	case protocols[e.API].ask == nil:
		return nil, p.problem("api is %q; use %s, %s, %s or %s", e.API, OpenAICompletions, OpenAIResponses, AnthropicMessages, GoogleGenerative)
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, p.problem("baseUrl must be an address that starts with http:// or https://")
	default:
		e.Compat.detect(p.builtin.name, address.Hostname(), id)
	}
	bearer := p.builtin.variable == anthropicTokenVariable && p.stored.Key == "" && p.file.APIKey == ""
	return &endpoint{entry: e, model: m, address: address, key: p.key(), authHeader: p.file.AuthHeader, bearer: bearer}, nil
}

// movedURL lets the environment move a provider only for a key that is from the
// environment too: the two were set for each other.
func (p *provider) movedURL() string {
	if p.hasCredential() || p.file.APIKey != "" || p.file.BaseURL != "" {
		return ""
	}
	return os.Getenv(p.builtin.urlVariable)
}

// MovedURL returns the address to which the environment has moved a model's
// provider, if it has. Pi does not look there, and would send the key elsewhere.
func (r *Registry) MovedURL(m Model) string {
	if p := r.provider(m.Provider); p != nil {
		return p.movedURL()
	}
	return ""
}

func (p *provider) problem(format string, args ...any) error {
	message := "provider " + p.builtin.name + ": " + fmt.Sprintf(format, args...)
	if p.pos.File == "" {
		return fmt.Errorf("%s; check %s", message, p.builtin.urlVariable)
	}
	return source.Problem{Pos: p.pos, Message: message}
}

// headersOf returns the header settings of a provider and its models, and those
// of them that carry a credential.
func headersOf(p providerEntry[entry, compat]) (all, secret []setting) {
	sets := []map[string]setting{p.Headers}
	for _, m := range slices.AppendSeq(slices.Clone(p.Models), maps.Values(p.ModelOverrides)) {
		sets = append(sets, m.Headers)
	}
	for _, set := range sets {
		for name, value := range set {
			all = append(all, value)
			if containsAny(strings.ToLower(name), "auth", "key", "token", "secret", "cookie", "password") {
				secret = append(secret, value)
			}
		}
	}
	return all, secret
}

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
