package chains

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Data is what a chain needs of a step whose answer it reads as JSON.
type Data struct {
	// Schema is the step's outputSchema, if it has one.
	Schema json.RawMessage
	// Wants tells the model, in one line, what is read. It is empty when only
	// the schema speaks.
	Wants string

	fanOuts []*FanOut
	paths   []string // that conditions test
}

// Data returns what is needed of the step's answer, or nil if any text will
// do. The step may be a copy of one in the chain.
func (c *Chain) Data(step *Step) *Data {
	data := &Data{Schema: step.OutputSchema}
	var wants []string
	for entry := range allEntries(c.Entries) {
		if f := entry.FanOut; f != nil && step.As != "" && f.From.Output == step.As {
			data.fanOuts = append(data.fanOuts, f)
			want := fmt.Sprintf("a list of at most %d items at %s", f.MaxItems, describePointer(f.From.Path))
			if fields := f.fields(); len(fields) > 0 {
				want += ", each with " + strings.Join(fields, ", ")
			}
			if f.Key != "" {
				want += ", unique by " + f.Key
			}
			if f.Disjoint != "" {
				want += ", no two sharing a path at " + f.Disjoint
			}
			wants = append(wants, want)
		}
		for _, condition := range entry.conditions() {
			if condition.Output != step.As && condition.Output != step.groupAs {
				continue
			}
			data.paths = append(data.paths, condition.Path)
			want := "a value at " + describePointer(condition.Path) + ", empty if there is nothing to report"
			if condition.Empty == nil {
				want = fmt.Sprintf("a value at %s, which is compared with %s", describePointer(condition.Path), condition.Equals)
			}
			if !slices.Contains(wants, want) {
				wants = append(wants, want)
			}
		}
	}
	if len(wants) > 0 {
		data.Wants = "The JSON must have " + strings.Join(wants, "; ") + "."
	} else if data.Schema == nil {
		return nil
	}
	return data
}

// Parse returns the JSON in an answer, or an error that tells the model what
// to correct. Where conditions alone read it, and only as a whole, other text
// counts as a JSON string. Beside is whatever else the model gave with the
// answer: a second answer, there or in the answer's own text, is an [ErrAmbiguous].
func (d *Data) Parse(answer string, beside ...string) (json.RawMessage, error) {
	value, err := extractJSON(answer)
	if err != nil {
		if d.Schema == nil && len(d.fanOuts) == 0 && len(d.paths) > 0 && slices.Max(d.paths) == "" {
			return encode(strings.TrimSpace(answer)), nil
		}
		return nil, err
	}
	if err := d.checkOnlyAnswer(value, append([]string{answer}, beside...)); err != nil {
		return nil, err
	}
	if d.Schema != nil {
		if err := validate(d.Schema, value); err != nil {
			return nil, err
		}
	}
	for _, path := range d.paths {
		if find(value, path) == nil {
			return nil, fmt.Errorf("the JSON needs a value at %s", path)
		}
	}
	for _, f := range d.fanOuts {
		if _, err := f.Items(string(value)); err != nil {
			return nil, err
		}
	}
	return value, nil
}

// extractJSON returns, compacted, an answer that is JSON or the one fence in
// it that is. Of several it picks none: a quoted example could pass for a verdict.
func extractJSON(answer string) (json.RawMessage, error) {
	var bare bytes.Buffer
	err := json.Compact(&bare, []byte(answer))
	if err == nil {
		return bare.Bytes(), nil
	}
	var found []json.RawMessage
	for _, block := range fencedBlocks(answer) {
		var fenced bytes.Buffer
		err = json.Compact(&fenced, []byte(block))
		if err == nil && (len(found) == 0 || !SameJSON(found[0], fenced.Bytes())) {
			found = append(found, fenced.Bytes())
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("the answer is not JSON, bare or in one code fence (%w)", err)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%w: it has %d code fences with JSON; give exactly one", ErrAmbiguous, len(found))
}
