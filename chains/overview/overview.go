// Package overview tells what can be seen of a project at a glance: the top of
// its tree, and the commands that build and test it.
package overview

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gitbaton/agents/source"
	"gitbaton/gitops"
)

const (
	// listingLimit bounds the bytes of the listing, which every request carries.
	listingLimit = 400
	// largestManifest is the size above which a manifest is not read.
	largestManifest = 256 << 10
)

// Overview is one folder of a project.
type Overview struct {
	// Listing names its folders and then its files, as many as fit.
	Listing string
	// Commands are those that its manifests make evident. None has been tried.
	Commands []string
}

// Read returns the overview of a tree.
func Read(repo *gitops.Repo, tree gitops.Hash) (Overview, error) {
	entries, err := repo.ReadTree(tree)
	if err != nil {
		return Overview{}, err
	}
	files := map[string]string{}
	for name, entry := range entries {
		files[name] = ""
		if !entry.IsFile() || !slices.Contains([]string{"Makefile", "justfile", "package.json", "pyproject.toml"}, name) {
			continue
		}
		// A partial clone may lack the blob, and the commands are only a hint.
		if size, err := repo.Size(entry.Hash); err == nil && size <= largestManifest {
			content, _ := repo.ReadBlob(entry.Hash)
			files[name] = source.Decode(content)
		}
	}
	return Overview{Listing: listing(entries), Commands: commands(files)}, nil
}

func listing(entries map[string]gitops.Entry) string {
	var folders, files []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		switch {
		case strings.HasPrefix(name, "."):
		case entries[name].Mode == gitops.ModeDir:
			folders = append(folders, gitops.OneLine(name)+"/")
		default:
			files = append(files, gitops.OneLine(name))
		}
	}
	names, size := slices.Concat(folders, files), 0
	for i, name := range names {
		size += len(name) + 1
		if size > listingLimit {
			return fmt.Sprintf("%s and %d more", strings.Join(names[:i], " "), len(names)-i)
		}
	}
	return strings.Join(names, " ")
}

// usualTasks are the names by which projects call their checks.
var usualTasks = []string{"build", "test", "check", "lint", "typecheck"}

// commands takes a folder's names, with the texts of its manifests.
func commands(files map[string]string) (found []string) {
	has := func(name string) bool {
		_, ok := files[name]
		return ok
	}
	for _, known := range [][]string{
		{"go.mod", "go build ./...", "go test ./..."}, {"Cargo.toml", "cargo build", "cargo test"}, {"pom.xml", "mvn test"},
		{"gradlew", "./gradlew test"}, {"mix.exs", "mix test"}, {"Package.swift", "swift test"}, {".rspec", "bundle exec rspec"},
	} {
		if has(known[0]) {
			found = append(found, known[1:]...)
		}
	}
	if has("pytest.ini") || has("conftest.py") || strings.Contains(files["pyproject.toml"], "pytest") {
		found = append(found, runnerOf(has, "", "uv.lock", "uv run ", "poetry.lock", "poetry run ")+"pytest")
	}
	node := runnerOf(has, "npm", "pnpm-lock.yaml", "pnpm", "yarn.lock", "yarn", "bun.lock", "bun", "bun.lockb", "bun")
	for _, task := range usualTasks {
		// `npm init` writes a test script that only fails.
		if script := gjson.Get(files["package.json"], "scripts."+task).Str; script != "" && !strings.Contains(script, "no test specified") {
			found = append(found, node+" run "+task)
		}
		if hasTarget(files["Makefile"], task) {
			found = append(found, "make "+task)
		}
		if hasTarget(files["justfile"], task) {
			found = append(found, "just "+task)
		}
	}
	return found
}

// runnerOf takes pairs of a lock file and its program, and returns the first program that applies.
func runnerOf(has func(string) bool, usual string, pairs ...string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if has(pair[0]) {
			return pair[1]
		}
	}
	return usual
}

func hasTarget(rules, name string) bool {
	_, rest, found := strings.Cut("\n"+rules, "\n"+name+":")
	return found && !strings.HasPrefix(rest, "=")
}
