package models

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"gitbaton/agents/models/catalogue"
)

// llama.cpp's server is set up as in Pi: by these variables, or by Pi's /login.
const (
	localName        = "llama.cpp"
	localURLVariable = "LLAMA_BASE_URL"
	localKeyVariable = "LLAMA_API_KEY"
)

// addLocalServer adds llama.cpp's server, unless models.json describes it. It
// has no catalogue, so it is asked for its models when they are first needed.
func (r *Registry) addLocalServer() {
	r.keys.addVariable(localKeyVariable)
	p := r.findOrAdd(localName)
	if p.pos.File != "" {
		return
	}
	root := strings.TrimSpace(cmp.Or(p.stored.Env[localURLVariable], os.Getenv(localURLVariable)))
	if root != "" && !strings.Contains(root, "://") {
		root = "http://" + root
	}
	p.builtin.api, p.builtin.baseURL = OpenAICompletions, strings.TrimSuffix(strings.TrimRight(root, "/"), "/v1")+"/v1"
	if os.Getenv(localKeyVariable) != "" {
		p.builtin.variable = localKeyVariable
	}
	p.builtin.served = sync.OnceValues(func() (servedListing, error) {
		if root == "" {
			return servedListing{}, errNoLocalServer
		}
		served, err := r.listServed(p)
		if err != nil {
			err = fmt.Errorf("ask llama.cpp's server for its models: %w; start it, or correct %s", err, localURLVariable)
		}
		return served, err
	})
}

var errNoLocalServer = errors.New("provider " + localName + " has no address: set " + localURLVariable + ", such as http://127.0.0.1:8080")

// servedListing is what the server lists, and the model to use by default.
type servedListing struct {
	listing catalogue.Listing
	usual   string
}

// servedModel is an entry of the server's /v1/models. A router also lists the
// models that it has not loaded, and those have no Meta.
type servedModel struct {
	ID   string
	Meta struct {
		Context int `json:"n_ctx"`
	}
	Status struct {
		Value string
		Args  []string
	}
	TrainedContext int `json:"context_length"`
	Architecture   struct {
		Input []string `json:"input_modalities"`
	}
}

// contextWindow returns the context that the server gives the model, which is often less than it was trained for.
func (m servedModel) contextWindow() int {
	var flagged int
	if at := slices.IndexFunc(m.Status.Args, func(arg string) bool { return arg == "--ctx-size" || arg == "-c" }); at >= 0 && at+1 < len(m.Status.Args) {
		flagged, _ = strconv.Atoi(m.Status.Args[at+1])
	}
	return cmp.Or(m.Meta.Context, flagged, m.TrainedContext)
}

func (r *Registry) listServed(p *provider) (served servedListing, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.builtin.baseURL+"/models", nil)
	if err != nil {
		return served, err
	}
	if _, isCommand := p.key().command(); p.key() != "" && !isCommand {
		key, err := r.keys.value(ctx, p.key())
		if err != nil {
			return served, err
		}
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := r.client.Do(request)
	if err != nil {
		return served, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 4<<20))
	if err != nil {
		return served, err
	}
	if response.StatusCode != http.StatusOK {
		return served, fmt.Errorf("HTTP %d: %s", response.StatusCode, oneLine(r.Mask(errorMessage(string(body)))))
	}
	var list struct{ Data []servedModel }
	if json.Unmarshal(body, &list) != nil || len(list.Data) == 0 {
		return served, errors.New("its answer lists none")
	}
	for _, m := range list.Data {
		window := m.contextWindow()
		served.listing.Models = append(served.listing.Models, catalogue.Model{ID: m.ID, ContextWindow: window, MaxTokens: window, Input: m.Architecture.Input})
	}
	// The default is a loaded one, since loading another can take minutes.
	loaded := slices.IndexFunc(list.Data, func(m servedModel) bool { return m.Status.Value == "loaded" })
	served.usual = list.Data[max(loaded, 0)].ID
	return served, nil
}
