package catalogue

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"gitbaton/agents/source"
)

// lineage is an id taken apart: claude-opus-4-5-20251101 has the family
// claude-opus, the version 4.5 and a date.
type lineage struct {
	id, family string
	version    []int
	date       int
}

var (
	// piecePattern finds sizes such as 120b, words and numbers.
	piecePattern = source.Pattern(`\d+b\b|[a-z]+|\d+`)
	// markerPattern finds the letters that only introduce a number: v4, k3, m2, and Fireworks' p for a point.
	markerPattern = source.Pattern(`\b[vkm](\d)(?:p\B)?|(\d)p\B`)
)

func lineageOf(id string) lineage {
	name, _, _ := strings.Cut(strings.ToLower(path.Base(id)), ":")
	if _, rest, onBedrock := strings.Cut(name, "anthropic."); onBedrock {
		name = rest
	}
	l := lineage{id: id}
	var words []string
	for _, piece := range piecePattern().FindAllString(markerPattern().ReplaceAllString(name, "${1}${2}."), -1) {
		number, err := strconv.Atoi(piece)
		switch {
		case piece == "preview":
		case err != nil:
			words = append(words, piece)
		case len(piece) >= 4:
			l.date = number
		case number == 20 && slices.Equal(words, []string{"grok"}):
			l.version = append(l.version, 2) // Grok 4.20 came before 4.3.
		default:
			l.version = append(l.version, number)
		}
	}
	l.family = strings.Join(words, "-")
	return l
}

// older orders by version. Within one, the plain name is the newest, since it follows the dated ones.
func older(a, b lineage) int {
	return cmp.Or(slices.Compare(a.version, b.version), len(b.id)-len(a.id), a.date-b.date)
}

// shortNames gives the family that people mean by one word.
var shortNames = map[string]string{
	"sonnet": "claude-sonnet", "opus": "claude-opus", "haiku": "claude-haiku", "fable": "claude-fable",
	"sol": "gpt-sol", "terra": "gpt-terra", "luna": "gpt-luna", "astra": "gpt-astra",
}

// IsShortName reports whether a name is a family's, in one word, such as "sonnet".
func IsShortName(name string) bool { return shortNames[strings.ToLower(name)] != "" }

// Family returns a model's name without its versions and dates.
func Family(id string) string { return lineageOf(id).family }

// relatives returns the ids whose family is accepted, oldest first, without
// routes such as ":free".
func relatives(ids []string, accept func(family string) bool) []lineage {
	var found []lineage
	for _, id := range ids {
		if l := lineageOf(id); accept(l.family) && !strings.Contains(strings.TrimSuffix(id, ":0"), ":") {
			found = append(found, l)
		}
	}
	slices.SortStableFunc(found, older)
	return found
}

// Newest returns the newest of the ids in a family, such as "sonnet" or "gemini-flash".
func Newest(ids []string, family string) (string, bool) {
	family = strings.ToLower(family)
	family = cmp.Or(shortNames[family], family)
	found := relatives(ids, func(other string) bool { return other == family && other != "" })
	if len(found) == 0 {
		return "", false
	}
	return found[len(found)-1].id, true
}

// Like returns the listed model that an unlisted one is most like: the nearest
// version of its family. A family that is not listed is taken for the one whose
// name it continues, as claude-opus-fast does, and a new kind of Claude for any Claude.
func (l Listing) Like(id string) (Model, bool) {
	own, ids := lineageOf(id), l.IDs()
	found := relatives(ids, func(family string) bool { return family == own.family })
	if len(found) == 0 {
		found = relatives(ids, func(family string) bool {
			return strings.Contains(family, "-") && strings.HasPrefix(own.family, family+"-")
		})
	}
	if len(found) == 0 && IsClaude(own.family) {
		found, own.version = relatives(ids, IsClaude), nil
	}
	if len(found) == 0 {
		return Model{}, false
	}
	return l.Find(nearest(found, own.version).id)
}

// IsClaude reports whether a family is one of Anthropic's.
func IsClaude(family string) bool { return strings.HasPrefix(family, "claude-") }

// nearest returns the latest that is no newer than a version, from its generation if it can.
func nearest(found []lineage, version []int) lineage {
	if version == nil {
		return found[len(found)-1]
	}
	otherGeneration := func(l lineage) bool { return l.version == nil || l.version[0] != version[0] }
	if same := slices.DeleteFunc(slices.Clone(found), otherGeneration); len(same) > 0 {
		found = same
	}
	newer := slices.IndexFunc(found, func(l lineage) bool { return slices.Compare(l.version, version) > 0 })
	if newer < 0 {
		newer = len(found)
	}
	return found[max(0, newer-1)]
}
