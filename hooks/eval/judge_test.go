package eval

import "testing"

// A judgement names only findings that the judge was shown.
func FuzzReadJudgement(f *testing.F) {
	for _, seed := range []string{`{"reason":"r","same":[1,2]}`, `{"same":[]} or {"same":[3]}`, "```json\n{\"same\":[0]}", `{"same":null}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, answer string) {
		const findings = 2
		for _, n := range readJudgement(answer, findings).Same {
			if n < 1 || n > findings {
				t.Errorf("it names finding %d", n)
			}
		}
	})
}
