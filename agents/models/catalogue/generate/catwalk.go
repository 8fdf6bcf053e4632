package main

import (
	"archive/zip"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"

	"gitbaton/agents/models/catalogue"
)

// downloadCatwalk returns the folder of Catwalk's data, which covers the providers that Pi lacks.
func downloadCatwalk(ctx context.Context) (fs.FS, error) {
	cmd := exec.CommandContext(ctx, "go", "mod", "download", "-json", "charm.land/catwalk@latest")
	cmd.Dir, cmd.Stderr = os.TempDir(), os.Stderr // outside our module, whose go.sum it would change
	out, err := cmd.Output()
	// The command also fails for a module whose code needs a newer Go. Its data is whole all the same.
	var module struct{ Path, Version, Zip, Sum string }
	if json.Unmarshal(out, &module) != nil || module.Sum == "" {
		return nil, fmt.Errorf("download Catwalk: %w: %s", err, out)
	}
	archive, err := zip.OpenReader(module.Zip)
	if err != nil {
		return nil, err
	}
	return fs.Sub(archive, module.Path+"@"+module.Version+"/internal/providers/configs")
}

type catwalkModel struct {
	ID        string
	Input     float64  `json:"cost_per_1m_in"`
	Output    float64  `json:"cost_per_1m_out"`
	InCached  float64  `json:"cost_per_1m_in_cached"`
	OutCached float64  `json:"cost_per_1m_out_cached"`
	Context   int      `json:"context_window"`
	MaxTokens int      `json:"default_max_tokens"`
	Reasoning bool     `json:"can_reason"`
	Levels    []string `json:"reasoning_levels"`
	Images    bool     `json:"supports_attachments"`
}

func readCatwalk(configs fs.FS, provider string) (catalogue.Listing, error) {
	var listing catalogue.Listing
	data, err := fs.ReadFile(configs, provider+".json")
	if err != nil {
		return listing, err
	}
	var file struct{ Models []catwalkModel }
	if err := json.Unmarshal(data, &file); err != nil {
		return listing, err
	}
	slices.SortFunc(file.Models, func(a, b catwalkModel) int { return strings.Compare(a.ID, b.ID) })
	for _, m := range file.Models {
		listing.Models = append(listing.Models, m.model())
	}
	return listing, nil
}

func (c catwalkModel) model() catalogue.Model {
	m := catalogue.Model{ID: c.ID, Reasoning: c.Reasoning, ContextWindow: c.Context, MaxTokens: c.MaxTokens}
	if c.Images {
		m.Input = []string{"text", "image"}
	}
	// The order of the two cache prices differs between providers. A read is
	// cheaper than plain input, and a write is up to twice its price.
	m.Cost.Input, m.Cost.Output = c.Input, c.Output
	for _, cached := range []float64{c.InCached, c.OutCached} {
		if cached > 0 && cached < c.Input {
			m.Cost.CacheRead = max(m.Cost.CacheRead, cached)
		} else if cached > c.Input && cached <= 2*c.Input {
			m.Cost.CacheWrite = cached
		}
	}
	if len(c.Levels) == 0 {
		return m
	}
	// With no entry, a model has the levels up to high and lacks those above.
	m.ThinkingLevelMap = map[string]*string{"off": nil, "minimal": nil, "low": nil, "medium": nil, "high": nil}
	for _, word := range c.Levels {
		m.ThinkingLevelMap[strings.Replace(word, "none", "off", 1)] = &word
	}
	return m
}
