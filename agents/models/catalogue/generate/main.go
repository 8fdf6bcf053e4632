// Command generate rebuilds the built-in catalogue, models.json, from the newest
// releases of its sources. The providers are those that the file has already; to
// add one, give it an empty listing there.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"gitbaton/agents/models/catalogue"
)

func main() {
	if err := generate(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func generate(ctx context.Context) error {
	pi, err := catalogue.Fetch(ctx, http.DefaultClient)
	if err != nil {
		return err
	}
	catwalk, err := downloadCatwalk(ctx)
	if err != nil {
		return err
	}
	earlier := catalogue.Open("")
	next := catalogue.Release{Edition: pi.Edition, Providers: map[string]catalogue.Listing{}}
	for _, name := range earlier.Providers() {
		listing, inPi := pi.Providers[name]
		if !inPi {
			listing, err = readCatwalk(catwalk, name)
			if err != nil {
				return fmt.Errorf("provider %s is not in Pi: %w", name, err)
			}
		}
		next.Providers[name] = listing.After(earlier.Listing(name))
	}
	return next.Write("models.json")
}
