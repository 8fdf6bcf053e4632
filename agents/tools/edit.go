package tools

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"gitbaton/agents/tools/textfile"
)

const (
	// maxShownLines bounds what is shown of the changes, or of one edit's matches.
	maxShownLines = 40
	// maxShownPlace bounds the lines of one of them; of a longer one the middle is left out.
	maxShownPlace = 16
	// maxListedPlaces bounds the places that are named by their line.
	maxListedPlaces = 100
)

type editArgs struct {
	Path  string          `json:"path"`
	Edits []textfile.Edit `json:"edits"`
}

func (w *Workspace) edit(ctx context.Context, args editArgs) (string, error) {
	note, err := w.unmask(ctx, args.Path, args.texts()...)
	if err != nil {
		return "", err
	}
	var result string
	content := func(p location) (string, error) {
		old, err := p.load()
		if err != nil {
			return "", err
		}
		edited, err := textfile.Replace(old, args.Edits)
		if mismatches, ok := errors.AsType[textfile.Mismatches](err); ok {
			return "", errors.New(w.Fit(w.describeMismatches(p, old, mismatches)))
		} else if err != nil {
			return "", p.unchanged(err)
		}
		result = w.describeEdits(p, edited) + syntaxNote(p, old, edited.Data)
		return edited.Data, nil
	}
	if err := w.change(ctx, args.Path, false, content, location.store); err != nil {
		return "", err
	}
	return result + note, nil
}

func (w *Workspace) describeEdits(p location, edited textfile.Edited) string {
	if len(edited.Changed) == 0 {
		return p.name + " is unchanged: it already has the new text"
	}
	result := "Edited " + p.name
	if n := len(edited.Changed); n > 1 {
		result += fmt.Sprintf(" in %d places", n)
	}
	shown, rest := w.showPlaces(w.maskedLines(p, edited.Data), edited.Changed, 1)
	result += "\n" + shown
	if len(rest) > 0 {
		result += "\n[Also changed at " + listPlaces(rest) + "]"
	}
	if edited.Restyled {
		result += "\n[oldText differed in white space or quotes; the file's own style was kept]"
	}
	if edited.Unnumbered {
		result += unnumberedNote
	}
	return result
}

func (w *Workspace) describeMismatches(p location, data string, mismatches textfile.Mismatches) string {
	lines := w.maskedLines(p, data)
	parts := []string{p.name + " is unchanged: no edit was made, so mend these and send them all again."}
	for _, m := range mismatches {
		text := m.Error()
		around := 3 // the file often has lines that oldText left out
		if len(m.Places) > 1 {
			text, around = text+". They start at "+listPlaces(m.Places), 1
		}
		if shown, _ := w.showPlaces(lines, m.Places, around); shown != "" {
			text += ":\n" + shown
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "\n")
}

// maskedLines returns the lines of a file's bytes, as read would show them.
func (w *Workspace) maskedLines(p location, data string) []string {
	text, _ := textfile.Text(data) // one that an edit has made binary has none to show
	if len(text) < maxMaskedFile {
		text = w.config.Secrets.MaskFile(p.rel, text)
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

// showPlaces numbers the lines at each place and those around it, for as many
// places as fit, and returns the rest.
func (w *Workspace) showPlaces(lines []string, places []textfile.Lines, around int) (_ string, rest []textfile.Lines) {
	var text strings.Builder
	shown, last := 0, 0
	show := func(n int) {
		text.WriteString(w.showLine(n, lines[n-1], maxMatchLine))
		shown, last = shown+1, n
	}
	for ; len(places) > 0 && shown < maxShownLines; places = places[1:] {
		from, to := max(places[0].First-around, last+1), min(places[0].Last+around, len(lines))
		for n := from; n <= to; n++ {
			if n-from >= maxShownPlace/2 && to-n >= maxShownPlace/2 {
				continue
			}
			switch skipped := n - last - 1; {
			case last == 0:
			case skipped == 1: // a mark in its place would save nothing
				show(n - 1)
			case skipped > 1:
				text.WriteString("…\n")
			}
			show(n)
		}
	}
	return strings.TrimSuffix(text.String(), "\n"), places
}

// listPlaces returns "lines 2, 5 and 9".
func listPlaces(places []textfile.Lines) string {
	var numbers []string
	for _, place := range places[:min(len(places), maxListedPlaces)] {
		numbers = append(numbers, strconv.Itoa(place.First))
	}
	if more := len(places) - len(numbers); more > 0 {
		numbers = append(numbers, fmt.Sprintf("%d more", more))
	}
	return english.PluralWord(len(places), "line", "") + " " + english.WordSeries(numbers, "and")
}
