package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Pos is a place in a file. Lines and columns count from 1; 0 is unknown.
type Pos struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// String gives the place as a compiler would.
func (p Pos) String() string {
	s := p.File
	if p.Line > 0 {
		s += fmt.Sprintf(":%d", p.Line)
	}
	if p.Column > 0 {
		s += fmt.Sprintf(":%d", p.Column)
	}
	return strings.TrimPrefix(s, ":")
}

// Problem is something wrong at a place. A warning stops nothing.
type Problem struct {
	Pos
	Message string `json:"message"`
	Warning bool   `json:"warning,omitempty"`
}

func (p Problem) Error() string {
	if place := p.String(); place != "" {
		return place + ": " + p.Message
	}
	return p.Message
}

// Problems collects all that is wrong, so that it can be told at once.
type Problems []Problem

// Errorf adds an error.
func (ps *Problems) Errorf(pos Pos, format string, args ...any) {
	*ps = append(*ps, Problem{Pos: pos, Message: fmt.Sprintf(format, args...)})
}

// Warnf adds a warning.
func (ps *Problems) Warnf(pos Pos, format string, args ...any) {
	*ps = append(*ps, Problem{Pos: pos, Message: fmt.Sprintf(format, args...), Warning: true})
}

// Add adds err, if there is one: at its own place if it has one, else at pos.
func (ps *Problems) Add(pos Pos, err error) {
	if many, ok := errors.AsType[Problems](err); ok {
		*ps = append(*ps, many...)
	} else if one, ok := errors.AsType[Problem](err); ok {
		*ps = append(*ps, one)
	} else if err != nil {
		ps.Errorf(pos, "%v", err)
	}
}

// Err returns the errors as one, or nil if there are only warnings.
func (ps Problems) Err() error {
	errs := slices.DeleteFunc(slices.Clone(ps), func(p Problem) bool { return p.Warning })
	if len(errs) == 0 {
		return nil
	}
	return errs
}

// Warnings returns the warnings alone.
func (ps Problems) Warnings() Problems {
	return slices.DeleteFunc(slices.Clone(ps), func(p Problem) bool { return !p.Warning })
}

// Unique returns the problems without those that repeat an earlier one.
func (ps Problems) Unique() Problems {
	seen := map[Problem]bool{}
	return slices.DeleteFunc(slices.Clone(ps), func(p Problem) bool {
		repeated := seen[p]
		seen[p] = true
		return repeated
	})
}

// Sorted returns each problem once, by file and line.
func (ps Problems) Sorted() Problems {
	sorted := ps.Unique()
	slices.SortStableFunc(sorted, func(a, b Problem) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return sorted
}

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}
