package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

// JSON is a parsed file that remembers where each value stands. Comments and
// trailing commas are accepted.
type JSON struct {
	// Root is the document, standardized in place: offsets are the file's.
	Root hujson.Value

	file     string
	newlines []int
}

// ParseJSON parses text. An empty file is an empty object.
func ParseJSON(file, text string) (*JSON, error) {
	if strings.TrimSpace(text) == "" {
		text = "{}"
	}
	doc := &JSON{file: file}
	for i := range len(text) {
		if text[i] == '\n' {
			doc.newlines = append(doc.newlines, i)
		}
	}
	if at := tooDeep(text); at >= 0 {
		return nil, Problem{Pos: doc.At(at), Message: fmt.Sprintf("nested deeper than the limit of %d levels", MaxDepth)}
	}
	root, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		return nil, syntaxProblem(file, err)
	}
	root.Standardize()
	doc.Root = root
	return doc, nil
}

// ReadJSON parses a file and decodes it into each target. A missing file is an empty one.
func ReadJSON(path string, targets ...any) (*JSON, error) {
	text, err := Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	doc, err := ParseJSON(path, text)
	for _, target := range targets {
		if err == nil {
			err = doc.Decode(target)
		}
	}
	return doc, err
}

// tooDeep returns the offset at which nesting passes the limit, or -1. It runs
// before the parser, which recurses.
func tooDeep(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case strings.HasPrefix(rest, "//"):
			comment, _, _ := strings.Cut(rest, "\n")
			i += len(comment)
		case strings.HasPrefix(rest, "/*"):
			comment, _, _ := strings.Cut(rest[2:], "*/")
			i += len(comment) + 3
		case rest[0] == '[' || rest[0] == '{':
			depth++
			if depth > MaxDepth {
				return i
			}
		case rest[0] == ']' || rest[0] == '}':
			depth--
		}
	}
	return -1
}

// syntaxProblem recovers the place, which hujson gives only in its message.
func syntaxProblem(file string, err error) Problem {
	problem := Problem{Pos: Pos{File: file, Line: 1}, Message: "not valid JSON: " + err.Error()}
	if m := regexp.MustCompile(`(?s)line (\d+), column \d+: (.*)`).FindStringSubmatch(err.Error()); m != nil {
		problem.Line, _ = strconv.Atoi(m[1])
		problem.Message = "not valid JSON: " + m[2]
	}
	return problem
}

// Bytes returns the document as standard JSON.
func (j *JSON) Bytes() []byte { return j.Root.Pack() }

// Decode fills v, and reports a value of the wrong type at its line.
func (j *JSON) Decode(v any) error {
	err := json.Unmarshal(j.Bytes(), v)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Problem{Pos: j.At(int(wrong.Offset)), Message: mismatch(wrong, "the file")}
	} else if err != nil {
		return Problem{Pos: j.At(0), Message: err.Error()}
	}
	return nil
}

// Pos returns the place of the value at a JSON pointer, or of the document.
func (j *JSON) Pos(pointer string) Pos {
	if v := j.Root.Find(pointer); v != nil {
		return j.At(v.StartOffset)
	}
	return j.At(j.Root.StartOffset)
}

// At returns the place of a byte offset.
func (j *JSON) At(offset int) Pos {
	return Pos{File: j.file, Line: sort.SearchInts(j.newlines, offset) + 1}
}

// JSONValues yields where each JSON object or list in a text starts and ends.
// It reads the text once, so one that lies inside a broken one is not found.
func JSONValues(text string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for at := 0; ; {
			skipped := strings.IndexAny(text[at:], "{[")
			if skipped < 0 {
				return
			}
			at += skipped
			var value json.RawMessage
			err := json.NewDecoder(strings.NewReader(text[at:])).Decode(&value)
			if broken, ok := errors.AsType[*json.SyntaxError](err); ok {
				at += max(int(broken.Offset)-1, 1)
				continue
			}
			if err != nil || !yield(at, at+len(value)) {
				return
			}
			at += len(value)
		}
	}
}

// Field returns the document as a field, so that a value means the same in JSON as in frontmatter.
func (j *JSON) Field() Field { return Field{Key: "the file", Pos: j.Pos(""), Value: j.node(j.Root)} }

func (j *JSON) node(v hujson.Value) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: j.At(v.StartOffset).Line}
	switch v := v.Value.(type) {
	case *hujson.Object:
		n.Kind = yaml.MappingNode
		for _, m := range v.Members {
			n.Content = append(n.Content, j.node(m.Name), j.node(m.Value))
		}
	case *hujson.Array:
		n.Kind = yaml.SequenceNode
		for _, element := range v.Elements {
			n.Content = append(n.Content, j.node(element))
		}
	case hujson.Literal:
		n.Value = v.String()
		if v.Kind() == 'n' {
			n.Value, n.Tag = "", nullTag
		}
	}
	return n
}
