package models

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/models/catalogue"
	"gitbaton/agents/source"
)

var errNothingSetUp = errors.New("no model is set up")

// Resolve finds the model that a name means, and fails if it cannot be served.
// A name is "provider/id" or a bare id; a family's name, such as "sonnet", may
// stand for the id. It may end in ":level", which wins over thinking.
// "", "inherit" and "default" mean the default. The level is clamped to what the
// model has.
func (r *Registry) Resolve(name string, thinking Thinking) (Choice, error) {
	name, thinking = r.cutLevel(strings.TrimSpace(name), thinking)
	var (
		p   *provider
		id  string
		err error
	)
	if r.meansDefault(name) {
		name = ""
	}
	program, programID, byProgram := r.namedProgram(name)
	find := r.find
	if name == "" {
		var level Thinking
		name, level = r.cutLevel(r.config.DefaultModel, "")
		thinking, find = cmp.Or(thinking, level), r.findDefault
	}
	if !byProgram {
		p, id, err = find(name)
	}
	if err != nil {
		program, programID, byProgram = r.standIn(name)
	}
	if byProgram {
		return program.choose(programID, thinking)
	}
	if err != nil {
		return Choice{}, err
	}
	if err := p.notReady(); err != nil {
		return Choice{}, fmt.Errorf("model %s/%s: %w%s", p.builtin.name, id, err, r.suggestProgram(p.builtin.name+"/"+id))
	}
	id = p.meant(id)
	if err := r.checkServed(p, id); err != nil {
		return Choice{}, err
	}
	e, err := p.endpoint(id)
	if err != nil {
		return Choice{}, err
	}
	return Choice{e.model, e.clamp(thinking)}, nil
}

// Prefer returns a model's name at a provider, if that is ready and has such a model,
// and otherwise the name as it is. One that says its own provider stays there.
func (r *Registry) Prefer(provider, name string) string {
	id, _ := r.cutLevel(name, "")
	prefix, rest, _ := strings.Cut(id, "/")
	named, preferred := r.provider(prefix), r.provider(provider)
	program, _, isProgram := r.namedProgram(provider + "/")
	switch {
	case provider == "", r.meansDefault(id), named != nil && named.serves(rest):
	case isProgram && program.Path != "" && program.knows(id), preferred != nil && preferred.serves(id):
		return provider + "/" + name
	}
	return name
}

// CheckProvider fails if a name is given and is that of no provider or program.
func (r *Registry) CheckProvider(name string) error {
	if _, _, isProgram := r.namedProgram(name + "/"); name == "" || isProgram || r.provider(name) != nil {
		return nil
	}
	return r.unknownProvider(name)
}

// cutLevel takes a trailing ":level" off, unless models.json has it in an id.
func (r *Registry) cutLevel(name string, otherwise Thinking) (string, Thinking) {
	at := strings.LastIndex(name, ":")
	level, err := ParseThinking(name[at+1:])
	inID := func(p *provider) bool { return p.declares(strings.TrimPrefix(name, p.builtin.name+"/")) }
	if at < 0 || err != nil || level == "" || slices.ContainsFunc(r.providers, inID) {
		return name, otherwise
	}
	return name[:at], level
}

func (r *Registry) findDefault(name string) (*provider, string, error) {
	p := r.provider(r.config.DefaultProvider)
	switch {
	case p == nil && r.config.DefaultProvider != "":
		return nil, "", fmt.Errorf("defaultProvider in settings.json: %w", r.unknownProvider(r.config.DefaultProvider))
	case p != nil && name != "":
		if prefix, _, ok := strings.Cut(name, "/"); ok && r.provider(prefix) != nil && !p.has(name) {
			return r.find(name)
		}
		return p, name, nil
	case name != "":
		return r.find(name)
	case p != nil && p.defaultID() != "":
		return p, p.defaultID(), nil
	}
	// A provider with a key comes before one with a login, which needs Pi.
	for _, login := range []bool{false, true} {
		for _, p := range r.providers {
			if p.ready() && !p.builtin.onlyByName && login == (p.stored.Type == "oauth") && p.defaultID() != "" {
				return p, p.defaultID(), nil
			}
		}
	}
	for _, p := range r.providers {
		if len(p.declared) > 0 {
			return p, p.defaultID(), nil // Its missing key is the thing to report.
		}
		if p.builtin.served != nil && p.isSetUp() {
			return nil, "", p.notReady()
		}
		if p.ready() && !p.builtin.onlyByName {
			return nil, "", fmt.Errorf("provider %s has no default model: pass --model %[1]s/<id>, or set defaultProvider and defaultModel in %s",
				p.builtin.name, filepath.Join(r.config.Dir, "settings.json"))
		}
	}
	return nil, "", fmt.Errorf("%w: set a provider's key, such as ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, "+
		"DEEPSEEK_API_KEY or OPENROUTER_API_KEY, or store one with `git baton login PROVIDER`; or install Claude Code or Codex and log in to it; or set LLAMA_BASE_URL for a local server, or describe a provider in %s", errNothingSetUp, filepath.Join(r.config.Dir, "models.json"))
}

func (r *Registry) find(name string) (*provider, string, error) {
	prefix, id, _ := strings.Cut(name, "/")
	named := r.provider(prefix)
	if id == "" {
		named = nil
	}
	if named != nil && named.ready() && named.has(id) {
		return named, id, nil
	}
	// Ids hold slashes too: "anthropic/claude-sonnet-4.6" is one of OpenRouter's.
	if p := r.provider(r.config.DefaultProvider); p != nil && p.ready() && p.has(name) {
		return p, name, nil
	}
	if named != nil && named.ready() {
		return named, id, nil
	}
	switch holders := r.holders(name); {
	case len(holders) == 1:
		return holders[0], name, nil
	case len(holders) > 1:
		var names []string
		for _, p := range holders {
			names = append(names, p.builtin.name+"/"+name)
		}
		return nil, "", fmt.Errorf("several providers have model %q: say %s", name, strings.Join(names, " or "))
	case named != nil && len(r.where(func(p *provider) bool { return p.isGone(name) && p.ready() })) == 0:
		return named, id, nil
	}
	return r.findByOtherName(name)
}

// holders returns the ready providers that have an id. A local server can be slow
// to answer, so it is asked only for a name that nothing else accounts for.
func (r *Registry) holders(id string) []*provider {
	has := func(p *provider) bool { return p.ready() && !p.builtin.onlyByName && p.has(id) }
	holders := r.where(func(p *provider) bool { return p.declares(id) && p.ready() })
	if len(holders) == 0 {
		holders = r.where(func(p *provider) bool { return p.builtin.served == nil && has(p) })
	}
	if len(holders) == 0 && !catalogue.IsShortName(familyName(id)) {
		holders = r.where(func(p *provider) bool { return p.builtin.served != nil && has(p) })
	}
	return holders
}

func (r *Registry) where(holds func(*provider) bool) []*provider {
	return slices.DeleteFunc(slices.Clone(r.providers), func(p *provider) bool { return !holds(p) })
}

func (r *Registry) unknownModel(name string) error {
	if holders := r.where(func(p *provider) bool { return p.has(name) || p.isGone(name) && !p.ready() }); len(holders) > 0 {
		if err := holders[0].notReady(); err != nil {
			return fmt.Errorf("model %s: %w%s", name, err, r.suggestProgram(name))
		}
		return fmt.Errorf("model %q needs its provider's name: say %s/%[1]s", name, holders[0].builtin.name)
	}
	if prefix, id, _ := strings.Cut(name, "/"); id != "" {
		return fmt.Errorf("model %s: %w", name, r.unknownProvider(prefix))
	}
	// An agent's file often names a model that was gone before the catalogue began.
	for p := range r.preferred() {
		if id, found := p.newest(catalogue.Family(strings.TrimSuffix(name, "-latest"))); found {
			return fmt.Errorf("unknown model %q; try %s/%s, the newest of its family. One that is not listed works as %[2]s/<id>", name, p.builtin.name, id)
		}
	}
	var known []string
	for _, p := range r.where((*provider).ready) {
		known = append(known, p.ids()...)
	}
	if hint := source.Hint(name, known); hint != "" {
		return fmt.Errorf("unknown model %q%s", name, hint)
	}
	return fmt.Errorf("unknown model %q; `git baton models` lists the known ones, and any other works as provider/id", name)
}

func (r *Registry) unknownProvider(name string) error {
	var known []string
	for _, p := range r.providers {
		known = append(known, p.builtin.name)
	}
	if hint := source.Hint(name, known); hint != "" {
		return fmt.Errorf("unknown provider %q%s", name, hint)
	}
	return fmt.Errorf("unknown provider %q; describe it in %s", name, filepath.Join(r.config.Dir, "models.json"))
}
