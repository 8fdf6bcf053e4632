package models

import (
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	"gitbaton/agents/models/catalogue"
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
	Cost                     *catalogue.Cost
	// Input holds "image" for a model that takes images.
	Input   []string
	Headers map[string]setting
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
	// Env holds what else Pi's /login asked for, such as a server's address.
	Env map[string]string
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

// readSettings reads what Pi's settings.json says about requests, with Pi's defaults.
func readSettings(path string) (retry retryPolicy, proxy string, err error) {
	var s struct {
		HTTPProxy string
		// HTTPIdleTimeoutMs is a number or "disabled".
		HTTPIdleTimeoutMs any
		Retry             struct {
			Enabled                      bool
			MaxRetries                   int
			BaseDelayMs, MaxAgentDelayMs float64
			Provider                     struct{ MaxRetryDelayMs float64 }
		}
	}
	s.HTTPIdleTimeoutMs = 300_000.0
	s.Retry.Enabled, s.Retry.MaxRetries, s.Retry.BaseDelayMs = true, 3, 2000
	s.Retry.MaxAgentDelayMs, s.Retry.Provider.MaxRetryDelayMs = 60_000, 60_000
	doc, err := readFile(path, &s)
	if err != nil {
		return retry, "", err
	}
	idle, isNumber := s.HTTPIdleTimeoutMs.(float64)
	if !isNumber && s.HTTPIdleTimeoutMs != "disabled" {
		return retry, "", source.Problem{Pos: doc.Pos("/httpIdleTimeoutMs"), Message: `httpIdleTimeoutMs must be a number or "disabled"`}
	}
	// The proxy library would ignore an address that it cannot read, and connect directly.
	proxy = strings.TrimSpace(s.HTTPProxy)
	address, err := url.Parse(proxy)
	if proxy != "" && (err != nil || address.Host == "") {
		return retry, "", source.Problem{Pos: doc.Pos("/httpProxy"), Message: "httpProxy must be a URL, such as http://proxy:8080"}
	}
	if !s.Retry.Enabled {
		s.Retry.MaxRetries = 0
	}
	return retryPolicy{
		retries:       s.Retry.MaxRetries,
		baseDelay:     milliseconds(s.Retry.BaseDelayMs),
		maxDelay:      milliseconds(s.Retry.MaxAgentDelayMs),
		maxRetryAfter: milliseconds(s.Retry.Provider.MaxRetryDelayMs),
		idle:          milliseconds(idle),
	}, proxy, nil
}
