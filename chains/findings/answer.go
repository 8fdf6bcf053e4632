package findings

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Answer is what one step, or a whole review, says.
type Answer struct {
	Findings []Finding `json:"findings"`
	Dropped  []Dropped `json:"dropped,omitempty"`
}

// Decode reads the JSON that an agent answered with. Only the prover's word on proofs counts.
func Decode(agent, value string) (Answer, error) {
	// Unlike encoding/json, this cannot take "Findings" for the key that the schema checked.
	list := gjson.Get(value, "findings")
	if !list.IsArray() {
		return Answer{}, errors.New("the answer has no list of findings")
	}
	answer := Answer{Findings: []Finding{}}
	for _, item := range list.Array() {
		if !item.IsObject() {
			return Answer{}, errors.New("a finding is not an object")
		}
		f := decodeFinding(item)
		if agent == Prover {
			f.Proof = cmp.Or(Proof(item.Get("proof").Str), Undecided)
			f.Test = Test{Path: item.Get("test.path").Str, Command: item.Get("test.command").Str}
		}
		answer.Findings = append(answer.Findings, f)
	}
	for _, item := range gjson.Get(value, "dropped").Array() {
		if reason := strings.TrimSpace(item.Get("reason").Str); reason != "" {
			answer.Dropped = append(answer.Dropped, Dropped{decodeFinding(item), reason})
		}
	}
	return answer, nil
}

func decodeFinding(item gjson.Result) Finding {
	return Finding{
		Severity: item.Get("severity").Str, Path: item.Get("path").Str,
		Line: int(item.Get("line").Int()), EndLine: int(item.Get("endLine").Int()),
		Quote: item.Get("quote").Str, Removed: item.Get("removed").Type == gjson.True,
		Category: item.Get("category").Str, Title: item.Get("title").Str, Detail: item.Get("detail").Str,
		Patch: item.Get("patch").Str, Distinct: item.Get("distinct").Type == gjson.True,
	}
}

// WithFindings returns an answer's JSON with another list of findings. What else it holds stays.
func WithFindings(value string, list []Finding) (string, error) {
	items := gjson.Get(value, "findings").Array()
	texts := make([]string, len(list))
	for i, f := range list {
		encoded, err := trail.EncodeJSON(f, "")
		if err != nil {
			return "", err
		}
		texts[i] = string(encoded)
		if i < len(items) {
			texts[i] = withOtherKeys(texts[i], items[i])
		}
	}
	return setRaw(value, "findings", "["+strings.Join(texts, ",")+"]"), nil
}

// withOtherKeys adds the members of item that a finding has no field for, which a chain's own steps may read.
func withOtherKeys(finding string, item gjson.Result) string {
	known := gjson.GetBytes(SchemaFor(Prover), "properties.findings.items.properties.@keys").Array()
	for key, member := range item.ForEach {
		if !slices.ContainsFunc(known, func(name gjson.Result) bool { return strings.EqualFold(name.Str, key.Str) }) {
			finding = strings.TrimSuffix(finding, "}") + "," + key.Raw + ":" + member.Raw + "}"
		}
	}
	return finding
}

func sameTitle(a, b string) bool { return strings.EqualFold(gitops.OneLine(a), gitops.OneLine(b)) }

// reasonFor returns why the answer drops a finding, or "".
func (a Answer) reasonFor(f Finding) string {
	for _, dropped := range a.Dropped {
		if sameTitle(dropped.Title, f.Title) && (dropped.Path == "" || dropped.Path == f.Path) {
			return dropped.Reason
		}
	}
	return ""
}

// Restore returns the answer's findings, and after them those of an earlier answer
// that it has lost. One is lost unless it is dropped with a reason, or another as grave has its place.
func (a Answer) Restore(earlier []Finding) []Finding {
	all, unclaimed := slices.Clone(a.Findings), slices.Clone(a.Findings)
	earlier = slices.DeleteFunc(slices.Clone(earlier), func(f Finding) bool { return a.reasonFor(f) != "" })
	claim := func(f Finding, anyTitle bool) bool {
		i := slices.IndexFunc(unclaimed, func(now Finding) bool {
			return (anyTitle || sameTitle(now.Title, f.Title)) && SeverityRank(now.Severity) >= SeverityRank(f.Severity)
		})
		if i >= 0 {
			unclaimed = slices.Delete(unclaimed, i, i+1)
		}
		return i >= 0
	}
	earlier = slices.DeleteFunc(earlier, func(f Finding) bool { return claim(f, false) })
	earlier = slices.DeleteFunc(earlier, func(f Finding) bool { return claim(f, true) })
	return append(all, earlier...)
}

// check returns a checker's answer, completed from the findings that it was given.
// Those that it leaves out are dropped, whether or not it says why.
func (a Answer) check(given []Finding) Answer {
	checked := Answer{Findings: slices.Clone(a.Findings)}
	for _, f := range given {
		kept := false
		for i, now := range checked.Findings {
			if sameTitle(now.Title, f.Title) {
				checked.Findings[i], kept = now.inherit(f), true
			}
		}
		known := slices.ContainsFunc(checked.Dropped, func(d Dropped) bool { return sameTitle(d.Title, f.Title) && d.Place() == f.Place() })
		if !kept && !known {
			checked.Dropped = append(checked.Dropped, Dropped{f, cmp.Or(a.reasonFor(f), "The checker gave no reason.")})
		}
	}
	checked.Findings = slices.DeleteFunc(checked.Findings, func(f Finding) bool {
		if f.Proof == Disproved {
			checked.Dropped = append(checked.Dropped, Dropped{f, cmp.Or(a.reasonFor(f), "A test of it passes.")})
		}
		return f.Proof == Disproved
	})
	return checked
}

// inherit fills in what a checker did not repeat of the finding that it keeps.
func (f Finding) inherit(given Finding) Finding {
	if f.Path != given.Path {
		return f
	}
	f.Category, f.Detail, f.Distinct = cmp.Or(f.Category, given.Category), cmp.Or(f.Detail, given.Detail), f.Distinct || given.Distinct
	if f.Line == 0 && f.Quote == "" {
		f.Line, f.EndLine, f.Quote, f.Removed = given.Line, given.EndLine, given.Quote, given.Removed
	}
	if f.Quote == given.Quote {
		f.Patch = cmp.Or(f.Patch, given.Patch)
	}
	return f
}
