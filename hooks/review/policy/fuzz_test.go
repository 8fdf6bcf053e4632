package policy

import (
	"strings"
	"testing"
)

// sameText is a Source in which every file has one text.
type sameText string

func (s sameText) Text(string) (string, error) { return string(s), nil }

func (sameText) List(dir string) ([]string, error) {
	return []string{dir + "/a.mdc", dir + "/a.instructions.md"}, nil
}

func FuzzRulesGiveEachTextOnce(f *testing.F) {
	for _, text := range []string{"Wrap errors.", "@more.md\nRule", "---\nglobs: *.{go,md}, src/\n---\nRule", "---\napplyTo: [*.go]\n---\nRule", "---\ndescription: Go\n---\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rules, _ := Rules(sameText(text), []string{"src/a.go"})
		seen := map[string]bool{}
		for _, rule := range rules {
			said := rule.Text + rule.Description
			if said == "" || seen[said] || rule.Text != strings.TrimSpace(rule.Text) {
				t.Errorf("the rule %+v is empty, repeated or padded", rule)
			}
			seen[said] = true
		}
	})
}
