package secrets

import (
	"math"
	"net/url"
	"slices"
	"strings"
	"unicode"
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

// The scanner tells names from secrets with a language model's vocabulary, and
// leaves its weakest matches for a person to sort. Here a match blocks a push
// and is masked, so these tests stand in for the first and are stricter than the second.
var (
	word       = lazyRegexp{source: `[A-Za-z][a-z]{2,}|[A-Z]{3,}`}
	consonants = lazyRegexp{source: `(?i)[^aeiouy]{4}|^[^aeiouy]+$`}
	// credentialName ends as the name of a credential does, unlike cache_key or tokenizer.
	credentialName = lazyRegexp{source: `(?i)(?:(?:api|access|auth|secret|private|signing|encryption|master|license|app|client|account)[_. -]?key(?:_base)?|secret|token|credentials?|creds|auth)\W*$`}
	// plainToken names the tokens of paging and retrying, which open nothing.
	plainToken    = lazyRegexp{source: `(?i)(?:next|page|paging|pagination|continuation|starting|idempotency|client|request|change|sync)[_-]?token\W*$`}
	keyName       = lazyRegexp{source: `(?i)key\W*$`}
	digest        = lazyRegexp{source: `(?i)^(?:sha\d+|md5|h1)[-:=]|^\$\w+\$|^0x`}
	expression    = lazyRegexp{source: `[(\[{<\s\\]|^[$%&*@]|^[A-Za-z_]\w*(?:(?:\.|->|::)[A-Za-z_]\w*)+\W*$|^[a-z]{3,}\w*[A-Z][a-z]{2,}\d*$`}
	stockPassword = lazyRegexp{source: `(?i)^(?:my|test|some)?[_-]?(?:p[a@]ss(?:w[o0]?r?d)?|secret|test|admin|changeme|token)\W?\d*\W?$`}
	localHost     = lazyRegexp{source: `^@(?:localhost|127\.|\[::1\])`}
)

// mayHoldGeneric spares the slow generic patterns most text: all that they
// accept has a word of eight characters with a digit in it.
func mayHoldGeneric(id, text string) bool {
	if id == "generic-credential-uri" && !strings.Contains(text, "@") {
		return false
	}
	for field := range strings.FieldsSeq(text) {
		if len(field) >= 8 && strings.ContainsFunc(field, unicode.IsDigit) {
			return true
		}
	}
	return false
}

// plausible judges a secret that is known only by the name before it.
func plausible(r *rule, c candidate) bool {
	secret, before := c.secret.of(c.text), c.before()
	if r.multiline || r.path.source != "" {
		return true // the rule has matched much more than a name
	}
	quoted := strings.LastIndexAny(before, "\"'`") == len(before)-1
	if strings.ContainsAny(before, "\n,") && !quoted {
		return false // an empty setting and then the next, or a list
	}
	if strings.Contains(secret, "123456789") {
		return false // typed as a stand-in
	}
	switch r.id {
	case "generic-credential-uri":
		if decoded, err := url.PathUnescape(secret); err == nil {
			secret = decoded
		}
		return mixed(secret) && len(secret) >= 8 && !stockPassword.matches(secret) && !localHost.matches(c.text[c.secret.End:])
	case "generic-password":
		return mixed(secret) && entropy(secret) > 3.3 && !madeOfWords(secret) && !expression.matches(secret) && !digest.matches(secret)
	case "generic-api-key":
		bothCases := secret != strings.ToLower(secret) && secret != strings.ToUpper(secret)
		name := c.text[max(c.match.Start-16, 0):c.secret.Start]
		named := credentialName.matches(name) && !plainToken.matches(name) || keyName.matches(name) && bothCases && len(secret) >= 24
		return mixed(secret) && named && !digest.matches(secret) && (quoted || !expression.matches(secret))
	}
	return !madeOfWords(secret)
}

// inEncodedData reports whether a span is only a stretch of a longer run of
// base64, in which any short prefix turns up by chance.
func inEncodedData(text string, span Span) bool {
	const lead = 100
	if span.Start < lead {
		return false
	}
	data := text[span.Start-lead : span.End]
	other := func(c rune) bool {
		return c > unicode.MaxASCII || !isBase64(byte(c)) && c != '\n' && c != '\r' || c == '='
	}
	return strings.ContainsAny(data, "+/") && !strings.ContainsFunc(data, other)
}

func mixed(text string) bool {
	return strings.ContainsFunc(text, unicode.IsDigit) && strings.ContainsFunc(text, unicode.IsLetter)
}

// madeOfWords reports whether most of the text's letters and digits are in
// words that can be pronounced.
func madeOfWords(text string) bool {
	inWords := 0
	for _, w := range word.get().FindAllString(text, -1) {
		if !consonants.matches(w) {
			inWords += len(w)
		}
	}
	runs := strings.FieldsFunc(text, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
	all := len(strings.Join(runs, ""))
	return inWords*5 > all*3
}
