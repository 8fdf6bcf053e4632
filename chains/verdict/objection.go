package verdict

import (
	"fmt"
	"strings"

	"gitbaton/agents/source"
)

var (
	// refusal is a clause that starts by keeping the work out. One that only holds such words may be about the code.
	refusal = source.Pattern(`(?:^[^\pL/]*|[.!:;—–] ?| - |\bso )(?:` +
		`(?:it|this|(?:this|the) (?:change|work|patch|commit|branch|code|pr)) ` +
		`(?:(?:(?:must|should|can) ?not|mustn't|shouldn't|can't) (?:be (?:merged|landed|shipped)|land|ship)|` +
		`is(?: not|n't) (?:yet )?(?:ready|safe) (?:to|for) (?:merg|land|ship)\pL*)\b|` +
		`(?:(?:please )?(?:do not|don't) (?:merge|land|ship)|i (?:reject|cannot approve|can't approve))` +
		`(?: it| this| (?:this|the) (?:change|work|patch|commit|branch|pr))?(?:$|[.!,:;]| [—–(-]| (?:yet|as|until|before)\b))`)
	// critical is a finding as reviewers are asked to write it: the severity, then the place.
	critical = source.Pattern(`^[^\pL"]*(?:severity\PL+)?critical(?: ?[,:.|)\]—–(].*| - .*| \S*)\pL:\d`)
	// closed marks a finding as fixed, or says that there is none. stillOpen only speaks of a fix.
	closed    = source.Pattern(`\b(?:fixed|mended|resolved)\b|critical\PL+(?:none|no findings)\b`)
	stillOpen = source.Pattern(`\b(?:be|not|yet|until|once) (?:fixed|mended|resolved)\b`)
	quotation = source.Pattern(`"[^"]*"|“[^”]*”`)
)

// CheckNoObjection fails with [ErrAmbiguous] if texts that give no verdict plainly
// reject the work, or report a critical finding that they do not mark as fixed.
func CheckNoObjection(texts ...string) error {
	for _, text := range texts {
		for _, line := range ownLines(text) {
			if objects(plainWords(line)) {
				return fmt.Errorf("%w: it gives no verdict, yet says %q", ErrAmbiguous, statement{line: line}.brief())
			}
		}
	}
	return nil
}

func objects(words string) bool {
	if strings.Contains(words, "critical") && critical().MatchString(words) {
		return !closed().MatchString(stillOpen().ReplaceAllString(words, ""))
	}
	// Most lines are spared the patterns.
	denies := strings.Contains(words, "not ") || strings.Contains(words, "n't ") || strings.Contains(words, "reject")
	return denies && refusal().MatchString(quotation().ReplaceAllString(words, "quoted"))
}
