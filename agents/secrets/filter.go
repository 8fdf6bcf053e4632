package secrets

import (
	"math"
	"slices"
	"strings"
)

// filter holds the scanner's reasons to discard a match.
type filter struct {
	// entropy is what a secret must exceed, in bits for each byte.
	entropy float64
	// random discards a secret that is made of words.
	random bool
	// words, one on each line, do not occur in a secret.
	words string
	// required matches every secret. The others match what is to be discarded.
	required, secrets, matches, lines, paths lazyRegexp
}

// candidate is a match of a rule's pattern in text.
type candidate struct {
	path, text    string
	match, secret Span
}

// before returns the part of the match that leads up to the secret.
func (c candidate) before() string { return c.text[c.match.Start:c.secret.Start] }

// context returns the match with what is near it on its line.
func (c candidate) context() string {
	const near = 100
	before := c.text[max(c.match.Start-near, 0):c.match.Start]
	after, _, _ := strings.Cut(c.text[c.secret.End:min(c.secret.End+near, len(c.text))], "\n")
	return before[strings.LastIndexByte(before, '\n')+1:] + c.text[c.match.Start:c.secret.End] + after
}

func (r *rule) accepts(c candidate) bool {
	secret := c.secret.of(c.text)
	if strings.TrimSpace(secret) == "" || strings.Contains(c.text[c.match.Start:c.secret.End], placeholderStart) {
		return false
	}
	// A secret without its vendor's prefix is known only by the name before it,
	// which is weak evidence. Lock files and vendored code are full of those.
	lower := strings.ToLower(secret)
	prefixed := !r.generic() && slices.ContainsFunc(r.keywords, func(k string) bool { return strings.Contains(lower, k) })
	if !prefixed && (!plausible(r, c) || c.path != "" && commonFilter.paths.matches(c.path)) {
		return false
	}
	if !prefixed && commonFilter.secrets.matches(secret) {
		return false
	}
	return !strings.Contains(secret, "EXAMPLE") && !commonFilter.hasWord(lower) && !r.filter.discards(c)
}

func (f *filter) discards(c candidate) bool {
	secret := c.secret.of(c.text)
	least := f.entropy
	// A fifth of random keys of 32 hex digits fall short of the usual 3.5.
	if len(secret) >= 32 && strings.Trim(secret, "0123456789abcdef") == "" {
		least = min(least, 3)
	}
	return entropy(secret) <= least || f.random && madeOfWords(secret) || f.hasWord(strings.ToLower(secret)) ||
		f.required.source != "" && !f.required.matches(secret) ||
		f.secrets.matches(secret) || f.matches.matches(c.match.of(c.text)) || f.lines.matches(c.context()) || f.paths.matches(c.path)
}

func (f *filter) hasWord(lower string) bool {
	for word := range strings.SplitSeq(f.words, "\n") {
		if word != "" && strings.Contains(lower, word) {
			return true
		}
	}
	return false
}

// entropy returns Shannon's, in bits for each byte.
func entropy(text string) (bits float64) {
	var counts [256]int
	for i := range len(text) {
		counts[text[i]]++
	}
	for _, count := range counts {
		if count > 0 {
			share := float64(count) / float64(len(text))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
