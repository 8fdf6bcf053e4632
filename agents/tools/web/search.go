package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"gitbaton/agents/source"
)

const (
	braveEndpoint = "https://api.search.brave.com/res/v1/web/search"
	maxHits       = 8
)

// KeyVariable holds the key for Brave Search.
const KeyVariable = "BRAVE_API_KEY"

// Provider is a search engine: SearXNG if its address is set, otherwise Brave.
type Provider struct{ SearXNG string }

func braveKey() string { return strings.TrimSpace(os.Getenv(KeyVariable)) }

// Name names the engine, or is empty if none is set up.
func (p Provider) Name() string {
	switch {
	case p.SearXNG != "":
		return "SearXNG"
	case braveKey() != "":
		return "Brave"
	}
	return ""
}

// Hit is one result of a search.
type Hit struct{ Title, URL, Snippet string }

// Search returns the first hits for a query. With no engine set up, its error
// says how to set one up.
func (p Provider) Search(ctx context.Context, query string) ([]Hit, error) {
	switch {
	case p.SearXNG != "":
		return searXNG(ctx, p.SearXNG, query)
	case braveKey() != "":
		return brave(ctx, braveEndpoint, braveKey(), query)
	}
	return nil, errors.New("no search provider is set up. Say so in your answer, with the fix: set BRAVE_API_KEY, " +
		`or put searxng = "<address>" under [web] in ~/.pi/agent/baton.toml. Pages whose address you know can still be fetched`)
}

func searXNG(ctx context.Context, instance, query string) ([]Hit, error) {
	var reply struct {
		Results []struct{ Title, URL, Content string }
	}
	endpoint := strings.TrimSuffix(strings.TrimRight(instance, "/"), "/search") + "/search"
	if err := getJSON(ctx, endpoint, url.Values{"q": {query}, "format": {"json"}}, http.Header{}, &reply); err != nil {
		return nil, fmt.Errorf("SearXNG (its settings must list json under search.formats): %w", err)
	}
	var hits []Hit
	for _, r := range reply.Results[:min(len(reply.Results), maxHits)] {
		hits = append(hits, Hit{r.Title, r.URL, r.Content})
	}
	return hits, nil
}

func brave(ctx context.Context, endpoint, key, query string) ([]Hit, error) {
	var reply struct {
		Web struct {
			Results []struct{ Title, URL, Description string }
		}
	}
	values := url.Values{"q": {query}, "count": {fmt.Sprint(maxHits)}, "text_decorations": {"false"}}
	if err := getJSON(ctx, endpoint, values, http.Header{"X-Subscription-Token": {key}}, &reply); err != nil {
		return nil, fmt.Errorf("searching with BRAVE_API_KEY: %w", err)
	}
	var hits []Hit
	for _, r := range reply.Web.Results {
		hits = append(hits, Hit{html.UnescapeString(r.Title), r.URL, html.UnescapeString(r.Description)})
	}
	return hits, nil
}

func getJSON[T any](ctx context.Context, endpoint string, query url.Values, header http.Header, reply *T) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+"?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	client := http.Client{Timeout: timeout}
	if len(header) > 0 { // a redirect would carry the key to another host
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	request.Header = header
	request.Header.Set("Accept", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %s", response.Status)
	}
	return source.InWords(json.NewDecoder(io.LimitReader(response.Body, maxBody)).Decode(reply))
}
