// Package catalogue lists each provider's models with their limits and prices.
// One list is built in, and a newer one can be fetched to the user's machine.
//
// A list holds no address, header or key, so nothing in it can decide where a
// request goes. LICENSE credits the sources of the data.
package catalogue

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

//go:generate go run ./generate

//go:embed models.json
var builtinText string

// format is the version of a catalogue's file.
const format = 1

// Edition says which release of Pi's model data a catalogue was made from.
type Edition struct {
	Version string    `json:"version"`
	Date    time.Time `json:"date"`
}

func (e Edition) String() string {
	return fmt.Sprintf("Pi %s's, of %s", e.Version, e.Date.Format(time.DateOnly))
}

// check refuses a date in the future, since no true edition could replace that one.
func (e Edition) check() error {
	if !versionPattern().MatchString(e.Version) {
		return fmt.Errorf("%.40q is not a version", e.Version)
	}
	if e.Date.IsZero() {
		return errors.New("it has no date")
	}
	if e.Date.After(builtin().edition.Date) && time.Until(e.Date) > 48*time.Hour {
		return fmt.Errorf("its date, %s, is in the future", e.Date.Format(time.DateOnly))
	}
	return nil
}

// file is a catalogue's text. A provider's part is found and decoded when it is
// asked for, since most runs need one provider or none.
type file struct {
	edition Edition
	text    string
}

var builtin = sync.OnceValue(func() file { return index(builtinText) })

func index(text string) file {
	return file{Edition{Version: gjson.Get(text, "version").Str, Date: gjson.Get(text, "date").Time()}, text}
}

// providers returns their names, sorted.
func (f file) providers() []string {
	return slices.Sorted(maps.Keys(gjson.Get(f.text, "providers").Map()))
}

// listing returns a provider's part, without what is unsound in it.
func (f file) listing(provider string) Listing {
	var l Listing
	part := gjson.Get(f.text, "providers."+gjson.Escape(provider))
	if json.Unmarshal([]byte(part.Raw), &l) != nil {
		return Listing{}
	}
	l.Models = slices.DeleteFunc(l.Models, Model.unsound)
	return l
}

// Catalogue is the built-in list, under a refreshed one if that is newer. It is
// safe for concurrent use.
type Catalogue struct {
	path string
	// refreshed is empty unless the file at path is sound and newer than the built-in one.
	refreshed func() (file, error)

	mu       sync.Mutex
	listings map[string]Listing
}

// Open returns the catalogue whose refreshed list is kept at path. It reads nothing yet.
func Open(path string) *Catalogue {
	read := func() (file, error) { return readRefreshed(path) }
	return &Catalogue{path: path, refreshed: sync.OnceValues(read), listings: map[string]Listing{}}
}

func readRefreshed(path string) (file, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return file{}, nil
	} else if err != nil {
		return file{}, err
	}
	text := string(data)
	if !gjson.Valid(text) || gjson.Get(text, "format").Int() != format {
		return file{}, fmt.Errorf("%s is damaged, or from another release", path)
	}
	f := index(text)
	if err := f.edition.check(); err != nil {
		return file{}, fmt.Errorf("%s: %w", path, err)
	}
	if !f.edition.Date.After(builtin().edition.Date) {
		return file{}, nil
	}
	return f, nil
}

// Edition returns the edition in use. The error says why a refreshed list, or a part of it, is passed over.
func (c *Catalogue) Edition() (Edition, error) {
	f, err := c.refreshed()
	if f.text == "" {
		return builtin().edition, err
	}
	for _, name := range f.providers() {
		if len(f.listing(name).Models) == 0 {
			return f.edition, fmt.Errorf("%s is damaged for the provider %.40q", c.path, name)
		}
	}
	return f.edition, nil
}

// Providers names the providers that have a listing.
func (c *Catalogue) Providers() []string { return builtin().providers() }

// Listing returns what is known of a provider's models. The caller must not change it.
func (c *Catalogue) Listing(provider string) Listing {
	c.mu.Lock()
	defer c.mu.Unlock()
	l, known := c.listings[provider]
	if known {
		return l
	}
	l = builtin().listing(provider)
	refreshed, _ := c.refreshed() // Edition reports the error
	if newer := refreshed.listing(provider); len(newer.Models) > 0 {
		newer.keepPrices(l)
		l = newer.After(l)
	}
	c.listings[provider] = l
	return l
}
