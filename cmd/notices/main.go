// Command notices prints the licences of all that git-baton's binary holds of
// other people's work: Go itself, each linked module, and embedded data.
// The archives carry its output. Run it anywhere in this module.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	// These are the systems and processors of .goreleaser.yaml.
	packages, err := linked("gitbaton/cmd/git-baton", "linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64")
	if err != nil {
		log.Fatal(err)
	}
	notices, err := collect(packages)
	if err != nil {
		log.Fatal(err)
	}
	if err := write(os.Stdout, notices); err != nil {
		log.Fatal(err)
	}
}

// listedPackage is a package as `go list` describes it.
type listedPackage struct {
	Dir, Root string
	// Module is nil in the standard library.
	Module *listedModule
}

type listedModule struct {
	Path, Version, Dir string
	Main               bool
}

// linked lists the packages that a program has on any of the platforms.
func linked(program string, platforms ...string) (packages []listedPackage, err error) {
	for _, platform := range platforms {
		system, processor := path.Split(platform)
		list := exec.Command("go", "list", "-deps", "-json=Dir,Root,Module", program)
		list.Env = append(os.Environ(), "GOOS="+path.Clean(system), "GOARCH="+processor, "CGO_ENABLED=0")
		list.Stderr = os.Stderr
		out, err := list.Output()
		if err != nil {
			return nil, fmt.Errorf("list the packages for %s: %w", platform, err)
		}
		for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
			var listed listedPackage
			if err := decoder.Decode(&listed); err != nil {
				return nil, fmt.Errorf("read the packages for %s: %w", platform, err)
			}
			packages = append(packages, listed)
		}
	}
	return packages, nil
}

// origin returns the name of the work that a package is part of, and its top folder.
func (p listedPackage) origin() (name, root string) {
	if p.Module == nil {
		return "Go", p.Root
	}
	return strings.TrimSpace(p.Module.Path + " " + p.Module.Version), p.Module.Dir
}

var noticeName = regexp.MustCompile(`(?i)^(?:[a-z]+-)?(?:(?:un)?licen[cs]e|copying|copyright|notice|patents)(?:[.-].*)?$`)

// collect returns the text of each notice in a package's folder or above it, by
// its origin and path. Data that we embed has its licence beside it, and is found
// in the same way. A dependency with no notice is an error: it may not be ours to ship.
func collect(packages []listedPackage) (map[string]string, error) {
	notices := map[string]string{}
	covered := map[string]bool{}
	for _, p := range packages {
		name, root := p.origin()
		covered[name] = covered[name] || p.Module != nil && p.Module.Main
		for dir := p.Dir; strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
			texts, err := noticesIn(dir)
			if err != nil {
				return nil, fmt.Errorf("read the licence of %s: %w", name, err)
			}
			for file, text := range texts {
				notices[name+": "+strings.TrimPrefix(file, root+string(filepath.Separator))] = text
				covered[name] = true
			}
		}
	}
	for name, found := range covered {
		if !found {
			return nil, fmt.Errorf("%s has no licence file; find out its terms before it is shipped", name)
		}
	}
	return notices, nil
}

// noticesIn reads the notices of one folder, by their paths.
func noticesIn(dir string) (map[string]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for _, entry := range entries {
		if entry.IsDir() || !noticeName.MatchString(entry.Name()) || path.Ext(entry.Name()) == ".go" {
			continue
		}
		file := filepath.Join(dir, entry.Name())
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		texts[file] = strings.Trim(string(text), "\r\n")
	}
	return texts, nil
}

// write prints each text once, under the names of all that have it.
func write(w io.Writer, notices map[string]string) error {
	var texts []string
	holders := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(notices)) {
		text := notices[name]
		if holders[text] == nil {
			texts = append(texts, text)
		}
		holders[text] = append(holders[text], name)
	}
	rule := strings.Repeat("=", 80)
	page := bytes.NewBufferString("git-baton holds code and data of the projects below, under these terms.\n")
	for _, text := range texts {
		fmt.Fprintf(page, "\n%s\n%s\n%s\n\n%s\n", rule, strings.Join(holders[text], "\n"), rule, text)
	}
	_, err := page.WriteTo(w)
	return err
}
