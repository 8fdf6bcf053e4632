package models

import (
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/models/catalogue"
)

// ErrNoFamily means that a name such as "sonnet" is of a family that no provider with a key has.
var ErrNoFamily = errors.New("no provider with a key has that family")

// openCodeProviders gives Pi's name for the providers that OpenCode calls otherwise.
var openCodeProviders = map[string]string{
	"vercel": "vercel-ai-gateway", "togetherai": "together", "fireworks-ai": "fireworks", "kimi-for-coding": "kimi-coding",
	"zai-coding-plan": "zai", "zhipuai": "zhipu", "zhipuai-coding-plan": "zai-coding-cn",
}

// familyName returns a name without what Claude Code adds to a family's: its
// mark for a long context, and its "opusplan", which plans on Opus.
func familyName(name string) string {
	name = strings.TrimSuffix(strings.ToLower(name), "[1m]")
	if name == "opusplan" {
		return "opus"
	}
	return name
}

// newest returns the provider's newest model of a family. Among the user's own
// models only a short name is a family's, since a server may know any other as an id.
func (p *provider) newest(family string) (string, bool) {
	family = familyName(family)
	if catalogue.IsShortName(family) {
		return catalogue.Newest(p.callable(p.ids()), family)
	}
	if p.builtin.served != nil {
		return "", false
	}
	return catalogue.Newest(p.callable(p.listing().IDs()), family)
}

// callable leaves out Bedrock's Claudes outside the region of its default: a bare id cannot be called.
func (p *provider) callable(ids []string) []string {
	region, _, regional := strings.Cut(p.builtin.usual, "anthropic.")
	if !regional {
		return ids
	}
	var kept []string
	for _, id := range ids {
		if p.declares(id) || strings.HasPrefix(id, region) || !strings.Contains(id, "anthropic.") {
			kept = append(kept, id)
		}
	}
	return kept
}

// meansDefault reports whether a name asks for the default model. Claude Code's word for it may be a model's id here.
func (r *Registry) meansDefault(name string) bool {
	declared := func(p *provider) bool { return p.declares(name) }
	return name == "" || name == "inherit" || name == "default" && !slices.ContainsFunc(r.providers, declared)
}

// meant returns the id that a name stands for at this provider.
func (p *provider) meant(name string) string {
	if p.has(name) {
		return name
	}
	if id, isFamily := p.newest(name); isFamily {
		return id
	}
	plain, known := strings.TrimSuffix(name, "[1m]"), p.declared
	if p.has(plain) {
		return plain
	}
	if p.goesByCatalogue(plain) { // a gateway at another address may spell the ids its own way
		known = p.ids()
	}
	if id, found := respelt(plain, known); found {
		return id
	}
	return name
}

// serves reports whether the provider is ready, and has a model that the name stands for.
func (p *provider) serves(name string) bool { return p.ready() && p.has(p.meant(name)) }

// findByOtherName reads a name that is no model's id: a family's, or one as other
// programs write it. It is sought at the default provider first.
func (r *Registry) findByOtherName(name string) (*provider, string, error) {
	if p, id := r.cutProvider(name); p != nil {
		return p, id, nil
	}
	for p := range r.preferred() {
		if id := p.meant(name); p.has(id) || p.isGone(name) {
			return p, id, nil
		}
		if id, found := respelt(name, p.ids()); found {
			return p, id, nil
		}
	}
	if !catalogue.IsShortName(familyName(name)) {
		return nil, "", r.unknownModel(name)
	}
	return nil, "", r.noFamily(name)
}

func (r *Registry) noFamily(name string) error {
	ways := "set its maker's key"
	for _, p := range r.providers {
		if _, has := p.newest(name); has && p.builtin.variable != "" {
			ways = "set " + p.builtin.variable
			break
		}
	}
	if program, ok := r.findProgram(func(p Program) bool { return p.Path != "" && p.knows(name) }); ok {
		ways += ", or name " + program.Provider + "/" + name
	} else if other := r.otherDefault(nil); other != "" {
		ways += ", or name " + other
	}
	return fmt.Errorf("model %s: %w; %s", name, ErrNoFamily, ways)
}

// preferred returns the providers that may serve a name that has none: the default one, then
// the others. A local server comes after those with keys, and is asked only when it is reached.
func (r *Registry) preferred() iter.Seq[*provider] {
	return func(yield func(*provider) bool) {
		first := r.provider(r.config.DefaultProvider)
		if first != nil && first.ready() && !yield(first) {
			return
		}
		for _, p := range r.providers {
			if p != first && !p.builtin.onlyByName && p.ready() && !yield(p) {
				return
			}
		}
	}
}

// isGone reports whether the provider has withdrawn a model. At an address of the user's, it may be served still.
func (p *provider) isGone(id string) bool {
	return p.goesByCatalogue(id) && p.listing().IsGone(id)
}

func (p *provider) goesByCatalogue(id string) bool {
	return p.builtin.usual != "" && !p.declares(id) && p.file.BaseURL == "" && p.movedURL() == ""
}

// checkServed refuses a model that the provider is known not to have.
func (r *Registry) checkServed(p *provider, id string) error {
	switch {
	case p.isGone(id):
		return fmt.Errorf("model %s/%s is gone%s. If the provider serves it to you still, add it to its models in %s",
			p.builtin.name, id, r.suggest(p, id, modelGone), filepath.Join(r.config.Dir, "models.json"))
	case catalogue.IsShortName(id) && p.goesByCatalogue(id) && !p.has(id):
		return fmt.Errorf("provider %s has no model of the family %s%s", p.builtin.name, id, r.suggest(p, id, modelGone))
	}
	return nil
}

// suggest returns the end of a message that names a model to use in place of one that is lacking.
func (r *Registry) suggest(p *provider, id string, why lack) string {
	var others []string
	switch {
	case why == modelGone:
		successor, _ := p.newest(catalogue.Family(id))
		others = []string{successor, p.defaultID()}
	case why == modelQuota && p.builtin.name == "google":
		others = []string{"gemini-flash-latest", "gemini-flash-lite-latest"} // A free key has a quota for these.
	case why == modelQuota:
		others = []string{p.defaultID()}
	}
	for _, other := range others {
		if other != id && p.has(other) {
			return "; try " + p.builtin.name + "/" + other
		}
	}
	if other := r.otherDefault(p); other != "" {
		return "; try " + other
	}
	return ""
}

// otherDefault names the default model of a provider that is ready, or of an installed program.
func (r *Registry) otherDefault(but *provider) string {
	for p := range r.preferred() {
		if id := p.defaultID(); p != but && id != "" {
			return p.builtin.name + "/" + id
		}
	}
	if served := r.programModels(); len(served) > 0 {
		return served[0].String()
	}
	return ""
}
