package source

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// SameKey tells whether two keys differ only in case, "-" and "_".
func SameKey(a, b string) bool { return FoldKey(a) == FoldKey(b) }

// FoldKey returns a key in lower case, without "-" and "_".
func FoldKey(key string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(key, "-", ""), "_", ""))
}

// FindKey returns the key of known that a written one means: outputMode,
// OutputMode and output_mode are the same.
func FindKey[V any](written string, known map[string]V) (key string, ok bool) {
	if _, exact := known[written]; exact {
		return written, true
	}
	for key := range known {
		if SameKey(key, written) {
			return key, true
		}
	}
	return "", false
}

// HintKey is Hint among the keys of a map.
func HintKey[V any](written string, known map[string]V) string {
	return Hint(written, slices.Sorted(maps.Keys(known)))
}

// Hint suggests the known name nearest to a mistyped one, as the end of a
// message. It is empty when none is near.
func Hint(name string, known []string) string {
	const longestName = 200
	if len(name) > longestName {
		return ""
	}
	best, limit := "", max(2, len(name)/3)+1
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if strings.HasSuffix(candidate, "."+name) {
			distance = 0 // only its package is missing
		}
		if distance < limit && distance < len(candidate) {
			best, limit = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// Misspelt returns the known name that name misspells, or "". It wants a closer
// match than Hint does, since its answer stops a run.
func Misspelt(name string, known []string) string {
	const shortName = 6
	letters := func(text string) string { return string(slices.Sorted(slices.Values([]rune(text)))) }
	name = FoldKey(name)
	for _, candidate := range known {
		folded := FoldKey(candidate)
		if len(name) > len(folded)+2 {
			continue
		}
		distance := levenshtein.ComputeDistance(name, folded)
		if distance <= 1 || distance == 2 && (len(folded) > shortName || letters(name) == letters(folded)) {
			return candidate
		}
	}
	return ""
}

// Restricts tells whether a key that nothing reads was meant to narrow what may
// happen: it is nearly one of restrictions, or has a word that such keys have.
func Restricts(key string, restrictions []string) bool {
	// These keys of pi-subagents and of MCP clients have such a word, and narrow nothing here.
	harmless := []string{"mutationTools", "directTools", "alwaysAllow", "autoApprove", "worktreeSetupHookTimeoutMs"}
	if slices.Contains(harmless, key) {
		return false
	}
	restrictingWords := strings.Fields(`allow allowed allowlist whitelist deny denied denylist blacklist block blocked blocklist
		disallow disallowed exclude excluded forbid forbidden restrict restricted restrictions permission permissions
		approve approval sandbox tools limit limits budget timeout max`)
	return Misspelt(key, restrictions) != "" || strings.Contains(FoldKey(key), "readonly") ||
		slices.ContainsFunc(words(key), func(word string) bool { return slices.Contains(restrictingWords, word) })
}

var caseChange = Pattern(`(\p{Ll})(\p{Lu})`)

// words splits a key written in any case style, and lowers it.
func words(key string) []string {
	spaced := strings.ToLower(caseChange().ReplaceAllString(key, "$1 $2"))
	return strings.FieldsFunc(spaced, func(r rune) bool { return !unicode.IsLetter(r) })
}

// Unknown reports a key that nothing reads; hint is from Hint. One that
// restricts is an error, since to go on would do what its author forbade.
func (ps *Problems) Unknown(pos Pos, key, hint string, restricts bool) {
	if restricts {
		ps.Errorf(pos, "unknown key %q reads like a restriction, which would not hold; correct or remove it%s", key, hint)
	} else {
		ps.Warnf(pos, "unknown key %q is ignored%s", key, hint)
	}
}

// Foreign is Unknown for a file that other programs read too. Only a key that
// restricts is reported: the others are theirs.
func (ps *Problems) Foreign(pos Pos, key string, known ...string) {
	if Restricts(key, known) {
		ps.Unknown(pos, key, Hint(key, known), true)
	}
}

// Wildcard tells whether text fits a pattern in which "*" is any text and "?"
// any character. Nothing else is special, and case makes no difference.
func Wildcard(pattern, text string) bool {
	pattern = strings.NewReplacer("/", "\x00", `\`, `\\`, "[", `\[`).Replace(strings.ToLower(pattern))
	fits, _ := path.Match(pattern, strings.ReplaceAll(strings.ToLower(text), "/", "\x00")) // all that could be malformed is escaped
	return fits
}
