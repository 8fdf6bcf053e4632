package step

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitbaton/chains/cite"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

const (
	// searchTime is how long the first request may wait for the search of names.
	// The turn that the search can save takes several times that.
	searchTime = time.Second
	// mostOccurrences is the count above which a name is too common to point anywhere.
	mostOccurrences = 50
	// occurrencesLimit bounds all the lines that are shown, and occurrenceLimit each.
	occurrencesLimit, occurrenceLimit = 6 << 10, 120
)

// occurrences is where the names in a task stand in the code.
type occurrences struct{ Names, Lines string }

// findNames spares a step that starts with no word of the code its first search.
// It gives all the places of a name or none, so that the agent can rely on the list.
func (t *attempt) findNames(ctx context.Context, m *message) (*occurrences, error) {
	agent := t.resolved.Agent
	informed := len(m.Code)+len(m.Files) > 0 || m.Previous+m.Quoted != "" || m.Change != nil && m.Change.Diff != ""
	if informed || !agent.Has("read") || !agent.Has("grep") || agent.Private() || t.runner.Options.Review || t.spec.Item != nil {
		return nil, nil
	}
	names := cite.Names(t.task[:min(len(t.task), runTaskLimit)])
	if len(names) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	found, _ := t.run.Repo.Occurrences(ctx, t.files.start, names) // without them the agent searches by itself
	places := map[string][]gitops.Occurrence{}
	for _, place := range slices.Compact(found) {
		if !isRecord(place.Path) {
			places[place.Word] = append(places[place.Word], place)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return places[name] == nil || len(places[name]) > mostOccurrences })
	slices.SortStableFunc(names, func(a, b string) int { return len(places[a]) - len(places[b]) })
	var listed, lines []string
	files := map[string]*quotedFile{}
	for _, name := range names {
		more, err := t.linesAt(places[name], files)
		if err != nil {
			return nil, err
		}
		more = list.Distinct(slices.Concat(lines, more))
		if len(strings.Join(more, "\n")) <= min(occurrencesLimit, t.room()) {
			listed, lines = append(listed, name), more
		}
	}
	if len(lines) == 0 {
		return nil, nil
	}
	return &occurrences{strings.Join(listed, ", "), strings.Join(lines, "\n")}, nil
}

// linesAt returns places as grep shows them. files holds those that have been opened.
func (t *attempt) linesAt(places []gitops.Occurrence, files map[string]*quotedFile) (lines []string, err error) {
	for _, place := range places {
		if _, opened := files[place.Path]; !opened {
			if files[place.Path], err = t.openCited(place.Path); err != nil {
				return nil, err
			}
		}
		if file := files[place.Path]; file != nil {
			lines = append(lines, fmt.Sprintf("%s:%d: %s", gitops.OneLine(file.Name), place.Line, trail.Brief(file.Line(place.Line), occurrenceLimit)))
		}
	}
	return lines, nil
}
