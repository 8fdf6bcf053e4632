package source

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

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

// words splits a key written in any case style, and lowers it.
func words(key string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range key {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// Unknown reports a key that nothing reads; hint is from Hint. One that
// restricts is an error, since to go on would do what its author forbade.
func (ps *Problems) Unknown(pos Pos, key, hint string, restricts bool) {
	if restricts {
		ps.Add(pos, Unheld(key, hint))
	} else {
		ps.Warnf(pos, "unknown key %q is ignored%s", key, hint)
	}
}

// Unheld is the error for an unknown key that restricts.
func Unheld(key, hint string) error {
	return fmt.Errorf("unknown key %q reads like a restriction, which would not hold; correct or remove it%s", key, hint)
}

// Wildcard tells whether text fits a pattern in which "*" is any text and "?"
// any character. Nothing else is special, and case makes no difference.
func Wildcard(pattern, text string) bool {
	pattern = strings.NewReplacer("/", "\x00", `\`, `\\`, "[", `\[`).Replace(strings.ToLower(pattern))
	fits, _ := path.Match(pattern, strings.ReplaceAll(strings.ToLower(text), "/", "\x00")) // all that could be malformed is escaped
	return fits
}
