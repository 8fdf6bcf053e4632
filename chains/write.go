package chains

import (
	"bytes"
	"encoding/json"
	"slices"
)

// object is a JSON object that keeps the order of its keys.
type object []member

type member struct {
	key   string
	value json.RawMessage
}

// add appends a key, unless its value is nil, zero or "".
func (o *object) add(key string, value any) {
	if raw := encode(value); !slices.Contains([]string{"null", "0", `""`}, string(raw)) {
		*o = append(*o, member{key, raw})
	}
}

func (o object) MarshalJSON() ([]byte, error) {
	pairs := make([][]byte, len(o))
	for i, m := range o {
		pairs[i] = slices.Concat(encode(m.key), []byte(":"), m.value)
	}
	return slices.Concat([]byte("{"), bytes.Join(pairs, []byte(",")), []byte("}")), nil
}

// MarshalJSON writes the chain as a .chain.json file, which leaves out Source
// and Scope. One that is not Saved says so, since that changes who is given the task.
func (c Chain) MarshalJSON() ([]byte, error) {
	var o object
	o.add("name", c.Name)
	o.add("description", c.Description)
	if !c.Saved {
		o.add("saved", false)
	}
	o.add("chain", entryObjects(c.Entries))
	return o.MarshalJSON()
}

func entryObjects(entries []Entry) []object {
	objects := make([]object, len(entries))
	for i, entry := range entries {
		o := &objects[i]
		switch {
		case entry.Step != nil:
			*o = entry.Step.object()
		case entry.Group != nil:
			var steps []object
			for _, step := range entry.steps() {
				steps = append(steps, step.object())
			}
			o.add("parallel", steps)
		case entry.FanOut != nil:
			f := entry.FanOut
			var expand object
			expand.add("from", f.From)
			expand.add("item", f.Item)
			expand.add("key", f.Key)
			expand.add("disjoint", f.Disjoint)
			expand.add("maxItems", f.MaxItems)
			o.add("expand", expand)
			o.add("parallel", f.Step.object())
			if f.Collect != "" {
				o.add("collect", object{{"as", encode(f.Collect)}})
			}
		case entry.Loop != nil:
			o.add("loop", entryObjects(entry.Loop.Entries))
			o.add("until", entry.Loop.Until)
			o.add("maxRounds", entry.Loop.MaxRounds)
		}
		*o = append(*o, entry.settings()...)
	}
	return objects
}

// settings returns the entry's group options and its condition.
func (e *Entry) settings() object {
	var o object
	if g := e.options(); g != nil {
		o.add("as", g.As)
		o.add("concurrency", g.Concurrency)
		if g.FailFast {
			o.add("failFast", true)
		}
		o.add("onConflict", g.OnConflict)
	}
	o.add("when", e.When)
	return o
}

func (s *Step) object() object {
	var o object
	o.add("agent", s.Agent)
	o.add("sh", s.Sh)
	o.add("task", s.Task)
	return append(o, s.settings()...)
}

// settings returns the options that the step sets.
func (s *Step) settings() object {
	var o object
	override := func(key string, value any, off bool) {
		if off {
			value = false
		}
		o.add(key, value)
	}
	o.add("phase", s.Phase)
	o.add("label", s.Label)
	o.add("as", s.As)
	override("reads", s.Reads, s.Reads != nil && len(*s.Reads) == 0)
	override("output", s.Output, s.Output != nil && *s.Output == "")
	o.add("outputMode", s.OutputMode)
	o.add("model", s.Model)
	o.add("thinking", s.Thinking)
	override("skills", s.Skills, s.Skills != nil && len(*s.Skills) == 0)
	o.add("progress", s.Progress)
	override("toolBudget", s.ToolBudget, string(encode(s.ToolBudget)) == "{}")
	o.add("cwd", s.Cwd)
	o.add("count", s.Count)
	if s.OutputSchema != nil {
		o.add("outputSchema", s.OutputSchema)
	} else {
		o.add("outputSchema", s.SchemaFile)
	}
	o.add("verify", s.Verify)
	if s.Retries != nil {
		o = append(o, member{"retries", encode(*s.Retries)})
	}
	return o
}
