package findings

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzDecode(f *testing.F) {
	f.Add(`{"findings": []}`)
	f.Add(`{"findings": [{"severity": "high", "path": "a.go", "line": 3, "title": "A leak", "own": [1]}], "dropped": [{"title": "x", "reason": "y"}]}`)
	f.Fuzz(func(t *testing.T, value string) {
		answer, err := Decode(Reviewer, value)
		if err != nil || !json.Valid([]byte(value)) || !utf8.ValidString(value) {
			return
		}
		written, err := WithFindings(value, answer.Findings)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := Decode(Reviewer, written); err != nil || !reflect.DeepEqual(again, answer) {
			t.Errorf("%s reads as %+v, not %+v: %v", written, again, answer, err)
		}
	})
}

func FuzzComplaint(f *testing.F) {
	f.Add("It looks fine, but the query is vulnerable to injection.")
	f.Add("No bugs.\n```json\n{\"findings\": []}\n```")
	f.Fuzz(func(t *testing.T, text string) {
		if clause := Complaint(`{"findings":[]}`, []string{text}); !strings.Contains(text, clause) {
			t.Errorf("%q is not in the text", clause)
		}
	})
}
