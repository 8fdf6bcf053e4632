package chains

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"gitbaton/agents/settings"
	"gitbaton/gitops/disk"
)

// ErrNeedsJSON is returned for a chain that Markdown cannot hold exactly.
var ErrNeedsJSON = errors.New("this chain cannot be written as Markdown without changing it")

// Save names the chain and writes it into dir: as Markdown if that can hold
// it, else as JSON, unless the name has one of their endings. Only with
// replace does it take the place of a file of that name, in either syntax.
func (c *Chain) Save(dir settings.Path, name string, known func(string) bool, replace bool) (settings.Path, error) {
	c.Name = strings.TrimSuffix(strings.TrimSuffix(name, MarkdownSuffix), JSONSuffix)
	if c.Name == "" || strings.ContainsAny(c.Name[:1], ".-") || strings.ContainsAny(c.Name, "/\\ \t\n\"'[]()>|") {
		return dir, fmt.Errorf("%q cannot name a chain; use one word, such as review-flow", name)
	}
	file, other := dir.Join(c.Name+MarkdownSuffix), dir.Join(c.Name+JSONSuffix)
	text, err := c.Markdown(known)
	if err != nil && name == c.Name+MarkdownSuffix {
		return file, fmt.Errorf("%w; save it as %s", err, c.Name+JSONSuffix)
	} else if err != nil || name == c.Name+JSONSuffix {
		file, other, text = other, file, c.JSON()
	}
	if err := file.MakeFolder(); err != nil {
		return file, err
	}
	for _, p := range []settings.Path{file, other} {
		if disk.Exists(p.Abs) && !replace {
			return file, fmt.Errorf("%s exists; choose another name, or replace it with --force", p)
		}
	}
	if err := renameio.WriteFile(file.Abs, text, 0o666); err != nil {
		return file, fmt.Errorf("write %s: %w", file, err)
	}
	if err := os.Remove(other.Abs); !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	return file, nil
}

// JSON returns the chain as the text of a .chain.json file.
func (c *Chain) JSON() []byte {
	saved := *c.Clone()
	saved.Saved = true
	for _, f := range saved.FanOuts() {
		if f.Paths != nil && f.List != nil { // a file's globs are matched anew for each run
			f.List, f.MaxItems = nil, 0
		}
	}
	var out bytes.Buffer
	_ = json.Indent(&out, encode(saved), "", "  ") // encode's output is valid
	return append(out.Bytes(), '\n')
}

// Markdown returns the chain as the text of a .chain.md file. It reads that
// text back, and fails with ErrNeedsJSON unless the same chain comes out:
// Markdown has no loops or fan-outs, and a task may look like a heading.
func (c *Chain) Markdown(known func(string) bool) ([]byte, error) {
	var out bytes.Buffer
	fmt.Fprintf(&out, "---\nname: %s\n", yamlText(c.Name))
	if c.Description != "" {
		fmt.Fprintf(&out, "description: %s\n", yamlText(c.Description))
	}
	out.WriteString("---\n")
	for i, entry := range c.Entries {
		for n, step := range entry.steps() {
			var options object
			if entry.Group != nil {
				options.add("parallel", cmp.Or(entry.Group.As, fmt.Sprintf("group-%d", i+1)))
			}
			for _, option := range entry.settings() {
				if n == 0 && option.key != "as" {
					options = append(options, option)
				}
			}
			writeSection(&out, step, append(options, step.settings()...))
		}
	}
	back, problems := ParseMarkdown("", out.String(), known)
	if len(problems) > 0 || !bytes.Equal(back.JSON(), c.JSON()) {
		return nil, ErrNeedsJSON
	}
	return out.Bytes(), nil
}

func writeSection(out *bytes.Buffer, step *Step, options object) {
	fmt.Fprintf(out, "\n## %s\n", step.Name())
	for _, option := range options {
		values := []string{plainText(option.value)}
		var list []string
		if json.Unmarshal(option.value, &list) == nil {
			if values = list; option.key != "verify" {
				values = []string{strings.Join(list, ", ")}
			}
		}
		for _, value := range values {
			fmt.Fprintf(out, "%s: %s\n", option.key, value)
		}
	}
	if step.Sh != "" {
		fmt.Fprintf(out, "\n```sh\n%s\n```\n", step.Sh)
	} else if step.Task != "" {
		fmt.Fprintf(out, "\n%s\n", step.Task)
	}
}

// yamlText quotes all but plain words. A JSON string is a YAML one.
func yamlText(text string) string {
	if isName(strings.NewReplacer(" ", "", ".", "", ",", "").Replace(text)) && isName(text[:1]) && text[0] != '-' {
		return text
	}
	return string(encode(text))
}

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
			o.add("expand", f.expandObject())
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
		o.add("onFailure", g.OnFailure)
		o.add("pick", g.Pick)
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
	o.add("repair", s.Repair)
	o.add("maxRepairs", s.MaxRepairs)
	if s.Approve {
		o.add("approve", true)
	}
	return o
}
