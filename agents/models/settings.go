package models

import (
	"net/url"
	"strings"

	"gitbaton/agents/source"
)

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
