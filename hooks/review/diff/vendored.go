package diff

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	textdiff "github.com/rogpeppe/go-internal/diff"
	"github.com/tidwall/gjson"

	"gitbaton/agents/source"
	"gitbaton/gitops"
	"gitbaton/hooks/review/diff/published"
)

// cargoChecksums is the file in which Cargo lists a vendored package's files.
const cargoChecksums = ".cargo-checksum.json"

// vendoredPackage is the changed files of one package.
type vendoredPackage struct {
	dir     string
	was, is dependency
	files   []*gitdiff.File
}

// bumped reports whether the base has the package, and the change gives it another version.
func (p vendoredPackage) bumped() bool {
	return p.was.name == p.is.name && p.was.version != p.is.version && p.was.version != "" && p.is.version != ""
}

func (p vendoredPackage) inside(name string) string { return strings.TrimPrefix(name, p.dir+"/") }

func (p vendoredPackage) String() string {
	switch {
	case p.is.name == "":
		return p.was.name + " is removed"
	case p.bumped():
		return p.was.String() + " -> " + p.is.version
	case !strings.Contains(p.dir, "/"+p.is.name):
		return p.is.String() + ", IN THE PLACE OF " + p.dir
	}
	return p.is.String()
}

// sumUpVendored leaves out of a vendor folder's files those that are as their packages were
// published. Those of a bump that it cannot compare it calls unchecked, and all else is shown.
func (s *summariser) sumUpVendored(folder string, files []*gitdiff.File) error {
	packages, err := s.packagesOf(folder, files)
	if err != nil {
		return err
	}
	var text strings.Builder
	var checked []*gitdiff.File
	for _, p := range packages {
		same, err := s.checkPackage(p)
		if err != nil {
			return err
		}
		if len(same) > 0 {
			fmt.Fprintf(&text, "%s, files: %d\n", clipped([]string{p.String()})[0], len(same))
			checked = append(checked, same...)
		}
	}
	if len(checked) > 0 {
		s.change.add(folder+"/", "vendored, as published", text.String(), checked...)
	}
	return nil
}

// packagesOf sorts files into their packages. A file that is in none is left out.
func (s *summariser) packagesOf(folder string, files []*gitdiff.File) (packages []vendoredPackage, err error) {
	before, beforeErr := dependenciesIn(s.base.repo, s.base.tree, folder)
	after, afterErr := dependenciesIn(s.base.repo, s.tip, folder)
	byDir := map[string][]*gitdiff.File{}
	for _, file := range files {
		dir := after.holding(Name(file))
		if file.IsDelete {
			dir = max(dir, before.holding(file.OldName)) // the longer is the inner one
		}
		if dir != "" {
			byDir[dir] = append(byDir[dir], file)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(byDir)) {
		p := vendoredPackage{dir: dir, is: after[dir], files: byDir[dir]}
		inBase, err := s.base.repo.Lookup(s.base.tree, dir)
		if err != nil {
			return nil, err
		}
		if inBase.Exists() { // a lock file also lists packages that are not vendored
			p.was = before[dir]
		}
		packages = append(packages, p)
	}
	return packages, cmp.Or(beforeErr, afterErr)
}

// checkPackage returns those of a package's files that need no reader.
func (s *summariser) checkPackage(p vendoredPackage) (same []*gitdiff.File, err error) {
	if p.is.name == "" {
		return slices.DeleteFunc(p.files, func(file *gitdiff.File) bool { return !file.IsDelete }), nil
	}
	original, found := s.original(p)
	if !found {
		s.leaveUnchecked(p)
		return nil, nil
	}
	for _, file := range p.files {
		isSame, err := s.compare(p, file, original)
		if err != nil {
			return nil, fmt.Errorf("compare %s with %s: %w", Name(file), p.is, err)
		}
		if isSame {
			same = append(same, file)
		}
	}
	return same, nil
}

// original returns a package's changed files as they were published, if this machine has them.
func (s *summariser) original(p vendoredPackage) (files published.Files, found bool) {
	if p.is.archive == nil || s.reader.Caches == nil {
		return nil, false
	}
	wanted := map[string]bool{}
	for _, file := range p.files {
		wanted[p.inside(file.OldName)], wanted[p.inside(file.NewName)] = true, true
	}
	files, err := p.is.archive(s.reader.Caches(), wanted)
	if err != nil {
		s.notDownloaded = append(s.notDownloaded, p.files...)
	}
	return files, err == nil
}

// checksumList matches all of a list of Cargo's, which leaves no room for code.
var checksumList = source.Pattern(`\A\{(?:"\$comment":"[^"\\]{0,300}",)?"files":\{(?:"[^"\\]+":"[0-9a-f]{64}",?)*\},"package":"[0-9a-f]{64}"\}\s*\z`)

// compare reports whether a file is changed just as its package calls for. If not, it tells reviewers how it differs.
func (s *summariser) compare(p vendoredPackage, file *gitdiff.File, original published.Files) (same bool, err error) {
	c := s.change
	if _, stillPublished := original[p.inside(file.OldName)]; stillPublished && file.OldName != file.NewName {
		// Go leaves out the whole of a folder that nothing imports, and never a part of one.
		if kept, err := s.keepsItsKind(file.OldName); kept || err != nil {
			c.note(Name(file), "the published "+printable(p.is.String())+" still has "+printable(p.inside(file.OldName)))
			return false, err
		}
	}
	now := c.newTexts[file.NewName]
	text, isPublished := original[p.inside(file.NewName)]
	switch {
	case file.IsDelete:
		return true, nil
	case p.inside(file.NewName) == cargoChecksums && checksumList().Match(now):
		return true, nil
	case !isPublished:
		c.note(file.NewName, "not in the published "+printable(p.is.String()))
	case p.was.String() == p.is.String() && !file.IsNew:
		// Even a return to what was published is to be read, since it undoes the project's own patch.
		c.note(file.NewName, "edited, though "+printable(p.is.String())+" keeps its version")
	case bytes.Equal(withLF(text), withLF(now)):
		return true, nil
	default:
		patch, _, err := gitdiff.Parse(bytes.NewReader(textdiff.Diff("old", withLF(text), "new", withLF(now))))
		if err != nil {
			return false, err
		}
		c.note(file.NewName, "differs from the published "+printable(p.is.String())+", and is compared with that here")
		c.handEdits[file] = patch[0]
	}
	return false, nil
}

// keepsItsKind reports whether the folder of a file that is gone still has one with the same extension.
func (s *summariser) keepsItsKind(name string) (bool, error) {
	dir, err := s.base.repo.Lookup(s.tip, path.Dir(name))
	if err != nil {
		return false, err
	}
	entries, err := s.base.repo.ReadTree(dir.Subtree())
	for other, entry := range entries {
		if entry.Mode != gitops.ModeDir && path.Ext(other) == path.Ext(name) {
			return true, err
		}
	}
	return false, err
}

// leaveUnchecked deals with a package that cannot be compared. The base vouches only
// for the packages that it has, and only a new version explains that their files change.
func (s *summariser) leaveUnchecked(p vendoredPackage) {
	if !p.bumped() {
		return
	}
	c := s.change
	sums := gjson.GetBytes(c.newTexts[p.dir+"/"+cargoChecksums], "files").Map()
	for _, file := range p.files {
		sum := fmt.Sprintf("%x", sha256.Sum256(c.newTexts[file.NewName]))
		if name := p.inside(Name(file)); len(sums) > 0 && !file.IsDelete && name != cargoChecksums && sums[name].Str != sum {
			c.note(file.NewName, "does not match "+cargoChecksums)
		} else {
			s.unchecked = append(s.unchecked, uncheckedFile{file, p.dir + "/", clipped([]string{p.String()})[0]})
		}
	}
}
