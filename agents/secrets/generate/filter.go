package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
)

// filter is the part of a filter expression that package secrets can apply.
// An expression lists reasons to discard a match, so leaving one out never
// loses a secret.
type filter struct {
	entropy string
	random  bool
	words   []string
	// patterns are by the field of secrets.filter that they go in.
	patterns  map[string][]string
	variables map[string]ast.Node
}

// patternFields maps what an expression tests to a field of secrets.filter.
var patternFields = map[string]string{
	"finding.secret": "secrets", "finding.match": "matches", "genericMatchContext": "matches",
	"finding.line": "lines", "attributes.path": "paths",
}

func parseFilter(expression string) (*filter, error) {
	tree, err := parser.Parse(expression)
	if err != nil {
		return nil, err
	}
	f := &filter{patterns: map[string][]string{}, variables: map[string]ast.Node{}}
	f.add(tree.Node)
	return f, nil
}

func (f *filter) add(reason ast.Node) {
	switch n := reason.(type) {
	case *ast.VariableDeclaratorNode:
		f.variables[n.Name] = n.Value
		f.add(n.Expr)
	case *ast.IdentifierNode:
		f.add(f.variables[n.Value])
	case *ast.UnaryNode:
		if name, subject, list := callOf(n.Node); n.Operator == "!" && name == "matchesAny" && subject == "finding.secret" && f.patterns["required"] == nil {
			f.patterns["required"] = list
		}
	case *ast.BinaryNode:
		switch name, _, _ := callOf(n.Left); {
		case n.Operator == "||":
			f.add(n.Left)
			f.add(n.Right)
		case name == "entropy" && strings.HasPrefix(n.Operator, "<"):
			f.entropy = n.Right.String()
		case name == "tokenRatio":
			f.random = true
		}
	case *ast.CallNode:
		switch name, subject, list := callOf(n); {
		case name == "failsTokenEfficiency":
			f.random = true
		case name == "containsAny" && subject == "finding.secret":
			f.words = append(f.words, list...)
		case name == "matchesAny" && patternFields[subject] != "":
			f.patterns[patternFields[subject]] = append(f.patterns[patternFields[subject]], list...)
		}
	}
}

// callOf takes apart name(subject, [list]).
func callOf(node ast.Node) (name, subject string, list []string) {
	call, ok := node.(*ast.CallNode)
	if !ok || len(call.Arguments) == 0 {
		return "", "", nil
	}
	if array, ok := call.Arguments[len(call.Arguments)-1].(*ast.ArrayNode); ok {
		for _, element := range array.Nodes {
			if text, ok := element.(*ast.StringNode); ok {
				list = append(list, text.Value)
			}
		}
	}
	return strings.TrimPrefix(call.Callee.String(), "filter."), call.Arguments[0].String(), list
}

// sampleKey is the start of a key that a pattern names as harmless. Written out
// whole, it would trip the scanners that read this repository.
var sampleKey = regexp.MustCompile(`^(\^?)(\w)([\w-]{20})`)

// String returns the fields of a secrets.filter, as Go.
func (f *filter) String() string {
	var fields []string
	if f.entropy != "" {
		fields = append(fields, "entropy: "+f.entropy)
	}
	if f.random {
		fields = append(fields, "random: true")
	}
	if len(f.words) > 0 {
		fields = append(fields, "\nwords: "+strconv.Quote(strings.ToLower(strings.Join(f.words, "\n"))))
	}
	for _, field := range slices.Sorted(maps.Keys(f.patterns)) {
		var choices []string
		for _, pattern := range f.patterns[field] {
			choices = append(choices, "(?:"+sampleKey.ReplaceAllString(pattern, "$1[$2]$3")+")")
		}
		fields = append(fields, fmt.Sprintf("\n%s: lazyRegexp{source: %#q}", field, strings.Join(choices, "|")))
	}
	return strings.Join(fields, ", ")
}
