package secrets

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// rule finds one kind of secret. Rules are static data, and cost nothing at start-up.
type rule struct {
	id string
	// keywords are in lower case. The pattern is tried only around one of them,
	// and only where the text has the run that it needs.
	keywords []string
	needs    run
	pattern  lazyRegexp
	// group is the pattern's group for the secret; 0 means the first that matched.
	group int
	// path, if set, limits the rule to some files.
	path lazyRegexp
	// multiline means that the secret can lie several lines after the keyword.
	multiline bool
	filter    filter

	outlined sync.Once
	outline  *regexp.Regexp
}

// lazyRegexp is compiled when it is first needed.
type lazyRegexp struct {
	source   string
	once     sync.Once
	compiled *regexp.Regexp
}

func (l *lazyRegexp) get() *regexp.Regexp {
	l.once.Do(func() { l.compiled = regexp.MustCompile(l.source) })
	return l.compiled
}

// matches is false if there is no pattern.
func (l *lazyRegexp) matches(text string) bool { return l.source != "" && l.get().MatchString(text) }

// run is a number of consecutive characters from a set of ASCII characters.
type run struct {
	length int
	of     [2]uint64
}

func (r run) occursIn(text string) bool {
	length := 0
	for i := 0; i < len(text) && length < r.length; i++ {
		length++
		if c := text[i]; c >= 128 || r.of[c/64]&(1<<(c%64)) == 0 {
			length = 0
		}
	}
	return length >= r.length
}

type keyword struct {
	text string
	rule int
}

// keywordTable holds the rules' keywords by a hash of their first three bytes.
// Most buckets are empty, so they are small numbers and not lists, which would fill 96 KB.
type keywordTable struct {
	// buckets has places in lists, whose first is empty.
	buckets [buckets]uint16
	lists   [][]keyword
}

var keywordIndex = sync.OnceValue(func() *keywordTable {
	index := &keywordTable{lists: make([][]keyword, 1, len(rules))}
	for i := range rules {
		for _, text := range rules[i].keywords {
			place := &index.buckets[bucket(text)]
			if *place == 0 {
				*place, index.lists = uint16(len(index.lists)), append(index.lists, nil)
			}
			index.lists[*place] = append(index.lists[*place], keyword{text, i})
		}
	}
	return index
})

const buckets, keywordStart = 1 << 12, 3

// bucket does not depend on the case of letters.
func bucket(text string) int {
	return (int(text[0]|0x20)*961 + int(text[1]|0x20)*31 + int(text[2]|0x20)) % buckets
}

// matchRules reads the text once for keywords, and tries each rule around its own.
func matchRules(path, text string) []Secret {
	index, windows := keywordIndex(), map[int][]Span{}
	for at := 0; at+keywordStart <= len(text); at++ {
		for _, k := range index.lists[index.buckets[bucket(text[at:])]] {
			if at+len(k.text) <= len(text) && strings.EqualFold(text[at:at+len(k.text)], k.text) {
				windows[k.rule] = rules[k.rule].addWindow(windows[k.rule], text, at)
			}
		}
	}
	var specific, generic []Secret
	for _, i := range slices.Sorted(maps.Keys(windows)) {
		r := &rules[i]
		if r.path.source != "" && (path == "" || !r.path.matches(path)) {
			continue
		}
		for _, window := range windows[i] {
			if r.generic() {
				generic = append(generic, r.match(path, text, window)...)
			} else {
				specific = append(specific, r.match(path, text, window)...)
			}
		}
	}
	return append(specific, generic...)
}

func (r *rule) generic() bool { return strings.HasPrefix(r.id, "generic-") }

var boundedRepeat = lazyRegexp{source: `(\{\d+,)\d+\}`}

// fitsOutline tries the pattern without the upper limits of its repeats, which
// matches all that the pattern does. Go compiles x{5,250} to 250 copies of x, and
// that takes megabytes; the outline is small and quick, and seldom fits ordinary text.
func (r *rule) fitsOutline(text string) bool {
	r.outlined.Do(func() { r.outline = regexp.MustCompile(boundedRepeat.get().ReplaceAllString(r.pattern.source, "$1}")) })
	return r.outline.MatchString(text)
}

// addWindow adds the text around a keyword: its line and the next, or as much
// of them as is near. Windows never overlap, so a rule reads each byte once.
func (r *rule) addWindow(windows []Span, text string, at int) []Span {
	const before, delimiters = 64, " \t\r\n\"'`"
	lines, reach := 2, 160
	if r.multiline || r.path.source != "" {
		lines, reach = 24, 1200
	}
	covered := 0
	if len(windows) > 0 {
		covered = windows[len(windows)-1].End
	}
	end, limit := at, min(at+reach, len(text))
	for ; end < limit && lines > 0; end++ {
		if text[end] == '\n' {
			lines--
		}
	}
	if end <= covered {
		return windows
	}
	// A window does not cut a word, which may be the secret.
	for lines > 0 && end < len(text) && strings.IndexByte(delimiters, text[end]) < 0 {
		end++
	}
	start := at
	for start > covered && text[start-1] != '\n' && (at-start < before || strings.IndexByte(delimiters, text[start-1]) < 0) {
		start--
	}
	if len(windows) > 0 && start <= covered {
		windows[len(windows)-1].End = end
		return windows
	}
	return append(windows, Span{start, end})
}

func (r *rule) match(path, whole string, window Span) (found []Secret) {
	text := window.of(whole)
	if !r.needs.occursIn(text) || r.generic() && (!mayHoldGeneric(r.id, text) || !r.fitsOutline(text)) {
		return nil
	}
	for _, groups := range r.pattern.get().FindAllStringSubmatchIndex(text, -1) {
		c := candidate{path: path, text: text, match: Span{groups[0], groups[1]}, secret: r.secretOf(text, groups)}
		span := Span{window.Start + c.secret.Start, window.Start + c.secret.End}
		if r.accepts(c) && !inEncodedData(whole, span) {
			found = append(found, Secret{Rule: r.id, Parts: byLine(whole, span)})
		}
	}
	return found
}

// secretOf leaves out the quotes and space that some patterns take in.
func (r *rule) secretOf(text string, groups []int) Span {
	span := Span{groups[0], groups[1]}
	for i := max(r.group, 1) * 2; i < len(groups); i += 2 {
		if groups[i+1] > groups[i] {
			span = Span{groups[i], groups[i+1]}
			break
		}
	}
	const around = " \t\r\n\"'`\\"
	span.Start = span.End - len(strings.TrimLeft(span.of(text), around))
	span.End = span.Start + len(strings.TrimRight(span.of(text), around))
	return span
}

// byLine splits a span so that masking it keeps the text's lines and their indentation.
func byLine(text string, span Span) (parts []Span) {
	at := span.Start
	for line := range strings.Lines(span.of(text)) {
		if content := strings.TrimSpace(line); content != "" {
			start := at + strings.Index(line, content)
			parts = append(parts, Span{start, start + len(content)})
		}
		at += len(line)
	}
	return parts
}
