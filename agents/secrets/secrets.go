// Package secrets recognises secrets in text, and files that are plainly
// credentials. Its rules are generated from those of the Betterleaks scanner.
package secrets

//go:generate go run -C generate .

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// KnownKey is the rule of a key that a [Masker] was told of.
const KnownKey = "known-key"

// Secret is one secret in a text.
type Secret struct {
	// Rule is the id of the rule that found it, such as github-pat.
	Rule string
	// Parts are where it lies: one for each line that it covers.
	Parts []Span
	// Allowed means that its line has the mark by which scanners are told to pass it.
	Allowed bool
}

// Span is a range of bytes.
type Span struct{ Start, End int }

func (s Span) of(text string) string { return text[s.Start:s.End] }

// Start returns the offset of the secret's first byte.
func (s Secret) Start() int { return s.Parts[0].Start }

func (s Secret) end() int { return s.Parts[len(s.Parts)-1].End }

// Values returns the secret's parts, given the text in which it was found.
func (s Secret) Values(text string) []string {
	values := make([]string, len(s.Parts))
	for i, part := range s.Parts {
		values[i] = part.of(text)
	}
	return values
}

// Fingerprint is the same for the same secret, wherever it lies.
func (s Secret) Fingerprint(text string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(s.Values(text), ""))))
}

// InValue reports whether the value of a variable is or holds a secret. It is
// stricter than a scan of code: any password in a URL counts, however weak.
func InValue(name, value string) bool {
	for word := range strings.FieldsSeq(value) {
		if address, err := url.Parse(strings.TrimPrefix(word, "jdbc:")); err == nil {
			if password, _ := address.User.Password(); password != "" || address.Query().Has("password") {
				return true
			}
		}
	}
	return len(find("", name+"="+value)) > 0
}

// find returns the secrets that the rules recognise. Path is that of the file
// which holds the text, or empty.
func find(path, text string) []Secret {
	return slices.Concat(privateKeys(text), matchRules(path, text))
}

// disjoint sorts secrets by position. Of two that overlap, it keeps the one
// listed first, unless the other covers more.
func disjoint(found []Secret) []Secret {
	slices.SortStableFunc(found, func(a, b Secret) int { return cmp.Or(a.Start()-b.Start(), b.end()-a.end()) })
	kept := found[:0]
	for _, s := range found {
		if len(kept) == 0 || s.Start() >= kept[len(kept)-1].end() {
			kept = append(kept, s)
			continue
		}
		last := &kept[len(kept)-1]
		last.Parts[len(last.Parts)-1].End = max(last.end(), s.end())
		if s.Rule == KnownKey {
			last.Rule = KnownKey
		}
	}
	return kept
}

// markAllowed sets Allowed on secrets, which are in order. A live key is never allowed.
func markAllowed(text string, found []Secret) {
	lineEnd, marked := -1, false
	for i, s := range found {
		if s.Start() > lineEnd {
			before := strings.LastIndexByte(text[:s.Start()], '\n') + 1
			line, _, _ := strings.Cut(text[before:], "\n")
			lineEnd = before + len(line)
			marked = strings.Contains(line, "gitleaks:allow") || strings.Contains(line, "betterleaks:allow")
		}
		found[i].Allowed = marked && s.Rule != KnownKey
	}
}
