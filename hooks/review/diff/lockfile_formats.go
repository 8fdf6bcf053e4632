package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"gitbaton/agents/source"
)

// lockParser returns what reads the lock file of that name, or nil. A parser is false
// unless all of the text is in its form, so that a name alone hides nothing.
func lockParser(name string) func(text string) ([]pin, bool) {
	switch name {
	case "go.sum", "go.work.sum":
		return parseGoSum
	case "package-lock.json", ".package-lock.json", "npm-shrinkwrap.json", "composer.lock", "Pipfile.lock":
		return parseJSONLock
	case "Cargo.lock", "poetry.lock", "uv.lock", "pdm.lock":
		return parseTOMLLock
	case "pnpm-lock.yaml":
		return parsePnpmLock
	case "yarn.lock":
		return parseYarnLock
	case "Gemfile.lock":
		return parseGemfileLock
	}
	return nil
}

var goSumLine = source.Pattern(`^(\S+) (v[^\s/]+)(?:/go\.mod)? (h1:\S+)\s*$`)

func parseGoSum(text string) (pins []pin, ok bool) {
	for line := range strings.Lines(text) {
		match := goSumLine().FindStringSubmatch(line)
		if match == nil {
			return nil, false
		}
		pins = append(pins, pin{match[1], match[2], match[3]})
	}
	return pins, true
}

// parseJSONLock reads the files of npm, Composer and Pipenv.
func parseJSONLock(text string) (pins []pin, ok bool) {
	if !gjson.Valid(text) {
		return nil, false
	}
	var add func(packages gjson.Result)
	add = func(packages gjson.Result) {
		for key, entry := range packages.ForEach {
			if !entry.IsObject() {
				continue
			}
			name := key.Str
			if at := strings.LastIndex(name, "node_modules/"); at >= 0 {
				name = name[at+len("node_modules/"):]
			}
			pins = append(pins, pin{cmp.Or(name, entry.Get("name").Str, "the project itself"), entry.Get("version").Str, fetchedBy(entry)})
			add(entry.Get("dependencies")) // the first version of npm's file nests them
		}
	}
	for _, list := range gjson.GetMany(text, "packages", "packages-dev", "dependencies", "default", "develop", "_meta.sources") {
		add(list)
	}
	return pins, true
}

// fetchedBy returns an entry without its links to pages and to other packages. It is
// encoded anew, so that no escape can keep an address from being seen.
func fetchedBy(entry gjson.Result) string {
	members := map[string][]any{}
	for key, member := range entry.ForEach {
		if !slices.Contains([]string{"funding", "support", "authors", "homepage", "deprecated", "description", "dependencies"}, key.Str) {
			members[key.Str] = append(members[key.Str], member.Value()) // programs differ on which of a repeated key counts
		}
	}
	plain, _ := json.Marshal(members) // what was decoded encodes
	return string(plain)
}

// parseTOMLLock reads the files of Cargo, Poetry, uv and PDM.
func parseTOMLLock(text string) (pins []pin, ok bool) {
	var lock struct{ Package []map[string]any }
	if toml.Unmarshal([]byte(text), &lock) != nil {
		return nil, false
	}
	for _, entry := range lock.Package {
		name, _ := entry["name"].(string)
		version, _ := entry["version"].(string)
		plain, err := json.Marshal(entry)
		if err != nil {
			return nil, false
		}
		pins = append(pins, pin{name, version, string(plain)})
	}
	return pins, true
}

// pnpmKey matches "name@1.0", and the "/name@1.0" and "/name/1.0" of older files.
var pnpmKey = source.Pattern(`^/?((?:@[^/]+/)?[^/@]+)[@/]([^(]*)`)

func parsePnpmLock(text string) (pins []pin, ok bool) {
	var lock struct{ Packages map[string]map[string]any }
	if yaml.Unmarshal([]byte(text), &lock) != nil || strings.Contains(text, "\n---") {
		return nil, false
	}
	for key, entry := range lock.Packages {
		match := pnpmKey().FindStringSubmatch(key)
		if match == nil {
			return nil, false
		}
		pins = append(pins, pin{match[1], match[2], fmt.Sprintf("%v requiresBuild: %v", entry["resolution"], entry["requiresBuild"])})
	}
	return pins, true
}

var (
	yarnHeading = source.Pattern(`^"?(?:__metadata|(@?[^@\s"]+)@.*):\s*$`)
	yarnField   = source.Pattern(`^ {2,6}("[^"]+"|[\w@./-]+):?(?: ("[^"]*"|[^"$;` + "`" + `]+))?\s*$`)
)

// parseYarnLock reads the files of Yarn 1 and of its later versions.
func parseYarnLock(text string) (pins []pin, ok bool) {
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		if heading := yarnHeading().FindStringSubmatch(line); heading != nil {
			pins = append(pins, pin{name: cmp.Or(heading[1], "the file's format")})
			continue
		}
		field := yarnField().FindStringSubmatch(line)
		if field == nil || len(pins) == 0 {
			return nil, false
		}
		switch last := &pins[len(pins)-1]; {
		case line[2] == ' ':
		case field[1] == "version":
			last.version = strings.Trim(field[2], "\"\r\n")
		case len(last.entry) < 4<<10:
			last.entry += line
		default:
			return nil, false
		}
	}
	return pins, true
}

var gemLine = source.Pattern(`^(?:[A-Z][A-Z ]*|  (remote|revision|ref|branch|tag|glob|submodules|specs):(.*)|( {2,6})([\w.-]+)!?(?: \(([^()]+)\))?!?(?: (sha256=\w+|\d[\w.]*))?|)\s*$`)

func parseGemfileLock(text string) (pins []pin, ok bool) {
	var remote, revision string
	for line := range strings.Lines(text) {
		switch match := gemLine().FindStringSubmatch(line); {
		case match == nil:
			return nil, false
		case match[1] == "remote":
			remote, revision = match[2], ""
		case match[1] == "revision":
			revision = match[2]
		case match[3] == "    ":
			pins = append(pins, pin{match[4], match[5], remote + revision})
		case strings.HasPrefix(match[6], "sha256="):
			pins = append(pins, pin{match[4], match[5], match[6]})
		}
	}
	return pins, true
}
