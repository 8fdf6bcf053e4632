package diff

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"gitbaton/gitops"
	"gitbaton/hooks/review/diff/published"
)

// dependency is a package in a vendor folder, as the manifests and lock files have it.
type dependency struct {
	name, version string
	// archive is nil unless it can be compared with what was published.
	archive published.Archive
}

func (d dependency) String() string { return d.name + " " + d.version }

// dependencies holds the packages of a vendor folder by their folders.
type dependencies map[string]dependency

// holding returns the innermost package's folder that a file lies in, or "".
func (d dependencies) holding(name string) string {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, found := d[dir]; found {
			return dir
		}
	}
	return ""
}

// vendorTree reads what one revision says of a vendor folder.
type vendorTree struct {
	repo   *gitops.Repo
	tree   gitops.Hash
	folder string
	found  dependencies
	// err is the first failure to read a file.
	err error
}

// dependenciesIn returns the packages that a tree's vendor folder is said to hold.
func dependenciesIn(repo *gitops.Repo, tree gitops.Hash, folder string) (dependencies, error) {
	v := vendorTree{repo: repo, tree: tree, folder: folder, found: dependencies{}}
	// Each of these knows more of its packages than the ones before.
	v.addLocked()
	v.addPython()
	v.addModules()
	v.addCrates()
	v.addTarballs()
	return v.found, v.err
}

// text returns a file by its path from the vendor folder, or "" if there is none.
func (v *vendorTree) text(name string) string {
	text, err := v.repo.ReadFile(v.tree, path.Join(v.folder, name))
	if !errors.Is(err, gitops.ErrNotFound) {
		v.err = cmp.Or(v.err, err)
	}
	return string(text)
}

// names lists a folder by its path from the vendor folder.
func (v *vendorTree) names(dir string) []string {
	entry, lookErr := gitops.Entry{Mode: gitops.ModeDir, Hash: v.tree}, error(nil)
	if dir = path.Join(v.folder, dir); dir != "." {
		entry, lookErr = v.repo.Lookup(v.tree, dir)
	}
	entries, readErr := v.repo.ReadTree(entry.Subtree())
	v.err = cmp.Or(v.err, lookErr, readErr)
	return slices.Sorted(maps.Keys(entries))
}

// addLocked takes each package of a lock file beside the folder to lie under its own name.
func (v *vendorTree) addLocked() {
	for _, name := range v.names("..") {
		parse := lockParser(name)
		if parse == nil {
			continue
		}
		pins, _ := parse(v.text("../" + name)) // a broken one vouches for nothing
		for name, versions := range byName(pins) {
			v.found[v.folder+"/"+name] = dependency{name: name, version: versions.String()}
		}
	}
}

// addPython reads the list that pip's vendoring tool keeps.
func (v *vendorTree) addPython() {
	for line := range strings.Lines(v.text("vendor.txt")) {
		if name, version, pinned := strings.Cut(strings.TrimSpace(line), "=="); pinned {
			v.found[v.folder+"/"+strings.ReplaceAll(strings.ToLower(name), "-", "_")] = dependency{name: name, version: version}
		}
	}
}

// addModules reads Go's lines "# PATH VERSION", which "=> PATH VERSION" or "=> FOLDER" may follow.
func (v *vendorTree) addModules() {
	for line := range strings.Lines(v.text("modules.txt")) {
		words := strings.Fields(line)
		if len(words) < 3 || words[0] != "#" || words[2] == "=>" {
			continue
		}
		dir, name, version := v.folder+"/"+words[1], words[len(words)-2], words[len(words)-1]
		if name == "=>" {
			v.found[dir] = dependency{name: words[1]} // no version vouches for a folder
		} else {
			v.found[dir] = dependency{name, version, published.Module(name, version)}
		}
	}
}

// addCrates finds the folders whose own Cargo.toml names a package of Cargo.lock.
func (v *vendorTree) addCrates() {
	type crate struct{ Name, Version, Checksum string }
	var lock struct{ Package []crate }
	if toml.Unmarshal([]byte(v.text("../Cargo.lock")), &lock) != nil || len(lock.Package) == 0 {
		return
	}
	checksums := map[crate]string{}
	for _, c := range lock.Package {
		checksums[crate{Name: c.Name, Version: c.Version}] = c.Checksum
	}
	for _, dir := range v.names(".") {
		var manifest struct{ Package crate }
		err := toml.Unmarshal([]byte(v.text(dir+"/Cargo.toml")), &manifest)
		if c := manifest.Package; err == nil && checksums[c] != "" && (dir == c.Name || dir == c.Name+"-"+c.Version) {
			v.found[v.folder+"/"+dir] = dependency{c.Name, c.Version, published.Crate(c.Name, c.Version, checksums[c])}
		}
	}
}

// addTarballs reads npm's lock file, which has each package by its folder.
func (v *vendorTree) addTarballs() {
	const modules = "node_modules/"
	for dir, entry := range gjson.Get(v.text("../package-lock.json"), "packages").ForEach {
		if at := strings.LastIndex(dir.Str, modules); at >= 0 {
			name, version := cmp.Or(entry.Get("name").Str, dir.Str[at+len(modules):]), entry.Get("version").Str
			v.found[path.Join(v.folder, "..", dir.Str)] = dependency{name, version, published.Tarball(name, version, entry.Get("integrity").Str)}
		}
	}
}
