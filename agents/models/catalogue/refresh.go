package catalogue

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
)

// Update is what a refresh did.
type Update struct {
	// Edition is the one now in use, and Fetched the one that the registry has.
	Edition Edition `json:"edition"`
	Fetched Edition `json:"fetched"`
	// Changed is false if the one in use was at least as new.
	Changed bool `json:"changed"`
	// Added and Gone count models.
	Added int `json:"added"`
	Gone  int `json:"gone"`
}

// Refresh fetches the newest list and stores it, if it is newer than the one in
// use. Catalogues that are opened afterwards have it.
func (c *Catalogue) Refresh(ctx context.Context, client *http.Client) (Update, error) {
	fetched, err := Fetch(ctx, client)
	if err != nil {
		return Update{}, err
	}
	current, damage := c.Edition()
	if damage != nil {
		current = builtin().edition
	}
	update := Update{Edition: current, Fetched: fetched.Edition}
	if !fetched.Edition.Date.After(current.Date) {
		if damage != nil {
			return update, os.Remove(c.path)
		}
		return update, nil
	}
	next := Release{Edition: fetched.Edition, Providers: map[string]Listing{}}
	for _, name := range c.Providers() {
		listing, listed := fetched.Providers[name]
		if !listed {
			continue
		}
		earlier := c.Listing(name)
		next.Providers[name] = listing.After(earlier)
		update.Added += countMissing(listing, earlier)
		update.Gone += countMissing(earlier, listing)
	}
	if len(next.Providers) == 0 {
		return Update{}, fmt.Errorf("the list of Pi %s has none of the known providers", fetched.Edition.Version)
	}
	update.Edition, update.Changed = next.Edition, true
	return update, next.Write(c.path)
}

func countMissing(of, in Listing) int {
	missing := map[string]bool{}
	for _, m := range of.Models {
		missing[m.ID] = true
	}
	for _, m := range in.Models {
		delete(missing, m.ID)
	}
	return len(missing)
}

// Write replaces the file at path in one step. Each model has a line, so that a diff shows what changed.
func (r Release) Write(path string) error {
	var text bytes.Buffer
	fmt.Fprintf(&text, `{"format":%d,"version":%q,"date":%q,"providers":{`, format, r.Edition.Version, r.Edition.Date.Format(time.RFC3339Nano))
	for i, name := range slices.Sorted(maps.Keys(r.Providers)) {
		listing, err := json.Marshal(r.Providers[name])
		if err != nil {
			return fmt.Errorf("encode the models of %s: %w", name, err)
		}
		if i > 0 {
			text.WriteByte(',')
		}
		for _, start := range []string{`{"id":`, `"gone":`} {
			listing = bytes.ReplaceAll(listing, []byte(start), []byte("\n"+start))
		}
		fmt.Fprintf(&text, "\n%q:%s", name, listing)
	}
	text.WriteString("\n}}\n")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, text.Bytes(), 0o644, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
