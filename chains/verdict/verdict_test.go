package verdict

import (
	"errors"
	"strings"
	"testing"
)

const ambiguous Verdict = "ambiguous"

func examples() map[Verdict][]string {
	return map[Verdict][]string{
		Ready: {
			"Verdict: ready", "All good.\n\nVerdict: ready\n", "**Verdict: ready**", "**Verdict:** Ready", "**Verdict**: **READY**.",
			"## Verdict: Ready ✅", "### 4. Final verdict — ready", "- Verdict: ready", "`Verdict: ready`", "Verdict: `ready`",
			"## Verdict\n\n**Ready.** The tests pass.", "Verdict:\nready", "Verdict: ✅ ready to land", "__Verdict: ready to merge__",
			"Verdict: ready — no faults found", "Verdict: ready - the tests pass", "Verdict: ready (two small faults mended)",
			"Verdict: ready\r\n", "The tests pass. Verdict: ready.", "| Verdict | Ready |", "Verdict：ready",
			"Verdict: ready\n\nVerdict: ready", "Verdict: ~~not ready~~ ready", "## Verdict\nThe change is sound.\n\nVerdict: ready",
			"> Verdict: not ready\n\nThat is mended.\nVerdict: ready", "```\nVerdict: not ready\n```\nVerdict: ready",
			"Verdict: ready — it now fails if the name is empty", "Verdict: ready because the tests pass", "My verdict is: ready",
			"Verdict: approve. It holds.\n\nVerdict: ready", "Previous verdict: not ready\nUpdated verdict: ready",
			"The last review said \"Verdict: not ready\".\nVerdict: ready",
		},
		NotReady: {
			"Verdict: rejected", "**Verdict: FAIL** — two tests break", "Verdict: do not merge", "Verdict: no-go.", "Verdict: not approved",
			"Verdict: not ready", "**Verdict: NOT READY**", "Verdict: **not** ready", "Verdict: not-ready", "Verdict: NOT_READY",
			"The verdict is not ready.", "Verdict (second round): not ready",
			"# Verdict\n❌ Not ready: a nil pointer", "Verdict: not yet ready", "Verdict: not ready, but ready once a.go is mended",
			"Verdict: changes needed, since a test fails", "```\nVerdict: ready\n```\nVerdict: not ready",
			"```go\nx := 1\n\nVerdict: not ready", "Verdict: reject\nVerdict: not ready", "Verdict: not\u00a0ready",
		},
		None: {
			"", "It is ready.", "Verdict: approve.", "Verdict: guilty", "Verdict: no faults found", "Verdict: fail-fast is better", "Verdict: reject bad input early", "> Verdict: ready", ">Verdict: ready", "```\nVerdict: ready\n```",
			"~~~\nVerdict: ready\n~~~", "````\n```\nVerdict: ready\n```\n````", "```\nVerdict: ready", "It says:\n\n    Verdict: ready",
			"\"Verdict: ready\"", "- “Verdict: ready”", "The file holds `Verdict: ready`.", "End with Verdict: ready", "{\n  \"verdict\": \"ready\"\n}",
			"Verdicts: ready", "## Verdict\n> ready", "Verdict: already merged", "The log says \"Done. Verdict: ready\"",
			"Verdict: approve. The change does what the task asks and is ready to land.", "<!-- Verdict: ready -->", "+Verdict: ready", "// Verdict: ready",
		},
		ambiguous: {
			"Verdict: ready\nVerdict: not ready", "Verdict: not ready\nVerdict: ready", "Verdict: ready / not ready", "Verdict: not ready | ready",
			"Verdict: ready or not ready", "Verdict: ready?", "Verdict: almost ready", "Verdict: ready once the test is mended",
			"Verdict: ready, but the lock leaks", "Verdict: ready (if the tests pass)", "Verdict: ready with changes", "Verdict: ready-ish",
			"Verdict: ready: no", "Verdict: reject\nVerdict: ready", "## Verdict\nReady after a small fix", "Verdict: ready\n```\nVerdict: not ready",
			"Verdict: ready to land, once a.go is mended", "Verdict: ready. It works, assuming that CI passes", "Verdict: it isn't ready",
			"Verdict: approve. The tests are missing, so it is not ready.", "Verdict: approve with changes\nVerdict: ready", "Verdict: ready. Actually, not ready.",
		},
	}
}

func TestRead(t *testing.T) {
	for want, texts := range examples() {
		for _, text := range texts {
			got, err := Read(text)
			if errors.Is(err, ErrAmbiguous) && got == None {
				got = ambiguous
			}
			if got != want {
				t.Errorf("Read(%q) = %q, %v; want %q", text, got, err, want)
			}
		}
	}
}

// Nothing that comes before a plain "not ready" makes it ready, and nothing that is quoted counts.
func FuzzRead(f *testing.F) {
	for _, texts := range examples() {
		for _, text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, _ := Read(text + "\n\nVerdict: not ready"); got == Ready {
			t.Errorf("%q hides the verdict that follows it", text)
		}
		if got, err := Read("> " + strings.ReplaceAll(text, "\n", "\n> ")); got != None || err != nil {
			t.Errorf("quoted, %q gives %q, %v", text, got, err)
		}
	})
}
