package models

import (
	"cmp"
	"context"
	"maps"
	"net/http"

	"gitbaton/agents/models/catalogue"
)

// catalogueFile is where, in Pi's folder, a refreshed catalogue is kept.
const catalogueFile = "baton-models.json"

// Catalogue returns the edition of the catalogue. The error says why a refreshed one is passed over.
func (r *Registry) Catalogue() (catalogue.Edition, error) { return r.catalogue.Edition() }

// Refresh fetches the newest catalogue, for the registries that are opened after it.
func (r *Registry) Refresh(ctx context.Context) (catalogue.Update, error) {
	// This client follows redirects, as registries need: it carries no key.
	return r.catalogue.Refresh(ctx, &http.Client{Transport: r.client.Transport})
}

func (p *provider) listing() catalogue.Listing {
	switch {
	case p.builtin.served != nil:
		served, _ := p.builtin.served() // notReady reports its error
		return served.listing
	case p.builtin.usual == "":
		return catalogue.Listing{}
	}
	return p.catalogue.Listing(p.builtin.name)
}

// usualID returns the provider's default model, or what follows it once a refresh has dropped it.
func (p *provider) usualID() string {
	if p.builtin.served != nil {
		served, _ := p.builtin.served()
		return served.usual
	}
	listing := p.listing()
	if _, listed := listing.Find(p.builtin.usual); listed {
		return p.builtin.usual
	}
	successor, _ := catalogue.Newest(listing.IDs(), catalogue.Family(p.builtin.usual))
	return successor
}

// relative returns a listed model of the family of an unlisted one. A Claude is
// known behind any gateway, since its protocol needs a limit on the reply.
func (p *provider) relative(id string) (catalogue.Model, bool) {
	if like, ok := p.listing().Like(id); ok {
		return like, true
	}
	if catalogue.IsClaude(catalogue.Family(id)) && p.builtin.served == nil {
		return p.catalogue.Listing("anthropic").Like(id)
	}
	return catalogue.Model{}, false
}

// listedEntry describes a model as models.json would. One that is not listed is
// taken to be like its family, or else like the provider's default, at an unknown price.
func (p *provider) listedEntry(id string) entry {
	m, listed := p.listing().Find(id)
	if !listed {
		var related bool
		m, related = p.relative(id)
		if !related {
			m, _ = p.listing().Find(p.usualID())
			m.API, m.ContextWindow, m.MaxTokens = "", min(m.ContextWindow, 200_000), 0
		}
	}
	e := entry{API: p.builtin.protocol(m), Reasoning: m.Reasoning, ContextWindow: m.ContextWindow, MaxTokens: replyLimit(m),
		Input: append([]string(nil), m.Input...), Compat: listedCompat(m.Compat), ThinkingLevelMap: map[Thinking]*string{}}
	for level, word := range m.ThinkingLevelMap {
		e.ThinkingLevelMap[Thinking(level)] = copyOf(word)
	}
	if p.builtin.served != nil || listed && m.Priced() {
		e.Cost = new(m.Cost.Filled())
	}
	return e
}

// fillLimits gives a model of models.json its family's limits, where it states none.
func (p *provider) fillLimits(e *entry, id string) {
	if e.ContextWindow != 0 && e.MaxTokens != 0 {
		return
	}
	if like, ok := p.relative(id); ok {
		e.ContextWindow = cmp.Or(e.ContextWindow, like.ContextWindow)
		like.ContextWindow = e.ContextWindow
		e.MaxTokens = cmp.Or(e.MaxTokens, replyLimit(like))
	}
}

// replyLimit is often below the model's own. Some servers count it against the
// context, and gateways reserve credit for all of it.
func replyLimit(m catalogue.Model) int { return min(m.MaxTokens, 64_000, m.ContextWindow/4) }

// listedCompat shares nothing with the catalogue, since the user's settings are decoded over it.
func listedCompat(c catalogue.Compat) compat {
	return compat{
		ThinkingFormat:                  c.ThinkingFormat,
		ThinkingConfig:                  c.ThinkingConfig,
		SupportsReasoningEffort:         copyOf(c.SupportsReasoningEffort),
		RequiresNonNullAssistantContent: c.RequiresNonNullAssistantContent,
		ForceAdaptiveThinking:           c.ForceAdaptiveThinking,
		AllowEmptySignature:             c.AllowEmptySignature,
		ZaiToolStream:                   c.ZaiToolStream,
		ChatTemplateArgs:                maps.Clone(c.ChatTemplateArgs),

		RequiresReasoningContentOnAssistantMessages: copyOf(c.RequiresReasoningContentOnAssistantMessages),
	}
}

func copyOf[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}
