// Package syntax tells whether a change has left a file that no longer parses.
package syntax

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/fileutil"
	shell "mvdan.cc/sh/v3/syntax"
)

// maxSize bounds the time, and the depth of the parsers that recurse.
const maxSize = 512 << 10

// parse returns the first fault in a text, with its line.
type parse func(text string) error

// Broken returns why a file's text does not parse after a change, if it did before.
// A file that was empty is judged by the most lenient parser of its kind, unless it looks like a template.
func Broken(name, before, after string) error {
	if max(len(before), len(after)) > maxSize {
		return nil
	}
	parsers := parsersFor(name, after)
	if strings.TrimSpace(before) == "" && len(parsers) > 0 {
		if strings.Contains(after, "{{") && path.Ext(name) != ".go" || strings.TrimSpace(after) == "" {
			return nil
		}
		return parsers[len(parsers)-1](after)
	}
	for _, parse := range parsers {
		if parse(before) == nil {
			return parse(after)
		}
	}
	return nil
}

// parsersFor returns the parsers of a file's kind, the strictest first.
func parsersFor(name, text string) []parse {
	switch strings.ToLower(path.Ext(name)) {
	case ".go":
		return []parse{parseGo}
	case ".json":
		return []parse{parseJSON, parseCommentedJSON}
	case ".jsonc":
		return []parse{parseCommentedJSON}
	case ".yaml", ".yml":
		return []parse{parseYAML}
	case ".toml":
		return []parse{parseTOML}
	case ".sh", ".bash", "":
		if runner := fileutil.Shebang([]byte(text)); runner == "sh" || runner == "bash" || path.Ext(name) != "" && !strings.HasPrefix(text, "#!") {
			return []parse{parseShell}
		}
	}
	return nil
}

func parseGo(text string) error {
	_, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	return err
}

func parseJSON(text string) error {
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", strings.Count(text[:max(fault.Offset-1, 0)], "\n")+1, err)
	}
	return err
}

func parseCommentedJSON(text string) error {
	_, err := hujson.Parse([]byte(text + "\n")) // it wants a last comment ended
	return err
}

// parseYAML decodes into nodes, so that no alias is expanded and no tag is unknown.
func parseYAML(text string) error {
	documents := yaml.NewDecoder(strings.NewReader(text))
	for {
		if err := documents.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func parseTOML(text string) error {
	err := toml.Unmarshal([]byte(text), new(map[string]any))
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := fault.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

func parseShell(text string) error {
	_, err := shell.NewParser().Parse(strings.NewReader(text), "")
	return err
}
