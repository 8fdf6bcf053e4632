package secrets

import (
	"slices"
	"strings"
)

const (
	// fullLine is the least that a full line of a key's body holds.
	fullLine = 40
	// longestGap is the most between two such lines: quotes, headers, or a file name that grep put there.
	longestGap = 200
)

var keyMarker = lazyRegexp{source: `-----(BEGIN|END)[ A-Z0-9_-]{0,40}PRIVATE KEY(?: BLOCK)?-----`}

// privateKeys finds the bodies of PEM and PGP private keys. One marker is
// enough, since `head` and `tail` show no more.
func privateKeys(text string) (found []Secret) {
	if !strings.Contains(text, "PRIVATE KEY") {
		return nil
	}
	from, begun := 0, false
	add := func(to int, ended bool) {
		if body := keyBody(text, Span{from, to}, begun, ended); len(body) > 0 {
			found = append(found, Secret{Rule: "private-key", Parts: body})
		}
	}
	for _, marker := range keyMarker.get().FindAllStringSubmatchIndex(text, -1) {
		ends := text[marker[2]:marker[3]] == "END"
		add(marker[0], ends)
		from, begun = marker[1], !ends
	}
	add(len(text), false)
	return found
}

// keyBody returns the lines of base64 that follow a BEGIN marker at the start
// of between, or else lead up to an END marker at its end.
func keyBody(text string, between Span, begun, ended bool) (body []Span) {
	if !begun && !ended {
		return nil
	}
	last := between.Start
	for _, r := range base64Runs(text, between) {
		if gap := text[last:r.Start]; len(gap) > longestGap || strings.Contains(gap, "-----") {
			if begun {
				return body
			}
			body, last = nil, r.Start
		}
		if r.End-r.Start >= fullLine && entropy(r.of(text)) > 2 {
			body, last = append(body, r), r.End
		}
	}
	if !ended || len(body) == 0 || between.End-last > longestGap {
		if !begun {
			return nil
		}
		return body
	}
	// The last line is shorter than the others.
	if rest := base64Runs(text, Span{last, between.End}); len(rest) > 0 {
		short := slices.MaxFunc(rest, func(a, b Span) int { return a.End - a.Start - (b.End - b.Start) })
		if !madeOfWords(short.of(text)) {
			body = append(body, short)
		}
	}
	return body
}

// base64Runs returns the runs of eight characters or more. None starts with the
// plus of a diff, or with the n of an escaped line end.
func base64Runs(text string, within Span) (runs []Span) {
	for at := within.Start; at < within.End; {
		if text[at] == '\\' && at+1 < within.End && text[at+1] != '/' {
			at += 2
			continue
		}
		start := at
		for at < within.End && isBase64(text[at]) && text[start] != '+' {
			at++
		}
		if at-start >= 8 {
			runs = append(runs, Span{start, at})
		}
		at = max(at, start+1)
	}
	return runs
}

func isBase64(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '+' || c == '/' || c == '='
}
