// Package dismissal keeps the user's word that a finding is wrong, and recognises
// that finding again by its code. Each dismissal is a file that a team commits.
package dismissal

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"gitbaton/agents/source"
	"gitbaton/chains/findings"
	"gitbaton/gitops"
	"gitbaton/hooks/store"
)

// Dir is the folder of the files, and Pattern matches them in a .gitignore.
const (
	Dir     = ".pi/review"
	Pattern = "/" + Dir + "/*.toml"
)

// largestFile is far above any file that we write.
const largestFile = 256 << 10

// Dismissal lets through the findings on some code that are no graver than Severity.
type Dismissal struct {
	Reason   string `toml:"reason"         json:"reason"`
	By       string `toml:"by,omitempty"   json:"by,omitempty"`
	Severity string `toml:"severity"       json:"severity"`
	Title    string `toml:"title,omitempty" json:"title,omitempty"`
	Path     string `toml:"path"           json:"path"`
	// Line is where the code was. It only decides between places that fit equally well.
	Line int `toml:"line,omitempty" json:"line,omitempty"`
	// Code is the quoted lines, or their digests if they may hold a secret.
	Code string `toml:"code,multiline,omitempty" json:"code,omitempty"`
	// Removed means that the change removes the code.
	Removed bool `toml:"removed,omitempty" json:"removed,omitempty"`
	// ID is that of the finding. Nothing else identifies a secret that the scanner found.
	ID string `toml:"id,omitempty" json:"id,omitempty"`
	// Except has the ids of the other faults that were reported on the same code.
	Except []string `toml:"except,omitempty" json:"except,omitempty"`
	// Near has the digests of the lines around the code, to tell it from its copies.
	Near []string `toml:"near,omitempty" json:"near,omitempty"`
	// Repeated means that the file had such copies.
	Repeated bool `toml:"repeated,omitempty" json:"repeated,omitempty"`
	// Content is the digest of the file, for a finding about the whole of it.
	Content string `toml:"content,omitempty" json:"content,omitempty"`
	// File is the dismissal's own path in the repository.
	File string `toml:"-" json:"file"`
}

// Place returns the file and line of the code, as far as it has them.
func (d Dismissal) Place() string { return findings.Finding{Path: d.Path, Line: d.Line}.Place() }

// IsFile reports whether a path of the repository is that of a dismissal.
func IsFile(name string) bool { return path.Dir(name) == Dir && path.Ext(name) == ".toml" }

// encode returns the file's name and text. The name depends on all of the text,
// so two people never add different files under one name, and merges cannot conflict.
func (d Dismissal) encode() (name, text string, err error) {
	body, err := toml.Marshal(d)
	if err != nil {
		return "", "", fmt.Errorf("encode the dismissal: %w", err)
	}
	stem := strings.Trim(unsafeInName().ReplaceAllString(strings.ToLower(path.Base(d.Path)), "-"), "-")
	name = fmt.Sprintf("%s/%.40s-%.10s.toml", Dir, cmp.Or(stem, "change"), store.Digest(string(body)))
	return name, "# A dismissed finding. `git baton review --reopen " + gitops.OneLine(cmp.Or(d.ID, d.Place())) + "` withdraws this.\n" + string(body), nil
}

var unsafeInName = source.Pattern(`[^a-z0-9_]+`)

// parse reads the text of a file. An error is a [source.Problem].
func parse(file, text string) (Dismissal, error) {
	d := Dismissal{File: file}
	problem := source.Problem{Pos: source.Pos{File: file}}
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&d)
	d.Reason, d.By, d.Title = gitops.OneLine(d.Reason), gitops.OneLine(d.By), gitops.OneLine(d.Title)
	d.Severity = strings.ToLower(strings.TrimSpace(d.Severity))
	unknown, hasUnknown := errors.AsType[*toml.StrictMissingError](err)
	switch {
	case hasUnknown:
		// It may be meant to narrow the dismissal, so it cannot be passed over.
		problem.Line, _ = unknown.Errors[0].Position()
		problem.Message = fmt.Sprintf("unknown key %q", strings.Join(unknown.Errors[0].Key(), "."))
	case err != nil:
		problem = source.TOMLProblem(file, text, err)
		if toml.Unmarshal([]byte(text), new(map[string]any)) == nil { // the library's message names Go's types
			problem.Message = "a value is of the wrong kind: line is a whole number, removed and repeated are true or false, " +
				"except and near are lists of text, and the others are text in quotes"
		}
	case d.Reason == "":
		problem.Message = "it gives no reason"
	case findings.SeverityRank(d.Severity) < 0:
		problem.Message = "severity must be one of critical, high, medium, low"
	case d.Path == "":
		problem.Message = "it names no path"
	case strings.TrimSpace(d.Code+d.Content+d.ID) == "":
		problem.Message = "it quotes no code"
	default:
		d.Path = path.Clean(d.Path)
		return d, nil
	}
	return d, problem
}

// Files is dismissals by the paths of their files.
type Files map[string]Dismissal

func (f Files) sorted() (list []Dismissal) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		list = append(list, f[name])
	}
	return list
}
