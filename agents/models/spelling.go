package models

import (
	"strings"

	"gitbaton/agents/source"
)

// This file reads the loose spellings of a model that pi-subagents accepts.

var dateStamp = source.Pattern(`-(20\d\d)-?(\d\d)-?(\d\d)$`)

// spelling returns an id without its case and its choice of separators, and its date apart.
func spelling(id string) (name, date string) {
	name = strings.NewReplacer(".", "-", "_", "-").Replace(strings.ToLower(id))
	stamp := dateStamp().FindString(name)
	return strings.TrimSuffix(name, stamp), strings.ReplaceAll(stamp, "-", "")
}

// respelt returns the one of the ids that is written in another way. A name with no
// date takes the plain id, or else the latest. One with a date means that release alone.
func respelt(written string, ids []string) (id string, found bool) {
	name, date := spelling(written)
	latest := ""
	for _, known := range ids {
		switch knownName, knownDate := spelling(known); {
		case knownName != name:
		case knownDate == date:
			return known, true
		case date == "" && knownDate > latest:
			id, latest = known, knownDate
		}
	}
	return id, id != ""
}

// cutProvider reads "provider:id" and "provider.id", and OpenCode's names for providers.
func (r *Registry) cutProvider(name string) (p *provider, id string) {
	at := strings.IndexAny(name, "/:.")
	if at < 0 || at == len(name)-1 {
		return nil, ""
	}
	prefix := name[:at]
	if name[at] == '/' {
		prefix = openCodeProviders[prefix]
	}
	return r.provider(prefix), name[at+1:]
}
