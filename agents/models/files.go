package models

import (
	"encoding/json"
	"errors"
	"strings"

	"gitbaton/agents/source"
)

// entry is a model as models.json describes it. A provider's shared fields, a
// model's own and its overrides are decoded over one another, field by field.
type entry struct {
	ID, Type                 string
	API                      API
	BaseURL                  string
	Reasoning                bool
	ContextWindow, MaxTokens int
	Cost                     *tieredPrice
	Headers                  map[string]setting
	// ThinkingLevelMap gives the provider's word for a level; null hides it.
	ThinkingLevelMap map[Thinking]*string
	SamplingParams   map[string]json.RawMessage
	Compat           compat
}

// providerEntry is a provider in models.json, with its models typed, to check
// them, or raw, to layer them.
type providerEntry[M, C any] struct {
	API            API
	BaseURL        string
	APIKey         setting
	AuthHeader     bool
	Headers        map[string]setting
	Compat         C
	Models         []M
	ModelOverrides map[string]M
}

type modelsFile[M, C any] struct {
	Providers map[string]providerEntry[M, C]
}

// credential is an entry of auth.json. It has no field for an OAuth token.
type credential struct {
	Type string
	Key  setting
}

// readFile is source.ReadJSON for a file that may hold keys.
func readFile(path string, targets ...any) (*source.JSON, error) {
	doc, err := source.ReadJSON(path, targets...)
	// The parser quotes a bare word, which in these files is likely to be a key.
	if problem, ok := errors.AsType[source.Problem](err); ok && strings.Contains(problem.Message, "invalid literal") {
		problem.Message = "not valid JSON: text must be in double quotes"
		return nil, problem
	}
	return doc, err
}
